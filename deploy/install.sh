#!/bin/sh
# Installs Volery in the image, compiles all that it will run, and takes out what a drone has no use for.
set -eu
pip install --no-compile --no-deps /tmp/source
cd /tmp
packages=$(echo /opt/volery/lib/*/site-packages)

# Running things is what fills the caches of kernels and of bytecode.
volery selftest
volery fly --help > /dev/null
volery sim /tmp/source/sim/volery_sim/selftest.yaml --record --out /tmp/flight
volery replay /tmp/flight/logs/drone-1-0001.mcap
volery report /tmp/flight/logs --out /tmp/flight

rm -rf "$packages"/pymavlink/message_definitions "$packages"/plotly/labextension "$packages"/../../../share
find "$packages" -type d -name tests -prune -exec rm -rf {} +
find "$packages/pymavlink/dialects" -name '*.xml' -delete
