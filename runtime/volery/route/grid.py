"""The map as the route layer sees it on a grid: numbered cells, and the moves left to a goal."""

from typing import NamedTuple

import numpy as np

from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.route.observation import MOVE_COUNT, MOVES, SENSING_RADIUS

UNREACHABLE = 65535
_BORDER = int(SENSING_RADIUS)  # blocked cells around the map, so that no look-up needs a range check


class Grid(NamedTuple):
    blocked: Array
    strides: Array  # what each move adds to a cell's number


def make_grid(blocked: Array) -> Grid:
    padded = np.ones([side + 2 * _BORDER for side in blocked.shape], bool)
    padded[(slice(_BORDER, -_BORDER),) * 3] = blocked
    return Grid(padded.ravel(), MOVES.astype(np.int64) @ np.array(padded.strides))


@kernel
def cell_at(grid: Grid, place: Vec) -> int:
    x, y, z = int(place.x) + _BORDER, int(place.y) + _BORDER, int(place.z) + _BORDER
    return x * grid.strides[1] + y * grid.strides[3] + z


@kernel
def cost_to_go(grid: Grid, goal: int, to_go: Array, queue: Array) -> None:
    """Breadth-first search from the goal. `to_go` comes filled with UNREACHABLE."""
    to_go[goal], queue[0] = 0, goal
    head, tail = 0, 1
    while head < tail:
        cell = queue[head]
        head += 1
        for move in range(1, MOVE_COUNT):
            target = cell + grid.strides[move]
            if not grid.blocked[target] and to_go[target] == UNREACHABLE:
                to_go[target], queue[tail] = min(to_go[cell] + 1, UNREACHABLE - 1), target
                tail += 1
