"""The real-time loop: it owns the clock, the wire to the autopilot and the sockets."""

import contextlib
import gc
import ipaddress
import math
import os
import secrets
import shutil
import socket
import time
from collections.abc import Callable
from pathlib import Path

import zmq

from volery.autopilot.wire import Connection, Wire
from volery.errors import InputError
from volery.link.keys import GROUND, key_name
from volery.link.sockets import Address, Link
from volery.onboard.companion import Companion
from volery.onboard.messages import MAX_MESSAGE_BYTES, Phase
from volery.onboard.pulse import Pulse
from volery.onboard.roster import Member, Roster
from volery.pacing import Pacer
from volery.policy.session import usual_provider
from volery.record.entries import Traffic
from volery.record.recorder import RecordedPilot
from volery.record.spool import Spool

_STALE_CYCLES = 2.0
_DISK_EVERY_S = 2.0
_LOGGED_ON_THE_GROUND_S = 2.0


def _listening_on(member: Member) -> str:
    with contextlib.suppress(ValueError):
        return member.listen or str(ipaddress.IPv4Address(member.host))
    return "127.0.0.1" if member.host == "localhost" else "*"


def _looked_up(member: Member) -> str:
    """ZeroMQ would do it at every reconnection, on the thread that carries all the packets."""
    try:
        return socket.gethostbyname(member.host)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Drone {member.id}'s {member.host} cannot be looked up ({error}). Give its IP address."
        ) from None


def _claim_processor(member: Member) -> None:
    """For this thread alone, so that ZeroMQ's are not starved by it."""
    try:
        if member.core is not None:
            os.sched_setaffinity(0, {member.core})
    except OSError:
        raise InputError(
            f"`core` is {member.core}, but only {sorted(os.sched_getaffinity(0))} are here. Choose one."
        ) from None
    try:
        if member.priority is not None:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(member.priority))
    except OSError:
        raise InputError("`priority` needs CAP_SYS_NICE or an `rtprio` limit. Grant one, or leave it out.") from None


class Loop:
    def __init__(self, roster: Roster, drone_id: int, stack: contextlib.ExitStack) -> None:
        """What it opens is closed with `stack`."""
        member, keys, self._logs = roster.member(drone_id), roster.keys, roster.logs
        own, ground = keys.pair(key_name(drone_id)), keys.public(GROUND)
        self._spool = stack.enter_context(contextlib.closing(Spool(roster.logs, roster.file.log_limit_mb)))
        self._pilot = RecordedPilot(
            roster.mission, drone_id, roster.bundle.on(member.provider or usual_provider()), logs=self._spool
        )
        self._pilot.deferred, self._traffic, self._airborne_s = True, list[Traffic](), math.inf
        release, folder = os.environ.get("VOLERY_RELEASE", ""), os.environ.get("VOLERY_RUN")
        self._pulse = (
            stack.enter_context(contextlib.closing(Pulse(Path(folder), release or "none"))) if folder else None
        )
        self.companion = Companion(roster, self._pilot, secrets.token_hex(8), release)
        self._keys = [keys.public(key_name(each)) for each in roster.members]
        self._places = {key: place for place, key in enumerate(self._keys)}
        self._rate_hz = roster.mission.control.rate_hz
        self._wire = stack.enter_context(contextlib.closing(Wire(Connection.parse(member.connection))))
        try:
            self._link = stack.enter_context(Link(member.endpoint(host=_listening_on(member)), own, self._keys))
            orders = member.endpoint(ground=True, host=_listening_on(member))
            self._ground = self._link.serve(zmq.ROUTER, orders, [ground], MAX_MESSAGE_BYTES)
        except zmq.ZMQError as error:
            mend = "Check that the address is this machine's or set `listen`, and that no other `volery fly` runs."
            raise InputError(
                f"Drone {drone_id} cannot listen at {member.address} and the next port ({error}). {mend}"
            ) from None
        for peer, key in zip(roster.members.values(), self._keys, strict=True):
            if peer is not member:
                self._link.connect(Address(peer.endpoint(host=_looked_up(peer)), key))
        _claim_processor(member)

    def _read_wire(self) -> None:
        data = self._wire.read(time.monotonic())
        self.companion.vehicle.receive(data, time.monotonic())
        self._note_traffic(data, sent=False)

    def _note_traffic(self, data: bytes, *, sent: bool) -> None:
        if data:
            self._traffic.append(Traffic(time.monotonic(), self.companion.clock.offset_s, data, sent))

    def _idle(self, spare_s: float) -> None:
        """Between cycles, take what comes as it comes: round trips to other clocks are timed by it."""
        waiting = [(each, zmq.POLLIN) for each in (self._ground, self._wire.fileno()) if each is not None]
        if spare_s < 1e-3:
            return time.sleep(spare_s)
        for ready, _ in zmq.zmq_poll(waiting, int(1e3 * spare_s)):
            if isinstance(ready, zmq.Socket):
                self._answer_ground()
            else:
                self._read_wire()
        return None

    def _answer_ground(self) -> None:
        with contextlib.suppress(zmq.Again):
            *route, request = self._ground.recv_multipart(zmq.NOBLOCK)
            if reply := self.companion.reply(request, time.monotonic()):
                self._ground.send_multipart([*route, reply], zmq.NOBLOCK)

    def _cycle(self) -> float:
        """Returns the seconds that it took."""
        companion, began_s = self.companion, time.monotonic()
        self._read_wire()
        heard = [(self._places[key], data) for key, data in self._link.receive_by_sender()]
        now_s = time.monotonic()
        parcels = companion.step(now_s, heard)
        outgoing = companion.vehicle.outgoing(time.monotonic())
        if time.monotonic() - began_s < _STALE_CYCLES / self._rate_hz:  # if not, it was held up and this is stale
            self._wire.write(outgoing)
            self._note_traffic(outgoing, sent=True)
        for data, to in parcels:
            self._link.send(data, None if to is None else [self._keys[place] for place in to])
        return time.monotonic() - began_s

    def _log(self, late_s: float, busy_s: float) -> None:
        """The log ends with the flight, so that a drone that is left on does not fill its disk."""
        sortie, now_s = self.companion.sortie, time.monotonic()
        self._pilot.commit((late_s, busy_s))
        for traffic in () if sortie.has_begun and sortie.phase is Phase.WAITING else self._traffic:
            self._spool.put(traffic)
        self._traffic.clear()
        if sortie.airborne or sortie.phase < Phase.LANDED:
            self._airborne_s = now_s
        elif now_s - self._airborne_s > _LOGGED_ON_THE_GROUND_S:
            self._spool.finish()
        self.companion.vitals.log_problem = self._spool.problem or self._spool.notice

    def run(self, keep_going: Callable[[], bool], on_phase: Callable[[Phase, str], None]) -> None:
        """A setpoint is sent only as it is computed, so if this hangs the autopilot's timeout stops the drone."""
        sortie, vitals, pacer = self.companion.sortie, self.companion.vitals, Pacer(self._rate_hz)
        phase, disk_s = None, 0.0
        gc.collect()
        gc.freeze()  # so that a collection has only the flight's own garbage to look through
        while keep_going():
            vitals.note_cycle(busy_s := self._cycle())
            self._log(pacer.late_s, busy_s)
            if sortie.phase is not phase:
                phase = sortie.phase
                on_phase(phase, sortie.remark)
            if phase is Phase.WAITING and time.monotonic() > disk_s:
                vitals.free_bytes, disk_s = shutil.disk_usage(self._logs).free, time.monotonic() + _DISK_EVERY_S
            if self._pulse:
                self._pulse.beat(self.companion.state(time.monotonic()))
                vitals.is_being_updated = self._pulse.is_being_updated
            self._answer_ground()  # even when there is no time to spare
            pacer.wait(self._idle)
            vitals.missed_deadlines = pacer.missed
