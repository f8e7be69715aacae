"""A* on a voxel grid with 6 or 26 neighbours, which can stop after any number of expansions and go on.

Diagonal steps cut no corners: every voxel of the box that a step spans is free. Search state is kept in
blocks of 8 x 8 x 8 voxels, handed out on first touch, so time and memory follow the searched region and
not the map.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, one

Cell = tuple[int, int, int]

SEARCHING, FOUND, NO_PATH = 0, 1, 2
BLOCKED, BESIDE_BLOCKED = 1, 2  # flags of a voxel
MAX_SIDE = 1 << 20

# Costs are integers, so that equal paths tie exactly.
_STRAIGHT, _SQUARE, _CUBE = (round(2**24 * length**0.5) for length in (1, 2, 3))
# A voxel's label is its cost so far, then a closed bit, then the step that reached it. Zero is unseen.
_CLOSED, _STEP_BITS, _COST_SHIFT = 32, 31, 6

_STEPS = np.array(sorted(product((-1, 0, 1), repeat=3), key=lambda step: np.abs(step).sum()))
_STEP_COST = np.array([(0, _STRAIGHT, _SQUARE, _CUBE)[axes] for axes in np.abs(_STEPS).sum(axis=1)])
# For each step, the steps that use only its own axes and signs, as bits. They are the voxels it sweeps,
# and in open space the only steps that a shortest path needs to take after it.
_WITHIN = np.array(
    [sum(1 << i for i, part in enumerate(_STEPS) if i and all((part == 0) | (part == step))) for step in _STEPS]
)


class Progress(Record):
    goal: int
    diagonals: bool
    open_count: int
    block_count: int
    status: int


class Workspace(NamedTuple):
    block_of: Array  # for each block of the map, its place in `labels` plus one
    labels: Array
    heap: Array  # rows of estimated total, estimate to go, voxel


def voxel_flags(shape: Cell, blocked: Array) -> Array:
    """The grid that `Search` reads, from rows of blocked x, y, z."""
    flags = np.zeros(shape, np.uint8)
    block_voxels(flags, blocked)
    return flags


def block_voxels(flags: Array, blocked: Array) -> None:
    _mark(flags, np.ascontiguousarray(blocked, np.int64))


@kernel
def _inside(flags: Array, x: int, y: int, z: int) -> bool:
    return 0 <= x < flags.shape[0] and 0 <= y < flags.shape[1] and 0 <= z < flags.shape[2]


@kernel
def block_voxel(flags: Array, x: int, y: int, z: int) -> None:
    for step in range(27):
        to_x, to_y, to_z = _moved(x, y, z, step)
        if _inside(flags, to_x, to_y, to_z):
            flags[to_x, to_y, to_z] |= BESIDE_BLOCKED if step else BLOCKED


@kernel
def _mark(flags: Array, blocked: Array) -> None:
    for voxel in blocked:
        block_voxel(flags, voxel[0], voxel[1], voxel[2])


@kernel
def _moved(x: int, y: int, z: int, step: int) -> Cell:
    return x + _STEPS[step, 0], y + _STEPS[step, 1], z + _STEPS[step, 2]


@kernel
def _packed(x: int, y: int, z: int) -> int:
    return (x << 40) | (y << 20) | z


@kernel
def _unpacked(voxel: int) -> Cell:
    return voxel >> 40, (voxel >> 20) & (MAX_SIDE - 1), voxel & (MAX_SIDE - 1)


@kernel
def _slot(progress: Progress, space: Workspace, x: int, y: int, z: int) -> int:
    block = space.block_of[x >> 3, y >> 3, z >> 3]
    if block == 0:
        for slot in range(progress.block_count * 512, progress.block_count * 512 + 512):
            space.labels[slot] = 0
        progress.block_count += 1
        block = space.block_of[x >> 3, y >> 3, z >> 3] = progress.block_count
    return (block - 1) * 512 + ((x & 7) << 6 | (y & 7) << 3 | z & 7)


@kernel
def _to_go(progress: Progress, x: int, y: int, z: int) -> int:
    goal_x, goal_y, goal_z = _unpacked(progress.goal)
    dx, dy, dz = abs(goal_x - x), abs(goal_y - y), abs(goal_z - z)
    if not progress.diagonals:
        return _STRAIGHT * (dx + dy + dz)
    least, most = min(dx, dy, dz), max(dx, dy, dz)
    middle = dx + dy + dz - least - most
    return _CUBE * least + _SQUARE * (middle - least) + _STRAIGHT * (most - middle)


@kernel
def _before(heap: Array, row: int, total: int, to_go: int) -> bool:
    return heap[row, 0] < total or (heap[row, 0] == total and heap[row, 1] < to_go)


@kernel
def _place(heap: Array, row: int, total: int, to_go: int, voxel: int) -> None:
    """Put an entry in the hole at `row`, or above it."""
    while row > 0 and not _before(heap, (row - 1) >> 1, total, to_go):
        parent = (row - 1) >> 1
        heap[row, 0], heap[row, 1], heap[row, 2] = heap[parent, 0], heap[parent, 1], heap[parent, 2]
        row = parent
    heap[row, 0], heap[row, 1], heap[row, 2] = total, to_go, voxel


@kernel
def _pop(progress: Progress, heap: Array) -> int:
    voxel = heap[0, 2]
    progress.open_count -= 1
    last, row = progress.open_count, 0
    while 2 * row + 1 < last:
        child = 2 * row + 1
        if child + 1 < last and _before(heap, child + 1, heap[child, 0], heap[child, 1]):
            child += 1
        heap[row, 0], heap[row, 1], heap[row, 2] = heap[child, 0], heap[child, 1], heap[child, 2]
        row = child
    _place(heap, row, heap[last, 0], heap[last, 1], heap[last, 2])
    return voxel


@kernel
def _offer(progress: Progress, space: Workspace, x: int, y: int, z: int, cost: int, step: int) -> None:
    slot = _slot(progress, space, x, y, z)
    label = space.labels[slot]
    if label == 0 or (cost < label >> _COST_SHIFT and not label & _CLOSED):
        space.labels[slot] = cost << _COST_SHIFT | step
        to_go = _to_go(progress, x, y, z)
        _place(space.heap, progress.open_count, cost + to_go, to_go, _packed(x, y, z))
        progress.open_count += 1


@kernel
def _begin(progress: Progress, space: Workspace, start: Cell, goal: Cell, diagonal: bool) -> None:
    progress.goal, progress.diagonals = _packed(*goal), diagonal
    progress.open_count = progress.block_count = 0
    progress.status = SEARCHING
    _offer(progress, space, start[0], start[1], start[2], 1, 0)


@kernel
def _free_steps(flags: Array, x: int, y: int, z: int, count: int) -> int:
    free = 0
    for step in range(1, count):
        to_x, to_y, to_z = _moved(x, y, z, step)
        if _inside(flags, to_x, to_y, to_z) and not flags[to_x, to_y, to_z] & BLOCKED:
            free |= 1 << step
    return free


@kernel
def _expand(progress: Progress, space: Workspace, flags: Array, budget: int) -> int:
    count = 27 if progress.diagonals else 7
    while budget > 0 and progress.status == SEARCHING and progress.open_count + 27 <= len(space.heap):
        if progress.open_count == 0:
            progress.status = NO_PATH
            break
        budget -= 1
        voxel = _pop(progress, space.heap)
        x, y, z = _unpacked(voxel)
        slot = _slot(progress, space, x, y, z)
        label = space.labels[slot]
        if label & _CLOSED:
            continue
        space.labels[slot] = label | _CLOSED
        if voxel == progress.goal:
            progress.status = FOUND
            break
        came_by = label & _STEP_BITS
        in_the_open = progress.diagonals and came_by > 0 and flags[x, y, z] == 0
        free = _WITHIN[came_by] if in_the_open else _free_steps(flags, x, y, z, count)
        for step in range(1, count):
            if free & _WITHIN[step] == _WITHIN[step]:
                to_x, to_y, to_z = _moved(x, y, z, step)
                if _inside(flags, to_x, to_y, to_z):
                    _offer(progress, space, to_x, to_y, to_z, (label >> _COST_SHIFT) + _STEP_COST[step], step)
    return progress.status


@kernel
def _trace(progress: Progress, space: Workspace, cells: Array) -> int:
    """Write the path backwards, as far as it fits. Return its whole length."""
    x, y, z = _unpacked(progress.goal)
    count = 0
    while True:
        if count < len(cells):
            cells[count, 0], cells[count, 1], cells[count, 2] = x, y, z
        count += 1
        step = space.labels[_slot(progress, space, x, y, z)] & _STEP_BITS
        if step == 0:
            return count
        x, y, z = x - _STEPS[step, 0], y - _STEPS[step, 1], z - _STEPS[step, 2]


class Search:
    """One search at a time, over any grid of the given shape."""

    def __init__(self, shape: Cell) -> None:
        blocks = np.zeros([(side + 7) // 8 for side in shape], np.int32)
        self._progress = one(Progress)
        self._space = Workspace(blocks, np.empty(blocks.size * 512, np.int64), np.empty((4096, 3), np.int64))

    def begin(self, flags: Array, start: Cell, goal: Cell, *, diagonal: bool = True) -> None:
        self._flags = flags
        self._space.block_of.fill(0)
        _begin(self._progress, self._space, start, goal, diagonal)
        if (flags[start] | flags[goal]) & BLOCKED:
            self._progress.status = NO_PATH

    def advance(self, expansions: int) -> int:
        """Search on for at most this many expansions, and return the status."""
        heap = self._space.heap
        if 2 * self._progress.open_count > len(heap):
            self._space = self._space._replace(heap=np.concatenate([heap, np.empty_like(heap)]))
        return _expand(self._progress, self._space, self._flags, expansions)

    def cells(self) -> Array:
        """The path that was found, as rows of x, y, z from start to goal."""
        cells = np.empty((_trace(self._progress, self._space, np.empty((0, 3), np.int64)), 3), np.int64)
        _trace(self._progress, self._space, cells)
        return cells[::-1]


class PathFinder:
    """Shortest paths on grids of one shape.

    It searches from both ends in turn and takes whichever finishes first. An end that lies in a pocket is
    cheap to search from and very costly to search towards, and a sealed end is found out at once.
    """

    def __init__(self, shape: Cell) -> None:
        self._forward, self._backward = Search(shape), Search(shape)
        self.cells: Array | None = None

    def begin(self, flags: Array, start: Cell, goal: Cell, *, diagonal: bool = True) -> None:
        self._forward.begin(flags, start, goal, diagonal=diagonal)
        self._backward.begin(flags, goal, start, diagonal=diagonal)
        self.cells = None

    def advance(self, expansions: int) -> int:
        """Search on, and return the status. Once it is FOUND, `cells` holds the path."""
        for search, order in ((self._forward, 1), (self._backward, -1)):
            status = search.advance(expansions // 2)
            if status == FOUND:
                self.cells = search.cells()[::order]
            if status != SEARCHING:
                break
        return status

    def find(self, flags: Array, start: Cell, goal: Cell, *, diagonal: bool = True) -> Array | None:
        self.begin(flags, start, goal, diagonal=diagonal)
        while self.advance(4096) == SEARCHING:
            pass
        return self.cells


def path_length(points: Array) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
