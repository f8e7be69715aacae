"""Random cubes of voxels, as PGL-QMIX uses for training and testing."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from volery.documents import Section
from volery.errors import InputError
from volery.mission.values import AnyCase
from volery.numeric.records import Array
from volery_sim.grid.world import GridWorld, Unreachable

_ATTEMPTS = 2000
_DRONES_A_DOOR = 6


class WorldKind(Section):
    size: int = Field(ge=3, le=128)
    """Voxels along each side."""
    height: int | None = Field(default=None, ge=1, le=128)
    """Voxels from floor to ceiling, if not `size`."""
    blocked: float = Field(default=0.2, ge=0, le=0.5)
    """The chance that a voxel is blocked."""
    layout: Annotated[Literal["corners", "random", "doors"], AnyCase] = "random"
    """`corners`: up to 8 drones each fly from a corner to the opposite one. `random`: any starts and goals.
    `doors`: two groups swap sides of a wall, which has a hole for every 6 drones."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size, self.size, self.height or self.size

    @property
    def room(self) -> int:
        """The most drones that it holds."""
        if self.layout == "corners":
            return 4 if self.height == 1 else 8
        return math.prod(self.shape) // (3 if self.layout == "doors" else 2)


def _places(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> Array:
    return np.column_stack(np.unravel_index(rng.choice(math.prod(shape), count, replace=False), shape))


def _draw(kind: WorldKind, drones: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    far = np.subtract(kind.shape, 1)
    if kind.layout == "corners":
        starts = far * (np.arange(drones)[:, None] >> np.arange(3) & 1)
        return rng.random(kind.shape) < kind.blocked, starts, far - starts
    if kind.layout == "random":
        starts, goals = (_places(kind.shape, drones, rng) for _ in range(2))
        return rng.random(kind.shape) < kind.blocked, starts, goals
    side = (far[0] // 2, *kind.shape[1:])
    groups = [[_places(side, count, rng) for count in (drones // 2, drones - drones // 2)] for _ in range(2)]
    for beyond in (groups[0][0], groups[1][1]):
        beyond[:, 0] = far[0] - beyond[:, 0]
    blocked = rng.random(kind.shape) < kind.blocked
    blocked[side[0]] = True
    blocked[side[0]][tuple(_places(kind.shape[1:], min(1 + drones // _DRONES_A_DOOR, kind.size), rng).T)] = False
    turn = [1, 0, 2] if rng.random() < 0.5 else [0, 1, 2]
    return blocked.transpose(turn), np.vstack(groups[0])[:, turn], np.vstack(groups[1])[:, turn]


def random_world(kind: WorldKind, drones: int, rng: np.random.Generator) -> GridWorld:
    """Draw maps until every drone has a path."""
    if drones > kind.room:
        raise InputError(f"A `{kind.layout}` world of size {kind.size} holds at most {kind.room} drones, not {drones}.")
    for _ in range(_ATTEMPTS):
        blocked, starts, goals = _draw(kind, drones, rng)
        blocked[tuple(starts.T)] = blocked[tuple(goals.T)] = False
        try:
            return GridWorld(blocked, starts, goals)
        except Unreachable:
            continue
    raise InputError(f"No world of size {kind.size} had a path for every drone. Lower `blocked`.")
