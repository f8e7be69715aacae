#!/bin/sh
# Installs Volery in the image, takes out what a drone has no use for, and compiles all that it will run.
set -eu
pip install --no-compile --no-deps /tmp/source
cd /opt/volery/lib/*/site-packages
rm -rf pip pip-* setuptools* pkg_resources _distutils_hack distutils-precedence.pth /opt/volery/bin/pip* /opt/volery/share
rm -rf onnxruntime/capi/libonnxruntime.so* onnxruntime/transformers zstandard/_cffi*
rm -rf plotly/labextension plotly/package_data/widgetbundle.js pymavlink/message_definitions
find . -type d -name tests -prune -exec rm -rf {} +
find pymavlink/dialects -type f ! -name __init__.py ! -name ardupilotmega.py ! -name all.py -delete

# Running things is what fills the caches of kernels and of bytecode.
cd /tmp
volery selftest
volery fly --help > /dev/null
volery sim source/sim/volery_sim/selftest.yaml --record --out flight
volery replay flight/logs/drone-1-0001.mcap
volery report flight/logs --out flight
