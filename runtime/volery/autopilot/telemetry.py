"""What an autopilot says of its vehicle, as samples in the site frame. Times here are on the monotonic clock."""

import math
from collections import deque

import numpy as np

from volery.autopilot import units
from volery.autopilot.codec import Message, mavlink
from volery.autopilot.ranges import Attitude, beams_of
from volery.geo import SiteFrame, swapped
from volery.mission.site import Origin
from volery.samples import Barometer, Gps, Heading, Imu, Odometry, RangeScan, Sample

_DRIFT = 0.2  # m/s by which the error is taken to grow without a fix
_FIX_LASTS_S, _FRESH_S = 1.0, 0.5
_LEAST_SIGMA_M = 0.01  # the step of GLOBAL_POSITION_INT
_HEADING_RAD, _BAROMETER_M, _GPS_VELOCITY_SIGMA = 0.1, 0.5, 0.3
_MOST_SAMPLES = 512  # after a stall, older ones are of no use
_HAS_POSITION = (
    mavlink.ESTIMATOR_POS_HORIZ_ABS | mavlink.ESTIMATOR_VELOCITY_HORIZ
)  # ArduPilot's flags have these values


class Telemetry:
    def __init__(self, origin: Origin, *, raw: bool, position_sigma: float | None, range_m: float = 0.0) -> None:
        """With `raw`, the sensors are passed on in place of the autopilot's estimate, which already holds them."""
        self._frame = SiteFrame(origin.latitude, origin.longitude, origin.height)
        self._on_ellipsoid = origin.datum == "ellipsoid"
        self._raw, self._stated_sigma_m = raw, position_sigma
        self.estimate: Odometry | None = None
        self.battery: float | None = None
        self.on_ground: bool | None = None
        self.above_home_m, self.has_position = 0.0, False
        self.gps_up_m: float | None = None
        self.geoid_m: float | None = None if self._on_ellipsoid else 0.0  # from sea level to the origin's datum
        self.fix_s, self._fix_sigma_m, self._own_sigma_m = -math.inf, math.inf, 0.0
        self._range_m, self.sight_m = range_m, 0.0  # what the mission counts on, and the most that a sensor states
        self._attitude: Attitude | None = None
        self._heights: deque[tuple[float, float]] = deque(maxlen=8)
        self._samples: deque[Sample] = deque(maxlen=_MOST_SAMPLES)
        self._passed_on: Odometry | None = None

    def take(self, message: Message, time_s: float) -> None:
        if reader := getattr(self, f"_read_{message.get_type().lower()}", None):
            reader(message, time_s)

    def samples(self, offset_s: float) -> list[Sample]:
        """Those that are new, in fleet time. Of a backlog of estimates, only the newest."""
        samples, estimate = list(self._samples), self.estimate
        self._samples.clear()
        if estimate and estimate is not self._passed_on and not self._raw:
            samples.insert(0, Odometry(estimate.time_s, estimate.position, estimate.velocity, estimate.position_sigma))
        self._passed_on = estimate
        for sample in samples:
            sample.time_s += offset_s
        return samples

    def fresh_estimate(self, now_s: float) -> Odometry | None:
        return self.estimate if self.estimate and now_s - self.estimate.time_s < _FRESH_S else None

    def _in_site(self, message: Message) -> tuple[float, float, float] | None:
        if (place := units.place_of(message)) is None or self.geoid_m is None:
            return None
        return self._frame.to_site(place[0], place[1], place[2] + self.geoid_m)

    def _sigma_m(self, time_s: float) -> float:
        """No better than the receiver's, which neither firmware's estimate can be shown to beat."""
        coasted_m = _DRIFT * max(time_s - self.fix_s - _FIX_LASTS_S, 0.0)
        return max(self._stated_sigma_m or self._fix_sigma_m + coasted_m, self._own_sigma_m, _LEAST_SIGMA_M)

    def _read_global_position_int(self, message: Message, time_s: float) -> None:
        position, sigma_m = self._in_site(message), self._sigma_m(time_s)
        if position and self.has_position and sigma_m < math.inf:
            velocity = swapped((message.vx / 100, message.vy / 100, message.vz / 100))
            self.estimate, self.above_home_m = Odometry(time_s, position, velocity, sigma_m), message.relative_alt / 1e3

    def _read_gps_raw_int(self, message: Message, time_s: float) -> None:
        if units.place_of(message) and self._on_ellipsoid and self.geoid_m is None and message.alt_ellipsoid:
            self.geoid_m = (message.alt_ellipsoid - message.alt) / 1e3
        if (position := self._in_site(message)) is None:
            return
        level_m = message.h_acc / 1e3 or units.sigma_of_dilution(units.dilution_of(message))
        self.fix_s, self._fix_sigma_m, self.gps_up_m = time_s, max(level_m, message.v_acc / 1e3), position[2]
        if self._raw and units.UNKNOWN not in (message.vel, message.cog):
            north, east = units.level_velocity(message.vel / 100, message.cog / 100)
            climb = 0.0
            if len(self._heights) > 2:
                times_s, heights_m = np.subtract(self._heights, self._heights[0]).T
                climb = np.polyfit(times_s, heights_m, 1)[0]
            velocity = east, north, climb  # the message has no vertical speed
            self._samples.append(Gps(time_s - units.GPS_DELAY_S, position, velocity, level_m, _GPS_VELOCITY_SIGMA))

    def _read_estimator_status(self, message: Message, time_s: float) -> None:
        self._read_ekf_status_report(message, time_s)
        accuracies = message.pos_horiz_accuracy, message.pos_vert_accuracy
        self._own_sigma_m = max((each for each in accuracies if math.isfinite(each)), default=0.0)

    def _read_ekf_status_report(self, message: Message, time_s: float) -> None:
        self.has_position = message.flags & _HAS_POSITION == _HAS_POSITION

    def _read_sys_status(self, message: Message, time_s: float) -> None:
        self.battery = message.battery_remaining / 100 if 0 <= message.battery_remaining <= 100 else None

    def _read_extended_sys_state(self, message: Message, time_s: float) -> None:
        state = message.landed_state
        self.on_ground = (
            None if state == mavlink.MAV_LANDED_STATE_UNDEFINED else state == mavlink.MAV_LANDED_STATE_ON_GROUND
        )

    def _read_attitude(self, message: Message, time_s: float) -> None:
        if math.isfinite(message.roll + message.pitch + message.yaw):
            self._attitude = message.roll, message.pitch, message.yaw
            if self._raw:
                self._samples.append(Heading(time_s, math.pi / 2 - message.yaw, _HEADING_RAD))

    def _read_highres_imu(self, message: Message, time_s: float) -> None:
        if self._raw:
            ahead, right, down, roll, pitch, yaw = units.imu_of(message)
            self._samples.append(Imu(time_s, (ahead, -right, -down), (roll, -pitch, -yaw)))

    _read_scaled_imu = _read_highres_imu

    def _read_scaled_pressure(self, message: Message, time_s: float) -> None:
        newer = not self._heights or time_s > self._heights[-1][0]
        if self._raw and 0 < message.press_abs < math.inf and newer:
            self._heights.append((time_s, units.pressure_height_m(message.press_abs)))
            self._samples.append(Barometer(*self._heights[-1], _BAROMETER_M))

    def _read_obstacle_distance(self, message: Message, time_s: float) -> None:
        self.sight_m = max(self.sight_m, (message.max_distance + 1) / 100)
        if (estimate := self.fresh_estimate(time_s)) and (beams := beams_of(message, self._attitude, self._range_m)):
            origin = np.add(estimate.position, np.multiply(estimate.velocity, time_s - estimate.time_s))
            self._samples.append(RangeScan(time_s, origin, *beams))

    _read_distance_sensor = _read_obstacle_distance
