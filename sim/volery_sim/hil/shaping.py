"""A trajectory of bounded jerk, which both stand-ins use to start and stop by themselves."""

import numpy as np

from volery.numeric.records import Array
from volery_sim.hil.standin import limited


class Shaper:
    def __init__(self, position: Array, velocity: Array, acceleration: Array) -> None:
        self.position, self.velocity, self.acceleration = position.copy(), velocity.copy(), acceleration.copy()

    def follow(
        self, velocity: Array, acceleration: Array, most: tuple[float, float], jerk: float, step_s: float
    ) -> None:
        """`most` holds the level and the vertical limit of the acceleration."""
        wanted = limited(acceleration + (velocity - self.velocity) * (jerk / most[0]), most[0], most[1], most[1])
        self.acceleration += limited(wanted - self.acceleration, *np.full(3, jerk * step_s))
        self.position += (self.velocity + self.acceleration * (step_s / 2)) * step_s
        self.velocity += self.acceleration * step_s
