"""A stand-in for PX4: its modes, its refusals, the loss of offboard control, and its velocity loop."""

import math
from typing import ClassVar

import numpy as np

from volery.autopilot.codec import Message, mavlink
from volery.limits import Limits
from volery.numeric.records import Array
from volery_sim.hil.shaping import Shaper
from volery_sim.hil.standin import ACCEPTED, DENIED, REJECTED, UNSUPPORTED, StandIn, limited, upright

POSITION, OFFBOARD = 3 << 16, 6 << 16
TAKEOFF, HOLD, RETURN, LAND = (4 << 16 | sub << 24 for sub in (2, 3, 5, 6))
_ON_OFFBOARD_LOSS = {3: RETURN, 4: LAND, 5: HOLD}  # the others are manual modes
_P, _I, _D = np.array([1.8, 1.8, 4.0]), np.array([0.4, 0.4, 2.0]), np.array([0.2, 0.2, 0.0])
_POSITION_GAIN, _LAND_SPEED, _TAKEOFF_M = 0.95, 0.7, 2.5
_PROOF_S, _PROOF_GAP_S = 1.0, 0.5
_MOST_LEVEL, _MOST_DOWN = 9.8, 8.0


class Px4(StandIn):
    NUMBER, PACKS_INTEGERS = mavlink.MAV_AUTOPILOT_PX4, True
    BOOT_MODE, PILOT_MODE, LAND_MODE = HOLD, POSITION, LAND
    OWN_MESSAGES = "estimator_status", "highres_imu"
    STREAMS: ClassVar = {
        "HEARTBEAT": 1,
        "SYS_STATUS": 1,
        "EXTENDED_SYS_STATE": 1,
        "GLOBAL_POSITION_INT": 5,
        "LOCAL_POSITION_NED": 1,
    }
    DEFAULTS: ClassVar = {
        "COM_OF_LOSS_T": 1.0,
        "COM_OBL_RC_ACT": 0,
        "NAV_RCL_ACT": 2,
        "COM_LOW_BAT_ACT": 0,
        "MPC_ACC_HOR": 3.0,
        "MPC_ACC_UP_MAX": 4.0,
        "MPC_ACC_DOWN_MAX": 3.0,
        "MPC_JERK_AUTO": 4.0,
        "MPC_XY_VEL_MAX": 12.0,
        "MPC_Z_VEL_MAX_UP": 3.0,
        "MPC_Z_VEL_MAX_DN": 1.5,
    }

    _target = np.full((3, 3), np.nan)  # position, velocity, acceleration. NaN leaves one uncontrolled
    _integral, _streaming_since_s = np.zeros(3), math.inf
    _shaper: Shaper | None = None

    def configure(self, limits: Limits) -> None:
        least = dict.fromkeys(("MPC_ACC_HOR", "MPC_ACC_UP_MAX", "MPC_ACC_DOWN_MAX"), limits.thrust)
        least |= {"MPC_JERK_AUTO": 2 * limits.thrust / limits.lag_s, "MPC_XY_VEL_MAX": limits.max_speed}
        least |= {"MPC_Z_VEL_MAX_UP": limits.max_climb, "MPC_Z_VEL_MAX_DN": limits.max_descent}
        self.parameters |= {name: max(self.parameters[name], value) for name, value in least.items()}
        self.parameters |= {
            "COM_OF_LOSS_T": limits.run_on_s,
            "COM_OBL_RC_ACT": 5,
            "NAV_RCL_ACT": 1,
            "COM_LOW_BAT_ACT": 2,
        }

    def _gps_raw_int(self, send: Message, boot_s: float) -> None:
        self.instruments.gps_raw_int(send, self.utc_s + self.time_s if self.instruments.has_gps else boot_s)

    def enter(self, mode: int) -> None:
        super().enter(mode)
        self._shaper = None

    def jump(self, offset: Array) -> None:
        super().jump(offset)
        if self._shaper:
            self._shaper.position += offset

    @property
    def _has_signal(self) -> bool:
        return self.time_s - self.setpoint_s <= self.parameters["COM_OF_LOSS_T"]

    def _setpoint(self, message: Message) -> None:
        parts = (
            (message.x, message.y, message.z),
            (message.vx, message.vy, message.vz),
            (message.afx, message.afy, message.afz),
        )
        ignored = (message.type_mask >> np.arange(9) & 1).reshape(3, 3)[:, [1, 0, 2]]
        target = np.where(ignored, np.nan, [upright(*part) for part in parts])
        if np.isfinite(target).any():
            if self.time_s - self.setpoint_s > _PROOF_GAP_S:
                self._streaming_since_s = self.time_s
            self._target, self.setpoint_s = target, self.time_s

    def _command(self, message: Message) -> int:
        if message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            fit = (
                self.instruments.has_position
                and self.mode not in (LAND, RETURN)
                and (self.mode != OFFBOARD or self._has_signal)
            )
            return self._arm_or_disarm(
                message, None if fit else "Arming denied: Resolve system health failures", REJECTED
            )
        if message.command in (mavlink.MAV_CMD_NAV_TAKEOFF, mavlink.MAV_CMD_NAV_LAND):
            self.enter(TAKEOFF if message.command == mavlink.MAV_CMD_NAV_TAKEOFF else LAND)
            return ACCEPTED
        if message.command != mavlink.MAV_CMD_DO_SET_MODE:
            return UNSUPPORTED
        mode = int(message.param2) << 16 | int(np.nan_to_num(message.param3)) << 24
        if not int(message.param1) & 1 or mode not in (POSITION, OFFBOARD, TAKEOFF, HOLD, RETURN, LAND):
            return DENIED
        if mode == OFFBOARD and not (self._has_signal and self.time_s - self._streaming_since_s > _PROOF_S):
            return self._refuse("Switching to Offboard is currently not available", REJECTED)
        self.enter(mode)
        return ACCEPTED

    def _own_target(self, step_s: float) -> Array:
        instruments, limits = self.instruments, self.parameters
        self._shaper = shaper = self._shaper or Shaper(
            instruments.position, instruments.velocity, self.airframe.acceleration
        )
        homeward, climb_m = instruments.home - shaper.position, instruments.home[2] + _TAKEOFF_M - shaper.position[2]
        wanted = {
            POSITION: self.sticks,
            LAND: np.array([0, 0, -_LAND_SPEED]),
            TAKEOFF: limited(np.array([0, 0, climb_m]), 0, 1.5, 1) * self.armed,
            RETURN: limited(0.4 * homeward, 5, 0, _LAND_SPEED * (np.hypot(*homeward[:2]) < 1)),
        }.get(self.mode, np.zeros(3))
        shaper.follow(
            wanted, np.zeros(3), (limits["MPC_ACC_HOR"], limits["MPC_ACC_DOWN_MAX"]), limits["MPC_JERK_AUTO"], step_s
        )
        if self.airframe.grounded and wanted[2] <= 0:
            self._shaper = None
            return np.array([[np.nan] * 3, [np.nan] * 3, [0, 0, -1]])
        return np.array([shaper.position, shaper.velocity, shaper.acceleration])

    def _control(self, step_s: float) -> Array:
        instruments, limits = self.instruments, self.parameters
        if self.mode == OFFBOARD and not self._has_signal:
            self.enter(_ON_OFFBOARD_LOSS.get(int(limits["COM_OBL_RC_ACT"]), POSITION))
        if self.mode == OFFBOARD:
            position, velocity, acceleration = self._target + np.array([instruments.local_origin, [0, 0, 0], [0, 0, 0]])
        else:
            position, velocity, acceleration = self._own_target(step_s)
        controlled = np.isfinite(position) | np.isfinite(velocity)
        wanted = np.nan_to_num(_POSITION_GAIN * (position - instruments.position)) + np.nan_to_num(velocity)
        wanted = limited(wanted, limits["MPC_XY_VEL_MAX"], limits["MPC_Z_VEL_MAX_UP"], limits["MPC_Z_VEL_MAX_DN"])
        error = (wanted - instruments.velocity) * controlled
        self._integral = (self._integral + _I * error * step_s) * (not self.airframe.grounded)
        command = (
            np.nan_to_num(acceleration) + _P * error + self._integral - _D * self.airframe.acceleration * controlled
        )
        if self.airframe.grounded and wanted[2] <= 0:  # it takes off only for a setpoint that goes up
            return np.zeros(3)
        return limited(command, _MOST_LEVEL, _MOST_DOWN, _MOST_DOWN)
