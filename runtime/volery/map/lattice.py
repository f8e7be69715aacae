"""The voxel grid that flight paths are searched on: the distance field, sampled.

Its lines are evenly spaced, with extra ones through the middle of each narrow gap. So a door is found
wherever it lies, without a grid as fine as the door over the whole site.
"""

import math
from typing import NamedTuple

import numpy as np

from volery.map.astar import BLOCKED, block_voxel
from volery.map.field import DONE, ROOT, SiteField, bounds_slack, next_shape
from volery.map.shapes import Shape, closest_approach, nearest_in_core
from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import norm, vec

EVEN_VOXELS = 1_500_000  # the spacing widens to keep within this
_MOST_GROWTH = 1.5  # extra lines make an axis at most this much longer, and _ALWAYS_ROOM_FOR lines more
_ALWAYS_ROOM_FOR = 24
_BINS_PER_CELL = 16  # gaps nearer to each other than a bin share a line


class Lattice(NamedTuple):
    east: Array
    north: Array
    up: Array
    slack: Array  # at each crossing of the lines; lower where an obstacle cuts a line between two


class _Gaps(NamedTuple):
    """For each axis and each bin along it, the narrowest gap and where its middle is."""

    widths: Array
    middles: Array
    bin_m: float


def make_lattice(site: SiteField, spacing_m: float, berth_m: float, stops: Array) -> Lattice:
    """Slack is told apart up to `berth_m`. `stops` are points that must be reachable however tight their nook."""
    low, high = site.bounds
    while np.ceil((high - low) / spacing_m).prod() > EVEN_VOXELS:
        spacing_m *= 1.1
    counts = np.ceil((high - low) / spacing_m).astype(int)
    counts[counts == 2] = 3  # thin bounds need a line along their middle
    bins = (3, counts.max() * _BINS_PER_CELL + 1)
    gaps = _Gaps(np.full(bins, np.inf), np.zeros(bins), spacing_m / _BINS_PER_CELL)
    _find_gaps(site, gaps, 2.0 * (spacing_m + berth_m), stops)
    lines = []
    for axis, count in enumerate(counts):
        even = low[axis] + (np.arange(count) + 0.5) * (high[axis] - low[axis]) / count
        # The widest gaps are the likeliest to be flown, so they keep their lines when there are too many.
        widest = np.argsort(-gaps.widths[axis], kind="stable")[np.isinf(gaps.widths[axis]).sum() :]
        room = int(count * (_MOST_GROWTH - 1)) + _ALWAYS_ROOM_FOR
        lines.append(np.unique(np.concatenate([even, gaps.middles[axis, widest[:room]]])))
    lattice = Lattice(*lines, np.full([len(line) for line in lines], berth_m, np.float32))  # type: ignore[call-arg]
    _sample_bounds(site, lattice)
    sample_shapes(site, lattice, np.arange(len(site.shapes)), berth_m)
    return lattice


def sample_shapes(site: SiteField, lattice: Lattice, shapes: Array, berth_m: float) -> Array:
    """Lower the slack around some shapes. Returns the first and last voxels of the window of each."""
    boxes = site.boxes[len(site.boxes) // 2 + shapes]
    first = [np.searchsorted(line, boxes[:, 0, axis] - berth_m) - 1 for axis, line in enumerate(lattice[:3])]
    last = [np.searchsorted(line, boxes[:, 1, axis] + berth_m) + 1 for axis, line in enumerate(lattice[:3])]
    windows = np.clip(np.column_stack(first + last), 0, np.tile(lattice.slack.shape, 2))
    _sample(site, lattice, shapes, windows, berth_m)
    return windows


@kernel
def _note_gap(site: SiteField, gaps: _Gaps, middle: Vec, across: Vec, width: float) -> None:
    if bounds_slack(site, middle) < 0.0:
        return
    for axis, (place, share) in enumerate(((middle.x, across.x), (middle.y, across.y), (middle.z, across.z))):
        index = int((place - site.bounds[0, axis]) / gaps.bin_m)
        if abs(share) > 0.1 and width < gaps.widths[axis, index]:
            gaps.widths[axis, index], gaps.middles[axis, index] = width, place


@kernel
def _gap_between(site: SiteField, gaps: _Gaps, shape: Shape, other: Shape, widest: float) -> None:
    theirs = (vec(other.low) + vec(other.high)) * 0.5
    ours = theirs
    for _ in range(6):  # projecting back and forth converges on the nearest points of two convex sets
        ours = nearest_in_core(shape, theirs)
        theirs = nearest_in_core(other, ours)
    distance = norm(theirs - ours)
    width = distance - shape.reach - other.reach
    if 0.0 < width < widest:
        across = (theirs - ours) * (1.0 / distance)
        _note_gap(site, gaps, ours + across * (shape.reach + 0.5 * width), across, width)


@kernel
def _gaps_to_bounds(site: SiteField, gaps: _Gaps, box: Array, widest: float) -> None:
    for axis in range(3):
        low, high = site.bounds[0, axis], site.bounds[1, axis]
        for start, end in ((low, box[0, axis]), (box[1, axis], high)):
            if 0.0 < end - start < min(widest, high - low):
                index = int((0.5 * (start + end) - low) / gaps.bin_m)
                if end - start < gaps.widths[axis, index]:
                    gaps.widths[axis, index], gaps.middles[axis, index] = end - start, 0.5 * (start + end)


@kernel
def _find_gaps(site: SiteField, gaps: _Gaps, widest: float, stops: Array) -> None:
    for index in range(len(site.shapes)):
        box = site.boxes[len(site.boxes) // 2 + index]
        _gaps_to_bounds(site, gaps, box, widest)
        centre, half = (vec(box[0]) + vec(box[1])) * 0.5, (vec(box[1]) - vec(box[0])) * 0.5
        cursor = ROOT
        while cursor != DONE:
            other, cursor = next_shape(site.boxes, cursor, centre, centre, max(half.x, half.y, half.z) + widest)
            if other > index:
                _gap_between(site, gaps, site.shapes[index], site.shapes[other], widest)
    for stop in stops:
        if next_shape(site.boxes, ROOT, vec(stop), vec(stop), 0.25 * widest)[0] >= 0:
            _note_gap(site, gaps, vec(stop), Vec(1.0, 1.0, 1.0), 0.5 * widest)


@kernel
def node_at(lattice: Lattice, x: int, y: int, z: int) -> Vec:
    return Vec(lattice.east[x], lattice.north[y], lattice.up[z])


@kernel
def _sample_node(lattice: Lattice, shape: Shape, x: int, y: int, z: int, berth: float) -> None:
    node = node_at(lattice, x, y, z)
    here = norm(nearest_in_core(shape, node) - node) - shape.reach
    lattice.slack[x, y, z] = min(lattice.slack[x, y, z], here)
    sides = lattice.slack.shape
    for to_x, to_y, to_z in ((x + 1, y, z), (x, y + 1, z), (x, y, z + 1)):
        if here < 0.0 or to_x == sides[0] or to_y == sides[1] or to_z == sides[2]:
            continue
        onward = node_at(lattice, to_x, to_y, to_z)
        length = norm(onward - node)
        if here - length < berth and length > 1.1 * shape.reach:  # a thin shape may lie between the two nodes
            point, core = closest_approach(shape, node, onward)
            nearer = (x, y, z) if norm(point - node) <= norm(point - onward) else (to_x, to_y, to_z)
            lattice.slack[nearer] = min(lattice.slack[nearer], norm(point - core) - shape.reach)


@kernel
def _sample(site: SiteField, lattice: Lattice, shapes: Array, windows: Array, berth: float) -> None:
    for place, window in enumerate(windows):
        for x in range(window[0], window[3]):
            for y in range(window[1], window[4]):
                for z in range(window[2], window[5]):
                    if lattice.slack[x, y, z] >= 0.0:
                        _sample_node(lattice, site.shapes[shapes[place]], x, y, z, berth)


@kernel
def _sample_bounds(site: SiteField, lattice: Lattice) -> None:
    for x in range(len(lattice.east)):
        for y in range(len(lattice.north)):
            for z in range(len(lattice.up)):
                lattice.slack[x, y, z] = min(lattice.slack[x, y, z], bounds_slack(site, node_at(lattice, x, y, z)))


@kernel
def block_below(lattice: Lattice, windows: Array, berth: float, flags: Array) -> None:
    """Block, in an A* grid, the voxels of these windows that have less slack than the berth."""
    for window in windows:
        for x in range(window[0], window[3]):
            for y in range(window[1], window[4]):
                for z in range(window[2], window[5]):
                    if lattice.slack[x, y, z] < berth and not flags[x, y, z] & BLOCKED:
                        block_voxel(flags, x, y, z)


def nodes_near(lattice: Lattice, point: Array, radius_m: float = 0.0) -> tuple[Array, Array]:
    """The voxels within two lines of a cube around a point, and their places, nearest first."""
    spans = [
        np.arange(
            max(np.searchsorted(line, at - radius_m) - 2, 0), min(np.searchsorted(line, at + radius_m) + 2, len(line))
        )
        for line, at in zip(lattice[:3], point, strict=True)
    ]
    cells = np.stack(np.meshgrid(*spans, indexing="ij"), axis=-1).reshape(math.prod(map(len, spans)), 3)
    places = places_of(lattice, cells)
    order = np.linalg.norm(places - point, axis=1).argsort(kind="stable")
    return cells[order], places[order]


def places_of(lattice: Lattice, cells: Array) -> Array:
    return np.column_stack([line[cells[:, axis]] for axis, line in enumerate(lattice[:3])])
