"""The I/O around a cycle, done for real so that it can be timed: MAVLink's bytes, the link's sockets and the log."""

import contextlib
import tempfile
import time
from pathlib import Path

from volery.autopilot.codec import Codec, mavlink
from volery.autopilot.firmware import FIRMWARES
from volery.autopilot.telemetry import Telemetry
from volery.autopilot.vehicle import Vehicle, streams_for
from volery.command import Command
from volery.limits import Limits
from volery.link.keys import new_key_pair
from volery.link.sockets import Link
from volery.mission.site import Origin
from volery.record.entries import Inputs
from volery.record.shelf import DEFAULT_LIMIT_MB
from volery.record.spool import Spool

_LOOPBACK, _ORIGIN = "tcp://127.0.0.1:*", Origin(latitude=0, longitude=0, height=0)


class Surroundings:
    """The pilot gets its inputs from the load. These carry the same packets, and a position message for each cycle."""

    def __init__(self, limits: Limits, stack: contextlib.ExitStack) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.spool = stack.enter_context(contextlib.closing(Spool(folder, DEFAULT_LIMIT_MB)))
        keys, firmware = (new_key_pair(), new_key_pair()), FIRMWARES["px4"]
        self._link, self._peers = (
            stack.enter_context(Link(_LOOPBACK, own, [each.public for each in keys])) for own in keys
        )
        self._link.connect(self._peers.address)
        self._peers.connect(self._link.address)
        streams = streams_for(firmware, limits, gps=False, raw=False, ranging=False)
        self._vehicle = Vehicle(firmware, 1, limits, Telemetry(_ORIGIN, raw=False, position_sigma=0.2), streams)
        self._autopilot, self._bytes, self._began_s = Codec(1, mavlink.MAV_COMP_ID_AUTOPILOT1), b"", time.monotonic()

    def prepare(self, inputs: Inputs) -> Inputs:
        """What the autopilot and the peers do. It is not timed."""
        now_s = time.monotonic()
        self._vehicle.boot.take(now_s, -self._began_s, 0.0)
        self._autopilot.send.global_position_int_send(
            int(1e3 * (now_s - self._began_s)), 100, 100, 5000, 5000, 100, 0, 0, 0
        )
        self._bytes = self._autopilot.take()
        self._peers.receive()
        for packet in inputs.packets:
            if isinstance(packet, bytes):
                self._peers.send(packet)
        return inputs

    def read_mavlink(self) -> None:
        self._vehicle.receive(self._bytes, time.monotonic())
        self._vehicle.telemetry.samples(0.0)

    def read_link(self) -> None:
        self._link.receive()

    def write_mavlink(self, command: Command) -> None:
        self._vehicle.steer(now_s := time.monotonic(), command.velocity, command.acceleration, command.yaw)
        self._vehicle.outgoing(now_s)

    def write_link(self, command: Command) -> None:
        if command.packet:
            self._link.send(command.packet)
