"""The `volery fly` processes of a hardware-in-the-loop flight, and how each is wired up."""

import contextlib
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from volery.autopilot.wire import Connection, Wire
from volery.onboard.roster import Member
from volery_sim.hil.radio_cuts import LOOPBACK
from volery_sim.hil.rig import Port, PseudoTerminal

_EXIT_WITHIN_S = 3.0
_DIE_WITH_PARENT = 1  # PR_SET_PDEATHSIG
# It runs in the child's own interpreter, since no code is safe between a threaded parent's fork and its exec.
_LAUNCHER = f"""
import ctypes
ctypes.CDLL(None).prctl({_DIE_WITH_PARENT}, {signal.SIGKILL:d})
from volery_ground.cli import main
main()
"""
_PORTS = range(20_000, 32_000, 2)  # below those that the system hands out, so that none is taken meanwhile


def free_ports(count: int, stack: contextlib.ExitStack) -> list[int]:
    """Each with the next, for TCP and UDP. Other rigs keep off them until `stack` closes."""
    found: list[int] = []
    for port in _PORTS:
        with contextlib.ExitStack() as claim, contextlib.suppress(OSError):
            claim.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)).bind((LOOPBACK, port + 1))
            for kind, each in ((socket.SOCK_STREAM, port), (socket.SOCK_STREAM, port + 1), (socket.SOCK_DGRAM, port)):
                with socket.socket(socket.AF_INET, kind) as probe:
                    probe.bind((LOOPBACK, each))
            stack.push(claim.pop_all())
            found.append(port)
        if len(found) == count:
            break
    return found


def local_wire(member: Member, port: int, over_serial: bool, stack: contextlib.ExitStack) -> tuple[Port, str]:
    """The stand-in's end, and the drone's connection. Each firmware is reached as its own simulator is."""
    if over_serial:
        terminal = stack.enter_context(contextlib.closing(PseudoTerminal()))
        return terminal, f"serial:{terminal.device}:921600"
    if member.autopilot == "px4":
        return stack.enter_context(
            contextlib.closing(Wire(Connection("udpout", LOOPBACK, port)))
        ), f"udpin:{LOOPBACK}:{port}"
    (port,) = free_ports(1, stack)
    return stack.enter_context(contextlib.closing(Wire(Connection("tcpin", LOOPBACK, port)))), f"tcp:{LOOPBACK}:{port}"


class DroneProcess:
    def __init__(self, drone_id: int, fleet_file: Path, log: Path) -> None:
        self._command = [sys.executable, "-c", _LAUNCHER, "fly", str(fleet_file), "--id", str(drone_id)]
        self.log, self.killed = log, False
        log.write_bytes(b"")
        self._process: subprocess.Popen[Any] | None = None

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        self.killed = False

    def signal(self, number: int) -> None:
        self.killed |= number == signal.SIGKILL
        if self._process:
            self._process.send_signal(number)
            if self.killed:
                self._process.wait()

    @property
    def has_crashed(self) -> bool:
        return bool(self._process and self._process.poll() is not None and not self.killed)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.send_signal(signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_WITHIN_S)
            self.signal(signal.SIGKILL)
