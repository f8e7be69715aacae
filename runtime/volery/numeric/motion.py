"""How a vehicle moves."""

import math

from volery.numeric.jit import kernel
from volery.numeric.vec_type import Vec


@kernel
def lagged(
    position: Vec, velocity: Vec, acceleration: Vec, control: Vec, lag_s: float, time_s: float
) -> tuple[Vec, Vec, Vec]:
    """The exact motion of a vehicle whose acceleration follows a constant control with a first-order lag."""
    excess, closed = acceleration - control, -math.expm1(-time_s / lag_s)
    position += velocity * time_s + control * (0.5 * time_s * time_s) + excess * (lag_s * (time_s - lag_s * closed))
    return position, velocity + control * time_s + excess * (lag_s * closed), acceleration - excess * closed
