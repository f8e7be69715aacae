"""A stand-in's imperfect estimate and sensors, and the MAVLink messages that carry them.

The units here are written out from MAVLink's definitions, and share no code with the runtime's readers.
"""

import math
from typing import Any

import numpy as np

from volery.autopilot.codec import mavlink
from volery.geo import SiteFrame
from volery.map.field import SiteField
from volery.mission.schema import Mission
from volery.numeric.vec_type import Vec
from volery.samples import GRAVITY
from volery_sim.hil.airframes import Airframe
from volery_sim.lookouts import cast
from volery_sim.navigation import position_error_m, velocity_noise

GEOID_M = 47.0  # the ellipsoid's depth under sea level, as in the Alps
COASTS_S = 10.0  # without GPS, before the estimate is given up
_COASTING_DRIFT, _GPS_DELAY_STEPS = 0.05, 10
_FLIGHT_TIME_S = 1500.0
_ALL_WELL, _NO_POSITION = 0x37F, 0x27


class Instruments:
    def __init__(
        self, mission: Mission, airframe: Airframe, rng: np.random.Generator, solids: SiteField | None
    ) -> None:
        origin, self._airframe, self._rng, self._solids = mission.site.origin, airframe, rng, solids
        assert origin
        self._frame = SiteFrame(
            origin.latitude, origin.longitude, origin.height - GEOID_M * (origin.datum == "ellipsoid")
        )
        self._sigma_m = position_error_m(mission)
        self._noise = velocity_noise(mission)
        self._memory_s = mission.sim.position_error_time
        self._range_m = mission.sensors.range.range if mission.sensors.range else 0.0
        self._wander, self._drift = self._sigma_m * rng.standard_normal(3), _COASTING_DRIFT * rng.standard_normal(3)
        self.shift, self.velocity_bias, self.height_error_m = np.zeros(3), np.zeros(3), 0.0  # faults of the estimate
        self.has_gps, self.coasted_s, self.battery, self.yaw, self.yaw_rate = True, 0.0, 1.0, 0.0, 0.0
        self._coasted, self._past = np.zeros(3), [(airframe.position, airframe.velocity)]
        self.advance(1e-6, armed=False)
        self.local_origin, self.home = self.position.copy(), self.position.copy()  # its own: where it booted

    @property
    def has_position(self) -> bool:
        return self.coasted_s < COASTS_S

    def advance(self, step_s: float, *, armed: bool) -> None:
        airframe, kept = self._airframe, math.exp(-step_s / self._memory_s)
        wander, noise = self._rng.standard_normal((2, 3))
        self._wander = kept * self._wander + self._sigma_m * math.sqrt(1 - kept**2) * wander
        self.coasted_s = 0.0 if self.has_gps else self.coasted_s + step_s
        self._coasted = self._coasted * (1 - step_s) if self.has_gps else self._coasted + self._drift * step_s
        self.position = (
            airframe.position + self._wander + self._coasted + self.shift + np.array([0, 0, self.height_error_m])
        )
        self.velocity = airframe.velocity + self._noise * noise + self.velocity_bias
        self.battery = max(self.battery - armed * step_s / _FLIGHT_TIME_S, 0.0)
        self._past = [
            *self._past[1 - _GPS_DELAY_STEPS :],
            (airframe.position + self._wander + self.shift, self.velocity),
        ]

    def _earth(self, position: Any) -> tuple[int, int, int]:
        latitude, longitude, height = self._frame.to_earth(*position)
        return round(latitude * 1e7), round(longitude * 1e7), round(height * 1e3)

    @property
    def _bearing(self) -> float:
        return math.remainder(math.pi / 2 - self.yaw, math.tau)

    def global_position_int(self, send: Any, boot_s: float) -> None:
        east, north, up = (round(100 * part) for part in self.velocity.clip(-300, 300))
        above_home = round(1e3 * (self.position[2] - self.home[2]))
        heading = round(math.degrees(self._bearing) * 100) % 36000
        send.global_position_int_send(
            int(boot_s * 1e3), *self._earth(self.position), above_home, north, east, -up, heading
        )

    def local_position_ned(self, send: Any, boot_s: float) -> None:
        (east, north, up), velocity = self.position - self.local_origin, self.velocity
        send.local_position_ned_send(int(boot_s * 1e3), north, east, -up, velocity[1], velocity[0], -velocity[2])

    def gps_raw_int(self, send: Any, stamp_s: float) -> None:
        if not self.has_gps:
            send.gps_raw_int_send(int(stamp_s * 1e6), 1, 0, 0, 0, 65535, 65535, 65535, 65535, 0)
            return
        (position, (east, north, _)), error_mm = self._past[0], max(round(1e3 * self._sigma_m), 1)
        place, course = self._earth(position), round(math.degrees(math.atan2(east, north)) * 100) % 36000
        accuracies = place[2] + round(1e3 * GEOID_M), error_mm, error_mm
        send.gps_raw_int_send(
            int(stamp_s * 1e6), 3, *place, 70, 110, round(100 * math.hypot(east, north)), course, 14, *accuracies
        )

    def estimator_status(self, send: Any, boot_s: float) -> None:
        sigma_m = self._sigma_m + _COASTING_DRIFT * self.coasted_s
        send.estimator_status_send(
            int(boot_s * 1e6), _ALL_WELL if self.has_position else _NO_POSITION, *[0.1] * 6, sigma_m, sigma_m
        )

    def ekf_status_report(self, send: Any, boot_s: float) -> None:
        send.ekf_status_report_send(_ALL_WELL if self.has_position else _NO_POSITION, *[0.1] * 5)

    def sys_status(self, send: Any, boot_s: float) -> None:
        sensors = 0x2F | mavlink.MAV_SYS_STATUS_PREARM_CHECK
        send.sys_status_send(
            sensors, sensors, sensors, 300, 14000 + int(2800 * self.battery), 900, round(100 * self.battery), *[0] * 6
        )

    def attitude(self, send: Any, boot_s: float) -> None:
        send.attitude_send(int(boot_s * 1e3), 0, 0, self._bearing, 0, 0, -self.yaw_rate)

    def _inertial(self) -> list[float]:
        """The body is taken to stay level."""
        (east, north, up), cosine, sine = self._airframe.acceleration, math.cos(self.yaw), math.sin(self.yaw)
        exact = [east * cosine + north * sine, east * sine - north * cosine, -up - GRAVITY, 0.0, 0.0, -self.yaw_rate]
        return list(exact + self._rng.standard_normal(6) * np.repeat([0.05, 0.002], 3))

    def highres_imu(self, send: Any, boot_s: float) -> None:
        send.highres_imu_send(int(boot_s * 1e6), *self._inertial(), *[0.0] * 7, 0x3F)

    def scaled_imu(self, send: Any, boot_s: float) -> None:
        scaled = np.multiply(self._inertial(), np.repeat([1e3 / GRAVITY, 1e3], 3)).clip(-32000, 32000)
        send.scaled_imu_send(int(boot_s * 1e3), *scaled.round().astype(int).tolist(), 0, 0, 0)

    def scaled_pressure(self, send: Any, boot_s: float) -> None:
        height_m = self._frame.to_earth(*self._airframe.position)[2] + 0.1 * self._rng.standard_normal()
        send.scaled_pressure_send(int(boot_s * 1e3), 1013.25 * (1 - 2.25577e-5 * height_m) ** 5.25588, 0, 2000)

    def obstacle_distance(self, send: Any, boot_s: float) -> None:
        if self._solids is None:
            return
        most, here = min(round(100 * self._range_m), 65533), Vec(*self._airframe.position)
        bearings = np.radians(5 * np.arange(72))
        ranges = [cast(self._solids, here, Vec(math.sin(each), math.cos(each), 0.0), most / 100) for each in bearings]
        send.obstacle_distance_send(
            int(boot_s * 1e6), 0, [round(min(100 * each, most + 1)) for each in ranges], 5, 20, most
        )
