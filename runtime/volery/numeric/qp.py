"""The barrier's quadratic program: the nearest point in a ball and a set of half-spaces.

With three variables it is solved exactly, one row at a time (Seidel's method): when a row cuts off the
best point so far, the new best lies on that row's plane, which is the same problem one dimension down.
A call from a kernel to a library would cost more than the solution. The tests compare it with DAQP.
"""

import math

from volery.numeric.jit import kernel
from volery.numeric.records import Record, Table, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, clamp, cross, norm, vec

INFEASIBLE, UNCONSTRAINED = -2, -1
_PARALLEL = 1e-9


class Row(Record):
    """normal . x <= limit"""

    normal: Triple  # of length 1
    limit: float


@kernel
def _violated(row: Row, point: Vec, radius: float) -> bool:
    return vec(row.normal) @ point > row.limit + _PARALLEL * radius


@kernel
def _on_line(rows: Table[Row], first: int, second: int, radius: float, wanted: Vec) -> tuple[bool, Vec]:
    """The best point where two rows' planes meet, subject to the rows before `second`."""
    normal, other = vec(rows[first].normal), vec(rows[second].normal)
    along = cross(normal, other)
    sine = norm(along)
    if sine < _PARALLEL:
        return False, wanted
    along = along * (1.0 / sine)
    shift = (rows[second].limit - rows[first].limit * (normal @ other)) / sine
    origin = normal * rows[first].limit + cross(along, normal) * shift
    if origin @ origin > radius * radius:
        return False, wanted
    high = math.sqrt(radius * radius - origin @ origin)
    low = -high
    for index in range(second):
        slope, room = vec(rows[index].normal) @ along, rows[index].limit - vec(rows[index].normal) @ origin
        if slope > _PARALLEL:
            high = min(high, room / slope)
        elif slope < -_PARALLEL:
            low = max(low, room / slope)
        elif room < -_PARALLEL * radius:
            return False, wanted
    return low <= high + _PARALLEL * radius, origin + along * clamp((wanted - origin) @ along, low, high)


@kernel
def _on_plane(rows: Table[Row], first: int, radius: float, wanted: Vec) -> tuple[bool, Vec]:
    """The best point on one row's plane, subject to the rows before it."""
    normal, limit = vec(rows[first].normal), rows[first].limit
    if abs(limit) > radius:
        return False, wanted
    best = normal * limit + at_most(wanted - normal * (normal @ wanted), math.sqrt(radius**2 - limit**2))
    for second in range(first):
        if _violated(rows[second], best, radius):
            found, best = _on_line(rows, first, second, radius, wanted)
            if not found:
                return False, wanted
    return True, best


@kernel
def nearest_feasible(rows: Table[Row], count: int, radius: float, wanted: Vec) -> tuple[int, Vec]:
    """The last row that moved the point (or UNCONSTRAINED, or INFEASIBLE), and the point."""
    best, binding = at_most(wanted, radius), UNCONSTRAINED
    for index in range(count):
        if _violated(rows[index], best, radius):
            found, best = _on_plane(rows, index, radius, wanted)
            if not found:
                return INFEASIBLE, best
            binding = index
    return binding, best
