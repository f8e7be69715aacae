"""A private network for a rig: a bridge, and hosts that are namespaces on it. Nothing outside can be reached."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

_ISOLATED = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
HUB = "10.7.0.254"


def isolated(*command: object) -> list[str]:
    """The command, in a network of its own. All that it starts ends with it."""
    return [*_ISOLATED, *["--map-root-user"] * bool(os.geteuid()), sys.executable, *map(str, command)]


def _ip(lines: str, prefix: tuple[str, ...] = ()) -> None:
    subprocess.run([*prefix, "ip", "-batch", "-"], input=lines.replace("; ", "\n"), text=True, check=True)


def open_hub() -> None:
    _ip(f"link set lo up; link add name air type bridge; addr add {HUB}/24 dev air; link set air up")


class Host:
    """It has a `radio` on the bridge, and a `wire` of its own to the hub."""

    def __init__(self, number: int, stack: ExitStack) -> None:
        self.number = number
        self.radio = f"10.7.0.{number}"
        self.wire = f"10.8.{number}.2"
        self.hub_wire = f"10.8.{number}.1"
        holder = ["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"]
        self._holder = stack.enter_context(subprocess.Popen(holder, stdout=subprocess.PIPE))
        stack.callback(self._holder.kill)
        self._holder.stdout.readline()
        self.inside = "nsenter", f"--net=/proc/{self._holder.pid}/ns/net"
        for name in ("radio", "wire"):
            _ip(f"link add name {name}{number} up type veth peer name {name} netns {self._holder.pid}")
        _ip(f"link set radio{number} master air; addr add {self.hub_wire}/24 dev wire{number}")
        addresses = f"addr add {self.radio}/24 dev radio; addr add {self.wire}/24 dev wire"
        _ip(f"{addresses}; link set lo up; link set radio up; link set wire up", self.inside)

    def drop(self, *conditions: str) -> None:
        """From now on, the packets that come over the radio and meet any of these nftables conditions."""
        rules = "".join(f'iifname "radio" {condition} drop; ' for condition in conditions)
        table = f"flush ruleset\ntable ip air {{ chain in {{ type filter hook input priority 0; {rules}}}; }}\n"
        subprocess.run([*self.inside, "nft", "-f", "-"], input=table, text=True, check=True)

    @property
    def sent_bytes(self) -> int:
        """Over the radio, with every header and resend."""
        (link,) = json.loads(subprocess.check_output(["ip", "-s", "-j", "link", "show", f"radio{self.number}"]))
        return link["stats64"]["rx"]["bytes"]
