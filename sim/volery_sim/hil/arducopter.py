"""A stand-in for ArduCopter: guided mode with its take-off and timeout, its input shaping, and its position loop."""

from typing import ClassVar

import numpy as np

from volery.autopilot.codec import Message, mavlink
from volery.limits import Limits
from volery.numeric.records import Array
from volery_sim.hil.shaping import Shaper
from volery_sim.hil.standin import (
    ACCEPTED,
    DENIED,
    FAILED,
    IGNORE_ACCELERATION,
    IGNORE_POSITION,
    IGNORE_VELOCITY,
    UNSUPPORTED,
    StandIn,
    limited,
    upright,
)

STABILIZE, GUIDED, LOITER, RETURN, LAND, BRAKE = 0, 4, 5, 6, 9, 17
_POSITION_GAIN, _P, _I = 1.0, np.array([2.0, 2.0, 5.0]), 1.0
_LAND_SPEED = 0.5
_MOST_LEVEL, _MOST_UPRIGHT = 5.7, 8.0  # a lean of 30 degrees


class ArduCopter(StandIn):
    NUMBER, PACKS_INTEGERS = mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, False
    BOOT_MODE, PILOT_MODE, LAND_MODE = STABILIZE, LOITER, LAND
    OWN_MESSAGES = "ekf_status_report", "scaled_imu"
    STREAMS: ClassVar = {"HEARTBEAT": 1}
    DEFAULTS: ClassVar = {
        "GUID_TIMEOUT": 3.0,
        "FS_THR_ENABLE": 1,
        "BATT_FS_LOW_ACT": 0,
        "AVOID_ENABLE": 3,
        "WPNAV_ACCEL": 250.0,
        "WPNAV_ACCEL_Z": 100.0,
        "WPNAV_SPEED": 1000.0,
        "WPNAV_SPEED_UP": 250.0,
        "WPNAV_SPEED_DN": 150.0,
        "PSC_JERK_XY": 5.0,
        "PSC_JERK_Z": 5.0,
    }

    _input, _integral = np.zeros((2, 3)), np.zeros(3)  # guided mode's velocity and acceleration
    _shaper: Shaper | None = None
    taking_off_to_m: float | None = None

    def configure(self, limits: Limits) -> None:
        least = dict.fromkeys(("WPNAV_ACCEL", "WPNAV_ACCEL_Z"), 100 * limits.thrust)
        least |= dict.fromkeys(("PSC_JERK_XY", "PSC_JERK_Z"), 2 * limits.thrust / limits.lag_s)
        speeds = {
            "WPNAV_SPEED": limits.max_speed,
            "WPNAV_SPEED_UP": limits.max_climb,
            "WPNAV_SPEED_DN": limits.max_descent,
        }
        least |= {name: 100 * speed for name, speed in speeds.items()}
        self.parameters |= {name: max(self.parameters[name], value) for name, value in least.items()}
        self.parameters |= {
            "GUID_TIMEOUT": limits.run_on_s,
            "FS_THR_ENABLE": 3,
            "BATT_FS_LOW_ACT": 1,
            "AVOID_ENABLE": 0,
        }

    def enter(self, mode: int) -> None:
        super().enter(mode)
        self._input, self.taking_off_to_m = np.zeros((2, 3)), None

    def jump(self, offset: Array) -> None:
        super().jump(offset)
        if self._shaper:
            self._shaper.position += offset

    def _setpoint(self, message: Message) -> None:
        """Only velocity and acceleration targets are stood in for. Any other, or NaN, stops the vehicle."""
        if self.mode != GUIDED:
            return
        velocity = upright(message.vx, message.vy, message.vz) * (not message.type_mask & IGNORE_VELOCITY)
        acceleration = upright(message.afx, message.afy, message.afz) * (not message.type_mask & IGNORE_ACCELERATION)
        sound = message.type_mask & IGNORE_POSITION and np.isfinite([velocity, acceleration]).all()
        self._input = np.array([velocity, acceleration]) if sound else np.zeros((2, 3))
        self.setpoint_s, self.taking_off_to_m = self.time_s, None

    def _command(self, message: Message) -> int:
        if message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            refusal = "Arm: Mode not armable" if self.mode in (RETURN, LAND, BRAKE) else None
            return self._arm_or_disarm(
                message, refusal if self.instruments.has_position else "Arm: Need Position Estimate", FAILED
            )
        if message.command == mavlink.MAV_CMD_NAV_TAKEOFF:
            if not (self.armed and self.mode == GUIDED and self.airframe.grounded and message.param7 > 0):
                return FAILED
            self.taking_off_to_m = self.instruments.home[2] + message.param7
            return ACCEPTED
        if message.command not in (mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_CMD_NAV_LAND):
            return UNSUPPORTED
        mode = (
            LAND
            if message.command == mavlink.MAV_CMD_NAV_LAND
            else int(message.param2)
            if int(message.param1) & 1
            else None
        )
        if mode not in (STABILIZE, GUIDED, LOITER, RETURN, LAND, BRAKE):
            return DENIED
        if mode != self.mode:
            self.enter(mode)
        return ACCEPTED

    def _wanted(self, shaper: Shaper, step_s: float) -> Array:
        """A velocity and an acceleration."""
        still, limits = np.zeros(3), self.parameters
        if self.taking_off_to_m is not None:
            left_m = self.taking_off_to_m - shaper.position[2]
            speed = np.sign(left_m) * min(0.8 * abs(left_m), np.sqrt(limits["WPNAV_ACCEL_Z"] / 200 * abs(left_m)))
            return np.array([[0, 0, speed], still])
        if self.mode == GUIDED:
            fresh = self.time_s - self.setpoint_s <= limits["GUID_TIMEOUT"]
            velocity, acceleration = self._input
            self._input = np.array([velocity + acceleration * step_s, acceleration]) * fresh  # it extrapolates
            return self._input
        homeward = self.instruments.home - shaper.position
        returning = limited(0.4 * homeward, 5, 0, _LAND_SPEED * (np.hypot(*homeward[:2]) < 1))
        return np.array(
            [{LOITER: self.sticks, LAND: [0, 0, -_LAND_SPEED], RETURN: returning}.get(self.mode, still), still]
        )

    def _control(self, step_s: float) -> Array:
        instruments, limits = self.instruments, self.parameters
        if self.airframe.grounded and self.taking_off_to_m is None:  # setpoints do not lift it off the ground
            self._shaper, self._integral = None, np.zeros(3)
            return np.zeros(3)
        self._shaper = shaper = self._shaper or Shaper(instruments.position, np.zeros(3), np.zeros(3))
        velocity, acceleration = self._wanted(shaper, step_s)
        velocity = limited(velocity, *(limits[f"WPNAV_SPEED{which}"] / 100 for which in ("", "_UP", "_DN")))
        shaper.follow(
            velocity,
            acceleration,
            (limits["WPNAV_ACCEL"] / 100, limits["WPNAV_ACCEL_Z"] / 100),
            limits["PSC_JERK_XY"],
            step_s,
        )
        error = shaper.velocity + _POSITION_GAIN * (shaper.position - instruments.position) - instruments.velocity
        self._integral = (self._integral + _I * error * step_s) * (not self.airframe.grounded)
        return limited(shaper.acceleration + _P * error + self._integral, _MOST_LEVEL, _MOST_UPRIGHT, _MOST_UPRIGHT)
