"""Convex shapes. Every obstacle and fence is made of them, so distances to the map are exact."""

import math
from typing import Annotated

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, cross, into_box, nearest_on_segment, vec

BOX, CYLINDER, PRISM = 0, 1, 2  # a sphere is a box of no size, with a reach


class Shape(Record):
    kind: int
    low: Triple  # the box around the core
    high: Triple
    corners: Annotated[Array, "f8", 3, 3]  # of an upright prism, anticlockwise, at height 0
    reach: float  # how far from the core a drone's centre must stay
    is_fence: bool
    source: int  # its place in the mission's obstacles or fences


@kernel
def _nearest_in_triangle(corners: Array, point: Vec) -> Vec:
    best, best_square = point, math.inf
    for side in range(3):
        start, end = vec(corners[side]), vec(corners[(side + 1) % 3])
        if cross(end - start, point - start).z < 0.0:
            foot = nearest_on_segment(point, start, end)
            if (foot - point) @ (foot - point) < best_square:
                best, best_square = foot, (foot - point) @ (foot - point)
    return best


@kernel
def nearest_in_core(shape: Shape, point: Vec) -> Vec:
    low, high = vec(shape.low), vec(shape.high)
    if shape.kind == BOX:
        return into_box(point, low, high)
    height = clamp(point.z, low.z, high.z)
    if shape.kind == PRISM:
        flat = _nearest_in_triangle(shape.corners, Vec(point.x, point.y, 0.0))
        return Vec(flat.x, flat.y, height)
    axis, radius = (low + high) * 0.5, (high.x - low.x) * 0.5
    east, north = point.x - axis.x, point.y - axis.y
    inward = radius / max(math.sqrt(east * east + north * north), radius)
    return Vec(axis.x + east * inward, axis.y + north * inward, height)


@kernel
def closest_approach(shape: Shape, start: Vec, end: Vec) -> tuple[Vec, Vec]:
    """The nearest points of a segment and of a shape's core.

    The distance is convex along the segment, so the root of its slope is found by false position.
    """
    span = end - start
    core = nearest_in_core(shape, start)
    low, low_slope = 0.0, (start - core) @ span
    if low_slope >= 0.0:
        return start, core
    point, core = end, nearest_in_core(shape, end)
    high, high_slope = 1.0, (end - core) @ span
    if high_slope <= 0.0:
        return end, core
    for attempt in range(60):
        share = low_slope / (low_slope - high_slope) if attempt % 3 < 2 else 0.5
        along = low + (high - low) * share
        point = start + span * along
        core = nearest_in_core(shape, point)
        slope = (point - core) @ span
        if slope * slope <= TINY * ((point - core) @ (point - core)) * (span @ span):
            break
        if slope < 0.0:
            low, low_slope = along, slope
        else:
            high, high_slope = along, slope
    return point, core
