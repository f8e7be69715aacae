"""Runs a command with arm64 programs emulated. That is set in namespaces of its own, and the host is left alone.

python rigs/emulate.py QEMU COMMAND...
"""

import os
import subprocess
import sys
from pathlib import Path

_ARM64 = r"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00"
_MASK = r"\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff"
_FOLDER = "/proc/sys/fs/binfmt_misc"
# The first shell waits for its ids. Only a program started after that has root's rights in the namespace.
_WAIT = 'echo >&"$1"; read -r _; shift; exec "$@"'
_REGISTER = f'mount -t binfmt_misc none {_FOLDER} && printf %s "$1" > {_FOLDER}/register && shift && exec "$@"'


def main(qemu: str, *command: str) -> int:
    ready, tell = os.pipe()
    rule = f":arm64:M::{_ARM64}:{_MASK}:{qemu}:FP"
    outer = ["unshare", "--user", "--mount", "bash", "-c", _WAIT, "-", str(tell)]
    with subprocess.Popen(
        [*outer, "sh", "-c", _REGISTER, "-", rule, *command], stdin=subprocess.PIPE, pass_fds=[tell]
    ) as child:
        os.close(tell)
        os.read(ready, 1)
        for kind in ("uid", "gid"):
            Path(f"/proc/{child.pid}/{kind}_map").write_text("0 0 65536")
        child.communicate(b"\n")
    return child.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
