"""The conversation with one autopilot. Bytes and the monotonic time go in, and bytes come out."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import cycle

from volery.autopilot.codec import Codec, Message, mavlink
from volery.autopilot.commands import Errand
from volery.autopilot.firmware import FIRMWARES, Firmware
from volery.autopilot.heartbeat import AUTOPILOT, COMPANION, beat, is_from_autopilot, says_armed
from volery.autopilot.parameters import requirements, value_of
from volery.autopilot.telemetry import Telemetry
from volery.autopilot.units import boot_time_s
from volery.clocks import Offset
from volery.geo import swapped
from volery.limits import Limits
from volery.samples import Vector

SILENT_AFTER_S = 2.5
RATE_WINDOW_S = 2.0
_VELOCITY_ACCELERATION_YAW, _WITHOUT_YAW = 2055, 3079  # masks of what to ignore
_CHORES_S, _LEAST_RATE_SHARE = 0.25, 0.7
_PARAMETERS_A_CHORE = 4
_STAMP_ERROR_S = 0.001  # SYSTEM_TIME counts whole milliseconds
_MOST_TRUSTED_ERROR_S = 0.05
_RANGE_MESSAGES = "OBSTACLE_DISTANCE", "DISTANCE_SENSOR"
_MULTIROTORS = {
    getattr(mavlink, f"MAV_TYPE_{kind}")
    for kind in ("QUADROTOR", "COAXIAL", "HEXAROTOR", "OCTOROTOR", "TRICOPTER", "DODECAROTOR", "DECAROTOR")
}


def streams_for(firmware: Firmware, limits: Limits, *, gps: bool, raw: bool, ranging: bool) -> dict[str, float]:
    """Messages a second."""
    rates = {"GLOBAL_POSITION_INT": max(1.25 / limits.cycle_s, 20), "HEARTBEAT": 4, "SYS_STATUS": 2}
    rates |= {"EXTENDED_SYS_STATE": 2, firmware.estimator_message: 2}
    rates |= {"GPS_RAW_INT": 4, "SYSTEM_TIME": 2} if gps else {}
    rates |= {firmware.imu_message: 50, "SCALED_PRESSURE": 8, "ATTITUDE": 10} if raw else {}
    return rates | (dict.fromkeys((*_RANGE_MESSAGES, "ATTITUDE"), 10) if ranging else {})


class Vehicle:
    def __init__(
        self, firmware: Firmware, system: int, limits: Limits, telemetry: Telemetry, streams: dict[str, float]
    ) -> None:
        self.firmware, self.telemetry, self._system, self._streams = firmware, telemetry, system, streams
        self._codec, self._requirements = Codec(system, COMPANION), list(requirements(firmware, limits))
        self._unread = cycle([name for each in self._requirements for name in each.names])
        self.mode: int | None = None
        self.armed = False
        self.heard_s = -math.inf
        self._number = firmware.number
        self._kind = mavlink.MAV_TYPE_QUADROTOR
        self.boot, self.utc = Offset(), Offset()
        self.parameters: dict[str, float] = {}
        self.errand: Errand | None = None
        self.said, self._others, self._dropped = "", set[int](), Counter[str]()
        self._arrivals: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=512))
        self._chores_s, self._chores = -math.inf, 0
        self._asked_ns: deque[int] = deque(maxlen=16)

    def receive(self, data: bytes, now_s: float) -> None:
        """Only this drone's own autopilot counts."""
        for message in self._codec.decode(data):
            kind = message.get_type()
            if not is_from_autopilot(message, self._system):
                if kind == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID:
                    self._others.add(message.get_srcSystem())
                continue
            self._arrivals[kind].append(now_s)
            try:
                self._take(kind, message, now_s)
            except (ValueError, OverflowError):
                self._dropped["bad_mavlink"] += 1

    def _take(self, kind: str, message: Message, now_s: float) -> None:
        if kind == "HEARTBEAT":
            self.mode = message.custom_mode
            self.heard_s = now_s
            self._number = message.autopilot
            self._kind = message.type
            self.armed = says_armed(message)
        elif kind == "COMMAND_ACK" and self.errand and message.target_component in (0, COMPANION):
            self.errand.acknowledge(message, now_s)
        elif kind == "PARAM_VALUE" and any(message.param_id in each.names for each in self._requirements):
            self.parameters[message.param_id] = value_of(self.firmware, message)
        elif kind == "STATUSTEXT" and message.severity <= mavlink.MAV_SEVERITY_WARNING:
            self.said = message.text
        elif kind == "TIMESYNC" and message.tc1 and message.ts1 in self._asked_ns:
            self.boot.take_round_trip(message.ts1 / 1e9, message.tc1 / 1e9, now_s)
        elif self.boot.error_s(now_s) < _MOST_TRUSTED_ERROR_S:  # so a backlog is aged by its source's time
            boot_s = boot_time_s(message)
            time_s = now_s if boot_s is None else boot_s - self.boot.offset_s
            if kind == "SYSTEM_TIME" and message.time_unix_usec and self.telemetry.fix_s > -math.inf:
                self.utc.take(now_s, message.time_unix_usec / 1e6 - time_s, self.boot.error_s(now_s) + _STAMP_ERROR_S)
            elif kind in self._streams:
                self.telemetry.take(message, time_s)

    def rate_hz(self, kind: str, now_s: float) -> float:
        return sum(now_s - arrived_s < RATE_WINDOW_S for arrived_s in self._arrivals[kind]) / RATE_WINDOW_S

    def _slow_streams(self, now_s: float) -> dict[str, float]:
        rates = {kind: self.rate_hz(kind, now_s) for kind in self._streams}
        return {
            kind: rate
            for kind, rate in rates.items()
            if rate < min(_LEAST_RATE_SHARE * self._streams[kind] - 1 / RATE_WINDOW_S, 100)
        }

    def _do_chores(self, now_s: float) -> None:
        send, self._chores = self._codec.send, self._chores + 1
        if each_second := self._chores % 4 == 1:
            beat(self._codec)
        if not self.is_heard(now_s):
            return
        for kind in self._slow_streams(now_s) if each_second else ():  # a ground station may have changed them
            number, interval_us = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}"), 1e6 / self._streams[kind]
            send.command_long_send(
                self._system, AUTOPILOT, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, 0, number, interval_us, *[0] * 5
            )
        for _ in range(0 if self.armed else _PARAMETERS_A_CHORE):  # round and round, since they can be changed
            send.param_request_read_send(self._system, AUTOPILOT, next(self._unread).encode(), -1)

    def outgoing(self, now_s: float) -> bytes:
        """Send these at once: they hold a time stamp."""
        if self.errand:
            self.errand.pursue(self._codec, self._system, now_s)
        if now_s - self._chores_s >= _CHORES_S:
            self._chores_s = now_s
            self._do_chores(now_s)
            self._asked_ns.append(round(now_s * 1e9))
            self._codec.send.timesync_send(0, self._asked_ns[-1])
        return self._codec.take()

    def steer(self, now_s: float, velocity: Vector, acceleration: Vector, yaw: float | None) -> None:
        """Queue one setpoint. It is never sent twice."""
        mask = _WITHOUT_YAW if yaw is None else _VELOCITY_ACCELERATION_YAW
        boot_ms = int(1e3 * (now_s + self.boot.offset_s))
        bearing = math.remainder(math.pi / 2 - (yaw or 0.0), math.tau)
        target = boot_ms % 2**32, self._system, AUTOPILOT, mavlink.MAV_FRAME_LOCAL_NED, mask
        self._codec.send.set_position_target_local_ned_send(
            *target, 0, 0, 0, *swapped(velocity), *swapped(acceleration), bearing, 0
        )

    def _ask(
        self, now_s: float, name: str, command: int, parameters: tuple[float, ...], is_done: Callable[[], bool]
    ) -> None:
        self.errand, self.said = Errand(name, command, parameters, is_done, now_s), ""

    def enter(self, now_s: float, mode: int) -> None:
        name, parameters = f"enter {self.firmware.mode_name(mode)}", self.firmware.mode_parameters(mode)
        self._ask(now_s, name, mavlink.MAV_CMD_DO_SET_MODE, parameters, lambda: self.mode == mode)

    def arm(self, now_s: float) -> None:
        self._ask(now_s, "arm", mavlink.MAV_CMD_COMPONENT_ARM_DISARM, (1,), lambda: self.armed)

    def take_off(self, now_s: float, climb_m: float) -> None:
        parameters = (0, 0, 0, 0, 0, 0, self.telemetry.above_home_m + climb_m)
        self._ask(now_s, "take off", mavlink.MAV_CMD_NAV_TAKEOFF, parameters, lambda: self.telemetry.on_ground is False)

    def is_heard(self, now_s: float) -> bool:
        return now_s - self.heard_s < SILENT_AFTER_S

    def problems(self, now_s: float) -> Iterator[str]:
        """Why this autopilot is not fit to start."""
        if not self.is_heard(now_s):
            others = f" Systems {sorted(self._others)} are heard." if self._others else ""
            yield f"no heartbeat from the autopilot of system {self._system}.{others} Check `connection` and `system`"
        elif self._number != self.firmware.number:
            found = next(
                (name for name, each in FIRMWARES.items() if each.number == self._number), f"kind {self._number}"
            )
            yield f"the autopilot is {found}, not {self.firmware.title}. Set `autopilot` in the fleet file"
        elif self._kind not in _MULTIROTORS:
            yield f"the vehicle is of MAV_TYPE {self._kind}, which is not a multirotor"
        else:
            yield from filter(None, (each.problem(self.parameters) for each in self._requirements))
            slow = self._slow_streams(now_s)
            for kind, rate_hz in slow.items():
                if kind != "HEARTBEAT" and (kind not in _RANGE_MESSAGES or slow.keys() >= set(_RANGE_MESSAGES)):
                    mend = "Raise the wire's rate, or stop what resets it"
                    yield f"{kind} comes at {rate_hz:g} Hz, not {self._streams[kind]:g}. {mend}"

    @property
    def dropped(self) -> Counter[str]:
        return self._dropped + Counter(undecodable_mavlink=self._codec.undecodable)
