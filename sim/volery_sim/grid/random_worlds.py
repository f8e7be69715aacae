"""Random cubes of voxels, as PGL-QMIX uses for training and testing."""

from typing import Literal

import numpy as np
from pydantic import Field

from volery.documents import Section
from volery.errors import InputError
from volery_sim.grid.world import GridWorld, Unreachable

_ATTEMPTS = 2000


class WorldKind(Section):
    size: int = Field(ge=3, le=128)
    """Voxels along each side."""
    blocked: float = Field(default=0.2, ge=0, le=0.5)
    """The chance that a voxel is blocked."""
    layout: Literal["corners", "random"] = "random"
    """`corners`: up to 8 drones each fly from a corner to the opposite one. `random`: any starts and goals."""


def random_world(kind: WorldKind, drones: int, rng: np.random.Generator) -> GridWorld:
    """Draw maps until every drone has a path."""
    shape = (kind.size,) * 3
    room = 8 if kind.layout == "corners" else kind.size**3 // 2
    if drones > room:
        raise InputError(f"A `{kind.layout}` world of size {kind.size} holds at most {room} drones, not {drones}.")
    for _ in range(_ATTEMPTS):
        if kind.layout == "corners":
            starts = (kind.size - 1) * (np.arange(drones)[:, None] >> np.arange(3) & 1)
            goals = kind.size - 1 - starts
        else:
            picks = [rng.choice(kind.size**3, drones, replace=False) for _ in range(2)]
            starts, goals = (np.column_stack(np.unravel_index(pick, shape)) for pick in picks)
        blocked = rng.random(shape) < kind.blocked
        blocked[tuple(starts.T)] = blocked[tuple(goals.T)] = False
        try:
            return GridWorld(blocked, starts, goals)
        except Unreachable:
            continue
    raise InputError(f"No world of size {kind.size} had a path for every drone. Lower `blocked`.")
