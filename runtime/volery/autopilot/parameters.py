"""The autopilot parameters that the guarantee rests on. They are only ever read."""

import math
import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from volery.autopilot.codec import Message, mavlink
from volery.autopilot.firmware import PX4, Firmware
from volery.limits import Limits

_ROUNDING = 1e-4
_LEAST_TIMEOUT_CYCLES = 3
_PX4_ACTIONS = {0: "position, a manual mode", 1: "altitude, a manual mode", 2: "stabilized, a manual mode", 3: "return"}


class Requirement(NamedTuple):
    names: dict[str, float]  # what versions of the firmware call it, each with its units to the SI one
    least: float
    most: float
    why: str
    meanings: Mapping[int, str] = {}

    def problem(self, values: Mapping[str, float]) -> str | None:
        name = next((name for name in self.names if name in values), None)
        if name is None:
            return f"the autopilot has not given {next(iter(self.names))}. Wait, or check its version"
        value, least, most = values[name], self.least * self.names[name], self.most * self.names[name]
        if least * (1 - _ROUNDING) <= value <= most * (1 + _ROUNDING):
            return None
        meaning = f" ({self.meanings[int(value)]})" if value in self.meanings else ""
        wanted = (
            f"{least:g} or more" if most == math.inf else f"{most:g}" if least == most else f"{least:g} to {most:g}"
        )
        return f"{name} is {value:g}{meaning}. Set it to {wanted}, {self.why}"


def _at_least(least: float, why: str, **names: float) -> Requirement:
    return Requirement(names, least, math.inf, why)


def _exactly(name: str, value: int, why: str, meanings: Mapping[int, str] | None = None) -> Requirement:
    return Requirement({name: 1}, value, value, why, meanings or {})


def requirements(firmware: Firmware, limits: Limits) -> Iterator[Requirement]:
    jerk = 2 * limits.thrust / limits.lag_s
    brakes = "so that it brakes as the mission counts on"
    fast = "for the mission's speed"
    lands = "so that a flat battery lands it, and does not send it home through the swarm"
    stays = "so that losing the RC link does not send it home through the swarm"
    timeout = "COM_OF_LOSS_T" if firmware is PX4 else "GUID_TIMEOUT"
    why = "since a dead process's last setpoint is flown that long, and the margin covers `vehicle.setpoint_timeout`"
    yield Requirement({timeout: 1}, min(_LEAST_TIMEOUT_CYCLES * limits.cycle_s, limits.run_on_s), limits.run_on_s, why)
    if firmware is PX4:
        yield _exactly("COM_OBL_RC_ACT", 5, "so that it holds when setpoints stop", _PX4_ACTIONS)
        yield _exactly("NAV_RCL_ACT", 1, stays)
        yield _exactly("COM_LOW_BAT_ACT", 2, lands)
        for name in ("MPC_ACC_HOR", "MPC_ACC_UP_MAX", "MPC_ACC_DOWN_MAX"):
            yield _at_least(limits.thrust, brakes, **{name: 1})
        yield _at_least(jerk, brakes, MPC_JERK_AUTO=1)
        yield _at_least(limits.max_speed, fast, MPC_XY_VEL_MAX=1)
        yield _at_least(limits.max_climb, fast, MPC_Z_VEL_MAX_UP=1)
        yield _at_least(limits.max_descent, fast, MPC_Z_VEL_MAX_DN=1)
        return
    yield _exactly("FS_THR_ENABLE", 3, stays)
    yield _exactly("BATT_FS_LOW_ACT", 1, lands)
    yield _exactly("AVOID_ENABLE", 0, "so that its own avoidance does not change the barrier's setpoints")
    yield _at_least(limits.thrust, brakes, WPNAV_ACCEL=100, WP_ACC=1)
    yield _at_least(limits.thrust, brakes, WPNAV_ACCEL_Z=100, WP_ACC_Z=1)
    yield _at_least(jerk, brakes, PSC_JERK_XY=1, PSC_JERK_NE=1, PSC_NE_JERK=1)
    yield _at_least(jerk, brakes, PSC_JERK_Z=1, PSC_JERK_D=1, PSC_D_JERK=1)
    yield _at_least(limits.max_speed, fast, WPNAV_SPEED=100, WP_SPD=1)
    yield _at_least(limits.max_climb, fast, WPNAV_SPEED_UP=100, WP_SPD_UP=1)
    yield _at_least(limits.max_descent, fast, WPNAV_SPEED_DN=100, WP_SPD_DN=1)


def value_of(firmware: Firmware, message: Message) -> float:
    """Of a PARAM_VALUE."""
    if firmware.packs_integers and message.param_type != mavlink.MAV_PARAM_TYPE_REAL32:
        return struct.unpack("<i", struct.pack("<f", message.param_value))[0]
    return message.param_value
