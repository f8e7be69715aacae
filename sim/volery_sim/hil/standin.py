"""What the stand-ins for PX4 and ArduCopter share: MAVLink's own rules for streams, parameters and commands.

They are written from the makers' documentation and source. They are not the firmware.
"""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from volery.autopilot.codec import Codec, Message, mavlink
from volery.limits import Limits
from volery.numeric.records import Array
from volery_sim.hil.airframes import Airframe
from volery_sim.hil.instruments import Instruments

ACCEPTED, DENIED, FAILED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_DENIED, mavlink.MAV_RESULT_FAILED
REJECTED, UNSUPPORTED = mavlink.MAV_RESULT_TEMPORARILY_REJECTED, mavlink.MAV_RESULT_UNSUPPORTED
IGNORE_POSITION, IGNORE_VELOCITY, IGNORE_ACCELERATION, FORCE, IGNORE_YAW = 0x7, 0x38, 0x1C0, 0x200, 0x400
FORCE_ARM = 21196
_IDLE_DISARM_S, _LANDED_DISARM_S = 10.0, 1.0
_YAW_RATE = 1.5
_FLAT_BATTERY = 0.05


def upright(north: float, east: float, down: float) -> Array:
    return np.array([east, north, -down])


def limited(vector: Array, level: float, up: float, down: float) -> Array:
    scale = min(1.0, level / max(math.hypot(vector[0], vector[1]), 1e-9))
    return np.array([vector[0] * scale, vector[1] * scale, min(max(vector[2], -down), up)])


class StandIn(ABC):
    """Times are the rig's. Its own clock began `uptime_s` before the rig's did."""

    NUMBER: ClassVar[int]
    DEFAULTS: ClassVar[dict[str, float]]  # as the firmware comes. Whole-numbered types are integers
    STREAMS: ClassVar[dict[str, float]]
    OWN_MESSAGES: ClassVar[tuple[str, ...]]
    BOOT_MODE: ClassVar[int]
    PILOT_MODE: ClassVar[int]
    LAND_MODE: ClassVar[int]
    PACKS_INTEGERS: ClassVar[bool]

    def __init__(
        self, system: int, airframe: Airframe, instruments: Instruments, uptime_s: float, utc_s: float
    ) -> None:
        self.system, self.airframe, self.instruments = system, airframe, instruments
        self._uptime_s, self.utc_s, self._codec = uptime_s, utc_s, Codec(system, mavlink.MAV_COMP_ID_AUTOPILOT1)
        self.parameters, self.streams = dict(self.DEFAULTS), dict(self.STREAMS)
        self.mode, self.armed, self.time_s = self.BOOT_MODE, False, 0.0
        self.sticks, self.setpoint_s = np.zeros(3), -math.inf
        self.heard: list[tuple[float, Message]] | None = None  # a test may ask for what it was sent
        self._due_s: dict[str, float] = {}
        self._idle_s, self._has_flown, self._yaw_wanted = 0.0, False, 0.0
        common = "global_position_int local_position_ned sys_status attitude scaled_pressure obstacle_distance"
        self._senders: dict[str, Callable[..., None]] = {
            name.upper(): getattr(instruments, name) for name in (*common.split(), *self.OWN_MESSAGES)
        }
        for name in ("heartbeat", "extended_sys_state", "system_time", "gps_raw_int", "autopilot_version"):
            self._senders[name.upper()] = getattr(self, f"_{name}")

    @abstractmethod
    def configure(self, limits: Limits) -> None:
        """Set its parameters as the manual tells a user to."""

    @abstractmethod
    def _command(self, message: Message) -> int: ...

    @abstractmethod
    def _setpoint(self, message: Message) -> None: ...

    @abstractmethod
    def _control(self, step_s: float) -> Array:
        """The acceleration to ask of the airframe."""

    def enter(self, mode: int) -> None:
        self.mode, self._due_s["HEARTBEAT"] = mode, -math.inf

    def _arm(self, armed: bool) -> None:
        self.armed, self._idle_s, self._has_flown, self._due_s["HEARTBEAT"] = armed, 0.0, False, -math.inf
        if armed:
            self.instruments.home = self.instruments.position.copy()

    def _refuse(self, why: str, result: int) -> int:
        self._codec.send.statustext_send(mavlink.MAV_SEVERITY_CRITICAL, why.encode())
        return result

    def _arm_or_disarm(self, message: Message, refusal: str | None, refused: int) -> int:
        arming, forced = message.param1 == 1, message.param2 == FORCE_ARM
        refusal = refusal if arming else None if self.airframe.grounded else "Disarming denied: not landed"
        if refusal and not forced and arming != self.armed:
            return self._refuse(refusal, refused)
        if arming != self.armed:
            self._arm(arming)
        return ACCEPTED

    def _heartbeat(self, send: Message, boot_s: float) -> None:
        flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * self.armed
        state = mavlink.MAV_STATE_ACTIVE if self.armed else mavlink.MAV_STATE_STANDBY
        send.heartbeat_send(mavlink.MAV_TYPE_QUADROTOR, self.NUMBER, flags, self.mode, state)

    def _extended_sys_state(self, send: Message, boot_s: float) -> None:
        grounded = self.airframe.grounded
        send.extended_sys_state_send(
            0, mavlink.MAV_LANDED_STATE_ON_GROUND if grounded else mavlink.MAV_LANDED_STATE_IN_AIR
        )

    def _system_time(self, send: Message, boot_s: float) -> None:
        send.system_time_send(round(1e6 * (self.utc_s + self.time_s)), int(1e3 * boot_s))

    def _gps_raw_int(self, send: Message, boot_s: float) -> None:
        self.instruments.gps_raw_int(send, boot_s)

    def _autopilot_version(self, send: Message, boot_s: float) -> None:
        send.autopilot_version_send(
            mavlink.MAV_PROTOCOL_CAPABILITY_MAVLINK2, *[0] * 4, *[[0] * 8] * 3, 0, 0, self.system
        )

    def _send_parameter(self, name: str) -> None:
        value, index = self.parameters[name], list(self.parameters).index(name)
        whole = isinstance(self.DEFAULTS.get(name, value), int)
        value = struct.unpack("<f", struct.pack("<i", int(value)))[0] if whole and self.PACKS_INTEGERS else value
        kind = mavlink.MAV_PARAM_TYPE_INT32 if whole else mavlink.MAV_PARAM_TYPE_REAL32
        self._codec.send.param_value_send(name.encode(), value, kind, len(self.parameters), index)

    def _common_command(self, message: Message) -> int:
        if message.command not in (mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAV_CMD_REQUEST_MESSAGE):
            return self._command(message)
        name = getattr(mavlink.mavlink_map.get(int(message.param1)), "msgname", None)
        if name not in self._senders:
            return DENIED
        if message.command == mavlink.MAV_CMD_REQUEST_MESSAGE:
            self._senders[name](self._codec.send, self._uptime_s + self.time_s)
        else:
            self.streams[name] = (
                1e6 / message.param2 if message.param2 > 0 else self.STREAMS.get(name, 0) * (message.param2 == 0)
            )
        return ACCEPTED

    def receive(self, data: bytes, now_s: float) -> None:
        """`now_s` may be a little past the last step."""
        for message in self._codec.decode(data):
            kind = message.get_type()
            if getattr(message, "target_system", 0) not in (0, self.system):
                continue
            if self.heard is not None:
                self.heard.append((now_s, message))
            if kind == "TIMESYNC" and message.tc1 == 0:
                self._codec.send.timesync_send(round(1e9 * (self._uptime_s + now_s)), message.ts1)
            elif kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
                self._send_parameter(message.param_id)
            elif kind == "COMMAND_LONG":
                sender = message.get_srcSystem(), message.get_srcComponent()
                self._codec.send.command_ack_send(message.command, self._common_command(message), 0, 0, *sender)
            elif kind == "SET_POSITION_TARGET_LOCAL_NED" and message.coordinate_frame == mavlink.MAV_FRAME_LOCAL_NED:
                if message.type_mask & FORCE and message.type_mask & IGNORE_ACCELERATION != IGNORE_ACCELERATION:
                    continue
                if not message.type_mask & IGNORE_YAW and math.isfinite(message.yaw):
                    self._yaw_wanted = math.pi / 2 - message.yaw
                self._setpoint(message)

    def _mind_itself(self, step_s: float) -> None:
        """It disarms on the ground, and lands when it is lost or flat."""
        airframe, instruments = self.airframe, self.instruments
        self._has_flown |= airframe.position[2] > airframe.ground_m + 0.1
        self._idle_s = self._idle_s + step_s if airframe.grounded else 0.0
        if self._idle_s > (_LANDED_DISARM_S if self._has_flown or self.mode == self.LAND_MODE else _IDLE_DISARM_S):
            self._arm(False)
        elif self.mode != self.LAND_MODE and not (instruments.has_position and instruments.battery > _FLAT_BATTERY):
            self.enter(self.LAND_MODE)
        turn = math.remainder(self._yaw_wanted - instruments.yaw, math.tau) * (not airframe.grounded)
        instruments.yaw_rate = max(-_YAW_RATE, min(_YAW_RATE, 3 * turn))
        instruments.yaw += instruments.yaw_rate * step_s

    def advance(self, wind: Array, step_s: float) -> None:
        command = self._control(step_s)
        self.airframe.advance(command if self.armed else None, wind, step_s)
        self.time_s += step_s
        self.instruments.advance(step_s, armed=self.armed)
        if self.armed:
            self._mind_itself(step_s)
        for name, rate_hz in self.streams.items():
            if rate_hz and self.time_s >= self._due_s.get(name, 0.0) - 1e-9:
                self._due_s[name] = max(self._due_s.get(name, 0.0), self.time_s - step_s) + 1 / rate_hz
                self._senders[name](self._codec.send, self._uptime_s + self.time_s)

    def jump(self, offset: Array) -> None:
        """Its estimate jumps. As both firmwares do at a reset, it moves its own targets along."""
        self.instruments.shift = self.instruments.shift + offset

    def outgoing(self) -> bytes:
        return self._codec.take()
