"""The map as the route layer sees it on a grid: numbered cells, and the moves left to a goal."""

from typing import NamedTuple

import numpy as np

from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.route.observation import MOVE_COUNT, MOVES, SENSING_RADIUS

UNREACHABLE = 65535
TOLL = 16  # the detour, in moves, that a drone will make rather than push another off its goal
BORDER = int(SENSING_RADIUS)  # blocked cells around the map, so that no look-up needs a range check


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
    """Dijkstra's search from the goal. With only two costs, two plain queues do the work of a heap."""
    for cell in range(len(to_go)):
        to_go[cell] = UNREACHABLE
    free, dear = queues[0], queues[1]
    to_go[goal], free[0] = 0, goal
    free_head, free_tail, dear_head, dear_tail = 0, 1, 0, 0
    while free_head < free_tail or dear_head < dear_tail:
        if dear_head == dear_tail or (free_head < free_tail and to_go[free[free_head]] <= to_go[dear[dear_head]]):
            cell, free_head = free[free_head], free_head + 1
        else:
            cell, dear_head = dear[dear_head], dear_head + 1
        for move in range(1, MOVE_COUNT):
            target = cell + grid.strides[move]
            if grid.blocked[target] or to_go[target] != UNREACHABLE:
                continue
            to_go[target] = min(to_go[cell] + 1 + TOLL * tolled[target], UNREACHABLE - 1)
            if tolled[target]:
                dear[dear_tail], dear_tail = target, dear_tail + 1
            else:
                free[free_tail], free_tail = target, free_tail + 1
