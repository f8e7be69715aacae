"""The map as the route layer sees it on a grid: numbered cells, and the moves left to a goal."""

from typing import NamedTuple

import numpy as np

from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.route.observation import MOVE_COUNT, MOVES, SENSING_RADIUS

UNREACHABLE = 65535
# The detour, in moves, that a drone will make rather than push another off its goal. It is the longer in a corridor,
# where the other has to be pushed to the far end.
NO_TOLL, ROOM_TOLL, CORRIDOR_TOLL = range(3)
TOLLS = (0, 4, 32)
BORDER = int(SENSING_RADIUS)  # blocked cells around the map, so that no look-up needs a range check
_HEAD, _TAIL = -2, -1  # a queue keeps these in its last places, which the border leaves spare


class Grid(NamedTuple):
    blocked: Array
    strides: Array  # what each move adds to a cell's number


def make_grid(blocked: Array) -> Grid:
    padded = np.ones([side + 2 * BORDER for side in blocked.shape], bool)
    padded[(slice(BORDER, -BORDER),) * 3] = blocked
    return Grid(padded.ravel(), MOVES.astype(np.int64) @ np.array(padded.strides))


@kernel
def cell_at(grid: Grid, place: Vec) -> int:
    x, y, z = int(place.x) + BORDER, int(place.y) + BORDER, int(place.z) + BORDER
    return x * grid.strides[1] + y * grid.strides[3] + z


@kernel
def cost_to_go(grid: Grid, goal: int, tolled: Array, to_go: Array, queues: Array) -> None:
    """Dijkstra's search from the goal. With so few costs, a plain queue for each does the work of a heap."""
    for cell in range(len(to_go)):
        to_go[cell] = UNREACHABLE
    for queue in queues:
        queue[_HEAD] = queue[_TAIL] = 0
    to_go[goal], cell = 0, goal
    while cell >= 0:
        for move in range(1, MOVE_COUNT):
            target = cell + grid.strides[move]
            if not grid.blocked[target] and to_go[target] == UNREACHABLE:
                to_go[target] = min(to_go[cell] + 1 + TOLLS[tolled[target]], UNREACHABLE - 1)
                queue = queues[tolled[target]]
                queue[queue[_TAIL]] = target
                queue[_TAIL] += 1
        cell = _pop_nearest(queues, to_go)


@kernel
def _pop_nearest(queues: Array, to_go: Array) -> int:
    nearest, chosen = -1, 0
    for toll in range(len(queues)):
        if queues[toll, _HEAD] < queues[toll, _TAIL]:
            cell = queues[toll, queues[toll, _HEAD]]
            if nearest < 0 or to_go[cell] < to_go[nearest]:
                nearest, chosen = cell, toll
    queues[chosen, _HEAD] += 1
    return nearest


def make_queues(grid: Grid) -> Array:
    return np.empty((len(TOLLS), len(grid.blocked)), np.int64)
