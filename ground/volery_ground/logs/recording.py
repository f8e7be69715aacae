"""What the estimator needs of a flight log, whichever autopilot wrote it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from volery.errors import InputError
from volery.geo import SiteFrame
from volery.numeric.records import Array
from volery.samples import Barometer, Gps, Heading, Imu, RawSample

MAX_LOG_BYTES = 4 << 30
FULL_RATE_HZ = 20  # an IMU slower than this is no use for inertial navigation
_BAROMETER_M, _HEADING_RAD = 0.5, 0.4


@dataclass
class Recording:
    """Rows that each begin with a time in seconds, on the log's own clock. Vectors are north, east, down."""

    start_s: float
    imu: Array  # specific force and angular rate, in the body's forward, right, down
    gps: Array  # latitude, longitude, height, velocity, position sigma, velocity sigma
    barometer: Array
    yaw: Array  # the autopilot's, clockwise from north
    autopilot: Array  # its own estimate of the position, from its own origin

    def require_sensors(self, path: Path) -> None:
        lacking = [name for name, rows in (("IMU samples", self.imu), ("GPS fixes in 3D", self.gps)) if len(rows) < 2]
        if lacking:
            mend = "Check that the file is whole, and that they are logged."
            raise InputError(f"{path}: the log has no {' and no '.join(lacking)}, which the estimator needs. {mend}")

    @property
    def imu_rate_hz(self) -> float:
        return float(1 / max(np.median(np.diff(self.imu[:, 0])), 1e-6))

    def gps_positions(self) -> Array:
        """East, north and up from the first fix."""
        return np.column_stack(SiteFrame(*self.gps[0, 1:4]).to_site(*self.gps[:, 1:4].T))

    def samples(self) -> list[RawSample]:
        """In order of time, counted from the log's start.

        The autopilot's estimate already holds these sensors, so all that is taken from it is the yaw to start from.
        """
        samples: list[RawSample] = []
        for row, position in zip(self.gps.tolist(), self.gps_positions().tolist(), strict=True):
            samples.append(Gps(row[0] - self.start_s, position, (row[5], row[4], -row[6]), *row[7:]))
        samples += [
            Barometer(time_s - self.start_s, height, _BAROMETER_M) for time_s, height in self.barometer.tolist()
        ]
        if self.imu_rate_hz >= FULL_RATE_HZ and len(self.yaw):
            flipped = self.imu * (1, 1, -1, -1, 1, -1, -1)
            samples += [Imu(row[0] - self.start_s, row[1:4], row[4:]) for row in flipped.tolist()]
            # At the start, and after each hole in the IMU's record, where the attitude is lost.
            resumed_s = self.imu[np.r_[True, np.diff(self.imu[:, 0]) > 1.0], 0]
            for time_s in np.unique(np.maximum(resumed_s, self.gps[0, 0])) + 0.2:
                yaw = np.interp(time_s, self.yaw[:, 0], np.unwrap(self.yaw[:, 1]))
                samples.append(Heading(time_s - self.start_s, np.pi / 2 - yaw, _HEADING_RAD))
        return sorted(samples, key=lambda sample: sample.time_s)


def finite_rows(rows: object, width: int) -> Array:
    table = np.asarray(rows, float).reshape(-1, width)
    return table[np.isfinite(table).all(axis=1)]
