"""A rolling map of what the range sensor has seen, as one more branch of the site's tree of boxes.

Space is cut into cells that wrap round, so the map follows the drone at no cost. A cell's leaf is the tight box
of the points seen in it, so the barrier, the game and the planner read it like any other obstacle, at once.
"""

import math
from typing import NamedTuple

import numpy as np

from volery.map.field import SiteField, refit_all
from volery.map.shapes import Shape
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, column, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import into_box, norm, put, vec

SENSED = -1  # the `source` of a shape that was seen
_SIDE_BITS = 6
_SIDE, _LAYERS = 1 << _SIDE_BITS, 1 << (_SIDE_BITS - 1)
CELLS = _SIDE * _SIDE * _LAYERS
_WINDOW_RANGES = 2.5
_SCANS_TO_CLEAR = 6  # in a row, with a beam through a box and none ending in its cell
_SEEN_FOR_S = 10.0
_GROWTH_TO_TELL = 0.25

# A cell's leaf, with the bits of its three coordinates interleaved so that near cells share branches.
_SPREAD = np.array([sum((value >> bit & 1) << 3 * bit for bit in range(_SIDE_BITS)) for value in range(_SIDE)])


class Cell(Record):
    key: int  # which cell of space it now stands for
    filled: bool
    queued: bool
    growth_m: float  # since the planner was last told
    misses: int
    hit_s: float
    missed_s: float


class LocalMap(NamedTuple):
    cell_m: float
    clearance_m: float
    first_leaf: int
    cells: Table[Cell]
    seen: Array  # for cells twice as large: the key, and the time in ms, of the last beam through each
    changed: Array  # a count, then the leaves that the planner has yet to learn of


def with_local_map(site: SiteField, range_m: float, clearance_m: float) -> tuple[SiteField, LocalMap]:
    """A copy of the site whose root has the known map on its left, and room for the local one on its right."""
    half, known = max(len(site.boxes) // 2, CELLS), len(site.boxes) // 2
    shapes, boxes = many(Shape, 2 * half), np.full((4 * half, 2, 3), [[np.inf], [-np.inf]], np.float64)
    np.asarray(shapes)[: len(site.shapes)] = site.shapes
    boxes[2 * half : 2 * half + known] = site.boxes[known:]
    refit_all(boxes)
    cell_m = _WINDOW_RANGES * range_m / _SIDE
    seen, changed = np.full((CELLS // 8, 2), -(2**62), np.int64), np.zeros(CELLS + 1, np.int64)
    return SiteField(shapes, boxes, site.bounds), LocalMap(cell_m, clearance_m, half, many(Cell, CELLS), seen, changed)


@kernel
def _locate(point: Vec, cell_m: float, shrink: int) -> tuple[int, int]:
    """The slot and key of the cell that holds a point, on a grid with `shrink` fewer bits a side."""
    x = math.floor(point.x / cell_m) >> shrink
    y = math.floor(point.y / cell_m) >> shrink
    z = math.floor(point.z / cell_m) >> shrink
    side = (_SIDE >> shrink) - 1
    slot = _SPREAD[x & side] | _SPREAD[y & side] << 1 | _SPREAD[z & side >> 1] << 2
    return slot, (x & 0x1FFFFF) << 42 | (y & 0x1FFFFF) << 21 | z & 0x1FFFFF


@kernel
def _refit(boxes: Array, node: int) -> None:
    while node > 1:
        node >>= 1
        for axis in range(3):
            boxes[node, 0, axis] = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
            boxes[node, 1, axis] = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])


@kernel
def _set_leaf(site: SiteField, leaf: int, low: Vec, high: Vec, reach: float) -> None:
    shape, node, pad = site.shapes[leaf], len(site.boxes) // 2 + leaf, Vec(reach, reach, reach)
    put(shape.low, low)
    put(shape.high, high)
    shape.reach, shape.source = reach, SENSED
    put(site.boxes[node, 0], low - pad)
    put(site.boxes[node, 1], high + pad)
    _refit(site.boxes, node)


@kernel
def add_point(site: SiteField, local: LocalMap, point: Vec, time_s: float) -> None:
    slot, key = _locate(point, local.cell_m, 0)
    cell, leaf = local.cells[slot], local.first_leaf + slot
    low, high, growth_m = point, point, math.inf
    cell.hit_s, cell.misses = time_s, 0
    if cell.filled and cell.key == key:
        low, high = vec(site.shapes[leaf].low), vec(site.shapes[leaf].high)
        growth_m = norm(into_box(point, low, high) - point)
        if growth_m == 0.0:
            return
        low = Vec(min(low.x, point.x), min(low.y, point.y), min(low.z, point.z))
        high = Vec(max(high.x, point.x), max(high.y, point.y), max(high.z, point.z))
    cell.filled, cell.key = True, key
    _set_leaf(site, leaf, low, high, local.clearance_m)
    cell.growth_m += growth_m
    if cell.growth_m > _GROWTH_TO_TELL * local.cell_m and not cell.queued:
        local.changed[0] += 1
        cell.growth_m, cell.queued, local.changed[local.changed[0]] = 0.0, True, slot


@kernel
def _note_miss(site: SiteField, local: LocalMap, slot: int, point: Vec, direction: Vec, time_s: float) -> None:
    """What has moved away is cleared, but only by beams through the very middle of its box."""
    cell, shape = local.cells[slot], site.shapes[local.first_leaf + slot]
    offset = (vec(shape.low) + vec(shape.high)) * 0.5 - point
    through = norm(offset - direction * (offset @ direction)) < 0.1 * local.cell_m
    if through and cell.hit_s < time_s - 1.0 and cell.missed_s != time_s:
        cell.missed_s, cell.misses = time_s, cell.misses + 1
        if cell.misses >= _SCANS_TO_CLEAR:
            cell.filled, nowhere = False, Vec(math.inf, math.inf, math.inf)
            _set_leaf(site, local.first_leaf + slot, nowhere, -nowhere, 0.0)


@kernel
def add_beam(site: SiteField, local: LocalMap, origin: Vec, direction: Vec, length_m: float, time_s: float) -> None:
    """Mark the space along a beam as seen."""
    for step in range(int(length_m / local.cell_m) + 1):
        point = origin + direction * (step * local.cell_m)
        slot, key = _locate(point, local.cell_m, 1)
        local.seen[slot, 0], local.seen[slot, 1] = key, int(1e3 * time_s)
        slot, key = _locate(point, local.cell_m, 0)
        if local.cells[slot].filled and local.cells[slot].key == key and (step + 2) * local.cell_m < length_m:
            _note_miss(site, local, slot, point, direction, time_s)


@kernel
def sight_m(local: LocalMap, origin: Vec, direction: Vec, time_s: float) -> float:
    """How far along a line the space has lately been seen."""
    for step in range(_SIDE):
        slot, key = _locate(origin + direction * (step * local.cell_m), local.cell_m, 1)
        if local.seen[slot, 0] != key or time_s - 1e-3 * local.seen[slot, 1] > _SEEN_FOR_S:
            return max(step - 1, 0) * local.cell_m
    return _SIDE * local.cell_m


def queue_all(local: LocalMap) -> None:
    """Have the planner told of everything again."""
    filled = np.flatnonzero(column(local.cells, "filled"))
    local.changed[: len(filled) + 1], column(local.cells, "queued")[filled] = [len(filled), *filled], True


def take_changed(local: LocalMap, most: int) -> Array:
    """Some of the shapes that the planner has yet to learn of."""
    waiting = int(local.changed[0])
    local.changed[0] = max(waiting - most, 0)
    slots = local.changed[local.changed[0] + 1 : waiting + 1]
    column(local.cells, "queued")[slots] = False
    return local.first_leaf + slots[column(local.cells, "filled")[slots]]
