"""Each drone's imperfect knowledge of its own position, velocity and time."""

import math

import numpy as np

from volery.limits import USUAL_SIGMA_SHARE
from volery.mission.schema import Mission
from volery.numeric.records import Array

_MOST_DEFAULT_ERROR_M = 0.2


def position_error_m(mission: Mission) -> float:
    if mission.sim.position_error is not None:
        return mission.sim.position_error
    return min(USUAL_SIGMA_SHARE * min(mission.safety.separation, mission.safety.clearance), _MOST_DEFAULT_ERROR_M)


def velocity_noise(mission: Mission) -> float:
    return position_error_m(mission) / 10 if mission.sim.velocity_noise is None else mission.sim.velocity_noise


class Navigation:
    """The position error wanders as an Ornstein-Uhlenbeck process. The velocity's is white."""

    def __init__(self, mission: Mission, rng: np.random.Generator) -> None:
        self._rng, count = rng, len(mission.drones)
        self.sigma_m = position_error_m(mission)
        self._velocity_noise = velocity_noise(mission)
        self._kept = math.exp(-1 / (mission.control.rate_hz * mission.sim.position_error_time))
        self._error = self.sigma_m * rng.standard_normal((count, 3))
        self.clock_offsets_s: list[float] = (mission.link.clock_error * (rng.random(count) - 0.5)).tolist()

    def measure(self, position: Array, velocity: Array) -> tuple[Array, Array]:
        wander, noise = self._rng.standard_normal((2, *position.shape))
        self._error = self._kept * self._error + self.sigma_m * math.sqrt(1 - self._kept**2) * wander
        return position + self._error, velocity + self._velocity_noise * noise
