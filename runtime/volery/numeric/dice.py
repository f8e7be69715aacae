"""Seeded random numbers for kernels (SplitMix64), the same on every machine."""

import numpy as np

from volery.numeric.jit import kernel
from volery.numeric.records import Record
from volery.numeric.vec_type import Vec


class Dice(Record):
    state: int


@kernel
def uniform(dice: Dice) -> float:
    """From 0 up to 1."""
    mixed = np.uint64(dice.state) + np.uint64(0x9E3779B97F4A7C15)
    dice.state = np.int64(mixed)  # type: ignore[assignment]
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def in_ball(dice: Dice) -> Vec:
    """A point of the unit ball."""
    while True:
        point = Vec(2.0 * uniform(dice) - 1.0, 2.0 * uniform(dice) - 1.0, 2.0 * uniform(dice) - 1.0)
        if point @ point <= 1.0:
            return point
