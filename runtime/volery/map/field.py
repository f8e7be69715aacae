"""The site's distance field: exact distances to convex shapes, found through a tree of boxes.

Distances are given as *slack*: how much nearer a drone's centre may come. It is negative in a breach.
"""

from typing import NamedTuple

import numpy as np

from volery.map.shapes import Shape, closest_approach
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table, column
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, norm, vec

ROOT, DONE = 1, 0  # cursors of `next_shape`


class SiteField(NamedTuple):
    shapes: Table[Shape]
    boxes: Array  # a complete binary tree: node n has children 2n and 2n + 1, and leaves follow `shapes`
    bounds: Array  # rows of low and high


def refit_all(boxes: Array) -> None:
    """Work out every branch's box from the leaves."""
    width = len(boxes) // 2
    while width > 1:
        pairs, width = boxes[width : 2 * width].reshape(-1, 2, 2, 3), width // 2
        boxes[width : 2 * width] = np.stack([pairs[:, :, 0].min(axis=1), pairs[:, :, 1].max(axis=1)], axis=1)


def make_field(shapes: Table[Shape], bounds: Array) -> SiteField:
    """Build the tree by halving every node along its longest side, one level at a time."""
    count = len(shapes)
    leaves = 1 << max(count - 1, 0).bit_length()
    reach = column(shapes, "reach")[:, None]
    boxes = np.full((2 * leaves, 2, 3), [[np.inf], [-np.inf]])
    corners = np.stack([column(shapes, "low") - reach, column(shapes, "high") + reach], axis=1)
    order = np.arange(leaves)
    if count:
        centres = corners.mean(axis=1)[np.minimum(order, count - 1)]
        for level in range(leaves.bit_length() - 1):
            groups = order.reshape(1 << level, -1)
            side = np.ptp(centres[groups], axis=1).argmax(axis=1)[:, None]
            keys = np.where(groups < count, centres[groups, side], np.inf)  # padding stays at the end
            order = np.take_along_axis(groups, keys.argsort(axis=1, kind="stable"), axis=1).ravel()
    boxes[leaves : leaves + count] = corners[order[:count]]
    refit_all(boxes)
    return SiteField(shapes[order[:count]], boxes, bounds)


@kernel
def _clipped(enter: float, leave: float, low: float, high: float, span: float) -> tuple[float, float]:
    """Narrow a stretch of a segment to where it lies between two planes, given from the segment's start."""
    if abs(span) < TINY:
        return (enter, leave) if low <= 0.0 <= high else (1.0, 0.0)
    if span > 0.0:
        return max(enter, low / span), min(leave, high / span)
    return max(enter, high / span), min(leave, low / span)


@kernel
def next_shape(boxes: Array, cursor: int, start: Vec, end: Vec, pad: float) -> tuple[int, int]:
    """The next shape whose slack to a segment may be below `pad`, or -1, and the cursor to go on from."""
    leaves, span, padding = len(boxes) // 2, end - start, Vec(pad, pad, pad)
    while cursor != DONE:
        low, high = vec(boxes[cursor, 0]) - padding - start, vec(boxes[cursor, 1]) + padding - start
        filled = boxes[cursor, 0, 0] <= boxes[cursor, 1, 0]  # the tree is padded with empty boxes
        enter, leave = _clipped(0.0, 1.0 if filled else -1.0, low.x, high.x, span.x)
        enter, leave = _clipped(enter, leave, low.y, high.y, span.y)
        enter, leave = _clipped(enter, leave, low.z, high.z, span.z)
        if enter <= leave and cursor < leaves:
            cursor *= 2
            continue
        node = cursor
        while cursor & 1:
            cursor >>= 1
        cursor += cursor != DONE
        if enter <= leave:
            return node - leaves, cursor
    return -1, DONE


@kernel
def nearest_shape(site: SiteField, start: Vec, end: Vec, limit: float) -> tuple[int, float, Vec]:
    """The shape with the least slack to a segment, that slack, and the offset from its core to the segment.

    Shapes with more slack than `limit` are not looked for: the answer is then -1 and `limit`.
    """
    nearest, least, away, cursor = -1, limit, Vec(0.0, 0.0, 0.0), ROOT
    while cursor != DONE:
        index, cursor = next_shape(site.boxes, cursor, start, end, max(least, 0.0))
        if index >= 0:
            point, core = closest_approach(site.shapes[index], start, end)
            room = norm(point - core) - site.shapes[index].reach
            if room < least:
                nearest, least, away = index, room, point - core
    return nearest, least, away


@kernel
def slack(site: SiteField, start: Vec, end: Vec, limit: float) -> float:
    """The least slack from a segment to any shape, up to `limit`."""
    return nearest_shape(site, start, end, limit)[1]


@kernel
def has_slack(site: SiteField, start: Vec, end: Vec, needed: float) -> bool:
    """Whether a segment has this much slack. It stops at the first shape that says no."""
    cursor = ROOT
    while cursor != DONE:
        index, cursor = next_shape(site.boxes, cursor, start, end, max(needed, 0.0))
        if index >= 0:
            point, core = closest_approach(site.shapes[index], start, end)
            if norm(point - core) - site.shapes[index].reach < needed:
                return False
    return True


@kernel
def bounds_slack(site: SiteField, point: Vec) -> float:
    below, above = point - vec(site.bounds[0]), vec(site.bounds[1]) - point
    return min(below.x, below.y, below.z, above.x, above.y, above.z)
