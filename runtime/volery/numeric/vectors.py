"""Vector and segment helpers for kernels."""

import math

from volery.numeric.jit import inline_kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec

TINY = 1e-12


@inline_kernel
def vec(triple: Array) -> Vec:
    return Vec(triple[0], triple[1], triple[2])


@inline_kernel
def put(triple: Array, value: Vec) -> None:
    triple[0], triple[1], triple[2] = value.x, value.y, value.z


@inline_kernel
def all_finite(values: Array) -> bool:
    total = 0.0
    for value in values:
        total += value
    return math.isfinite(total)


@inline_kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inline_kernel
def norm(value: Vec) -> float:
    return math.sqrt(value @ value)


@inline_kernel
def unit(value: Vec) -> Vec:
    """The direction of a vector. Zero has none and stays zero."""
    return value * (1.0 / max(norm(value), TINY))


@inline_kernel
def at_most(value: Vec, length: float) -> Vec:
    size = norm(value)
    return value if size <= length else value * (length / size)


@inline_kernel
def cross(first: Vec, second: Vec) -> Vec:
    return Vec(
        first.y * second.z - first.z * second.y,
        first.z * second.x - first.x * second.z,
        first.x * second.y - first.y * second.x,
    )


@inline_kernel
def square_to(heading: Vec) -> Vec:
    """A unit vector at right angles to a heading: to its right, unless it is steep or zero."""
    level = heading.x * heading.x + heading.y * heading.y
    if level > 0.1:
        return unit(Vec(heading.y, -heading.x, 0.0))
    return unit(Vec(heading.z, 0.0, -heading.x)) if heading.z != 0.0 else Vec(0.0, -1.0, 0.0)


@inline_kernel
def into_box(point: Vec, low: Vec, high: Vec) -> Vec:
    return Vec(clamp(point.x, low.x, high.x), clamp(point.y, low.y, high.y), clamp(point.z, low.z, high.z))


@inline_kernel
def nearest_on_segment(point: Vec, start: Vec, end: Vec) -> Vec:
    span = end - start
    return start + span * clamp(((point - start) @ span) * (1.0 / max(span @ span, TINY)), 0.0, 1.0)


@inline_kernel
def segment_offset(start: Vec, end: Vec, other_start: Vec, other_end: Vec) -> Vec:
    """The shortest vector from one segment to another."""
    span, other_span, offset = end - start, other_end - other_start, other_start - start
    overlap, other_square = span @ other_span, other_span @ other_span
    skew = (span @ span) * other_square - overlap * overlap
    along = clamp(((span @ offset) * other_square - (other_span @ offset) * overlap) / max(skew, TINY), 0.0, 1.0)
    theirs = nearest_on_segment(start + span * along, other_start, other_end)
    ours = nearest_on_segment(theirs, start, end)
    return nearest_on_segment(ours, other_start, other_end) - ours
