"""Test hosts that stand in for boards. Each boots systemd and sshd in namespaces of its own, and has Podman."""

import os
import shlex
import subprocess
import time
from pathlib import Path

from namespaces import Host
from workshop import ENGINE_SETTINGS, board_root


class Board:
    """The user `pilot` can log in with the `operator` key, and use sudo."""

    def __init__(self, number, folder, stack):
        self.host, self.root = Host(number, stack), folder / f"board-{number}"
        self.root.mkdir()
        subprocess.run(["tar", "-xf", board_root(), "-C", self.root, "--exclude=./dev/*"], check=True)
        self._write("etc/containers/containers.conf", ENGINE_SETTINGS)
        self._write("etc/sudoers.d/pilot", "pilot ALL=(ALL) NOPASSWD: ALL\n")
        self._write("etc/hosts", f"127.0.0.1 localhost board-{number}\n")
        self._write("etc/hostname", f"board-{number}\n")
        self._write("home/pilot/.ssh/authorized_keys", (folder / "operator.pub").read_text())
        setup = "useradd -p '*' pilot && rm /etc/ssh/ssh_host_* && ssh-keygen -A > /dev/null"
        subprocess.run(["chroot", self.root, "sh", "-c", f"mknod -m 666 /dev/null c 1 3; {setup}"], check=True)
        self.known_host = f"{self.host.radio} {(self.root / 'etc/ssh/ssh_host_ed25519_key.pub').read_text()}"
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        trees = [place for _, place, kind, options, *_ in mounts if kind == "cgroup2" or "name=systemd" in options]
        self._folder, self._groups = folder, [f"{tree}/volery-board-{os.getpid()}-{number}" for tree in trees]
        self.boot()
        stack.callback(self.power_off)

    def _write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def boot(self):
        """In control groups of its own, so that its systemd sees no other board's."""
        join = "".join(f"mkdir -p {group} && echo $$ > {group}/cgroup.procs && " for group in self._groups)
        options = "--boot", "--quiet", "--register=no", "--keep-unit", "--console=pipe", "--resolv-conf=off"
        rights = "--capability=all", "--system-call-filter=@keyring bpf"
        command = [*self.host.inside, "systemd-nspawn", f"--directory={self.root}", *options, *rights]
        with (self._folder / f"{self.root.name}.log").open("ab") as log:
            self._machine = subprocess.Popen(
                ["sh", "-c", f'{join} SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec "$@"', "-", *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def power_off(self):
        """With no warning, as when the battery is pulled."""
        for child in Path(f"/proc/{self._machine.pid}/task/{self._machine.pid}/children").read_text().split():
            subprocess.run(["kill", "-9", child])
        self._machine.wait()
        subprocess.run(["find", *self._groups, "-depth", "-type", "d", "-delete"])

    def ssh(self, command, check=True):
        login = ["ssh", "-F", self._folder / "ssh_config", self.host.radio, f"sudo sh -c {shlex.quote(command)}"]
        return subprocess.run(login, capture_output=True, text=True, check=check).stdout.strip()

    def await_(self, command, wanted, within_s=90):
        deadline_s = time.monotonic() + within_s
        while (said := self.ssh(command, check=False)) != wanted:
            assert time.monotonic() < deadline_s, said
            time.sleep(0.5)
