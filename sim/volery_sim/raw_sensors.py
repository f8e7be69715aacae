"""A simulated IMU, compass, GPS, barometer and vision on one vehicle, whose thrust axis tilts to accelerate."""

import math
from collections.abc import Sequence

import numpy as np

from volery.mission.conditions import SensorFault
from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import cross, norm, put, unit, vec
from volery.samples import GRAVITY, Barometer, Gps, Heading, Imu, Sample, VisionFix

ACCEL_NOISE, ACCEL_BIAS, GYRO_NOISE, GYRO_BIAS = 0.05, 0.1, 0.002, 0.002
GPS_M, GPS_SPEED, VISION_M, BAROMETER_M, HEADING_RAD = 0.8, 0.1, 0.3, 0.3, 0.05
GPS_PERIOD_S, VISION_PERIOD_S = 0.2, 0.1
_OFFSET_M, _NOISE_FACTOR = 10.0, 10.0


class Interference:
    """What the mission's sensor faults do to a measurement."""

    def __init__(self, faults: Sequence[SensorFault], rng: np.random.Generator) -> None:
        self._faults, direction = faults, rng.standard_normal(3) * (1, 1, 0.3)
        self._offset = _OFFSET_M * direction / np.linalg.norm(direction)

    def on(self, sensor: str, time_s: float) -> tuple[float, Array] | None:
        """The factor on the sensor's noise and its offset, or None in a dropout."""
        kinds = {
            fault.kind
            for fault in self._faults
            if fault.sensor == sensor and fault.start <= time_s < fault.start + (fault.duration or math.inf)
        }
        return (
            None
            if "dropout" in kinds
            else (_NOISE_FACTOR if "noise" in kinds else 1.0, self._offset * ("offset" in kinds))
        )


@kernel
def _sense_motion(attitude: Array, yaw: float, accelerations: Array, step_s: float, readings: Array) -> None:
    """For each step's mean acceleration, add the true specific force and angular rate to a row of `readings`."""
    for step in range(len(accelerations)):
        force = vec(accelerations[step]) + Vec(0.0, 0.0, GRAVITY)
        up = unit(Vec(force.x, force.y, max(force.z, 0.5 * GRAVITY)))  # it does not flip over to dive
        forward = unit(cross(Vec(-math.sin(yaw), math.cos(yaw), 0.0), up))
        left, turn = cross(up, forward), Vec(0.0, 0.0, 0.0)
        for axis, after in enumerate((forward, left, up)):
            turn += cross(vec(attitude[axis]), after) * (0.5 / step_s)
        sine = min(norm(turn) * step_s, 1.0)
        turn = turn * (math.asin(sine) / sine if sine > 0.0 else 1.0)
        for axis, after in enumerate((forward, left, up)):
            midway = unit(vec(attitude[axis]) + after)
            readings[step, axis] += midway @ force
            readings[step, 3 + axis] += midway @ turn
            put(attitude[axis], after)


class RawSensors:
    def __init__(self, faults: Sequence[SensorFault], rng: np.random.Generator) -> None:
        self._rng, self._interference, self._yaw = rng, Interference(faults, rng), rng.uniform(-np.pi, np.pi)
        self.bias = rng.standard_normal(6) * np.repeat([ACCEL_BIAS, GYRO_BIAS], 3)
        self._noise, self._datum_m = np.repeat([ACCEL_NOISE, GYRO_NOISE], 3), rng.normal(0, 50)
        cosine, sine = math.cos(self._yaw), math.sin(self._yaw)
        self._attitude = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
        self._gps_s = self._vision_s = 0.0

    def measure(self, time_s: float, stamp_s: float, position: Array, velocities: Array, step_s: float) -> list[Sample]:
        """The samples since the last call. `velocities` are the true ones, `step_s` apart and ending now."""
        steps, noise = len(velocities) - 1, self._rng.standard_normal(11)
        readings = self.bias + self._noise * self._rng.standard_normal((steps, 6))
        _sense_motion(self._attitude, self._yaw, np.diff(velocities, axis=0) / step_s, step_s, readings)
        samples: list[Sample] = [
            Imu(stamp_s - (steps - 1 - step) * step_s, row[:3], row[3:]) for step, row in enumerate(readings.tolist())
        ]
        if time_s >= self._gps_s - 1e-6:
            self._gps_s += GPS_PERIOD_S
            samples.append(Heading(stamp_s, self._yaw + HEADING_RAD * noise[0], HEADING_RAD))
            samples.append(Barometer(stamp_s, position[2] + self._datum_m + BAROMETER_M * noise[1], BAROMETER_M))
            if spoilt := self._interference.on("gps", time_s):
                place = position + spoilt[1] + spoilt[0] * GPS_M * noise[2:5]
                speed = velocities[-1] + spoilt[0] * GPS_SPEED * noise[5:8]
                samples.append(Gps(stamp_s, place.tolist(), speed.tolist(), GPS_M, GPS_SPEED))
        if time_s >= self._vision_s - 1e-6:
            self._vision_s += VISION_PERIOD_S
            if spoilt := self._interference.on("vision", time_s):
                samples.append(
                    VisionFix(stamp_s, (position + spoilt[1] + spoilt[0] * VISION_M * noise[8:]).tolist(), VISION_M)
                )
        return samples
