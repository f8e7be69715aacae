"""The barrier's constraints: one plane between this drone's stopping segment and each thing near it."""

from typing import Annotated, NamedTuple

from volery.limits import Limits, map_margin_m, peer_margin_m
from volery.map.field import DONE, ROOT, SiteField, next_shape
from volery.map.shapes import Shape, closest_approach
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, norm, put, unit, vec
from volery.route.observation import MOVES
from volery.stages.reach import dividing_plane, reach_along
from volery.stages.state import Body, Peer

BOUND, SHAPE, PEER, PARTING = range(4)
_PARTING_SHARE = 0.05  # of the range: the two drones' planes differ, since their last states do
MAX_PLANES = 256


class Hull(NamedTuple):
    """The stopping segment. The drone's whole braking path lies in this thin triangle."""

    position: Vec
    lead: Vec
    stop: Vec


class Plane(Record):
    """normal . point <= limit_m, for every point of the hull"""

    normal: Triple
    limit_m: float
    gap_m: float  # from the hull to the plane now: the barrier function. Negative inside the margin
    margin_m: float
    kind: int
    source: int  # the peer, shape or face of the bounds


class Planes(Record):
    count: int
    complete: bool  # False if something near has no plane, and then only braking is safe
    orphan: Peer  # this drone, as it would fly on if its process died now
    items: Annotated[Table[Plane], Plane, MAX_PLANES]


@kernel
def hull_of(body: Body) -> Hull:
    return Hull(vec(body.position), vec(body.lead), vec(body.stop))


@kernel
def extent_along(hull: Hull, normal: Vec) -> float:
    return max(normal @ hull.position, normal @ hull.lead, normal @ hull.stop)


@kernel
def begin_planes(planes: Planes, limits: Limits, body: Body) -> float:
    """Returns the most by which the last setpoint of a dead process could carry the drone past its hull."""
    planes.count, planes.complete, orphan = 0, True, planes.orphan
    if not limits.run_on_s:
        return 0.0
    put(orphan.position, vec(body.position))
    put(orphan.velocity, vec(body.velocity))
    put(orphan.lead_velocity, vec(body.lead_velocity))
    orphan.most_free_s = limits.run_on_s + limits.cycle_s
    return 2.5 * orphan.most_free_s * (norm(vec(body.lead_velocity)) + limits.thrust * orphan.most_free_s)


@kernel
def _add(
    planes: Planes,
    limits: Limits,
    hull: Hull,
    normal: Vec,
    limit_m: float,
    margin_m: float,
    horizon_m: float,
    kind: int,
    source: int,
) -> None:
    if limits.run_on_s:
        margin_m += max(reach_along(limits, planes.orphan, normal) - extent_along(hull, normal), 0.0)
    gap_m = limit_m - margin_m - extent_along(hull, normal)
    if gap_m > horizon_m + margin_m:
        return
    if planes.count == MAX_PLANES:
        planes.complete = False
        return
    plane = planes.items[planes.count]
    put(plane.normal, normal)
    plane.limit_m, plane.gap_m, plane.margin_m = limit_m - margin_m, gap_m, margin_m
    plane.kind, plane.source = kind, source
    planes.count += 1


@kernel
def _is_behind(plane: Plane, shape: Shape) -> bool:
    """Whether a plane already keeps the hull from this shape, as it does for most voxels of a wall."""
    least = -shape.reach
    for axis in range(3):
        least += min(plane.normal[axis] * shape.low[axis], plane.normal[axis] * shape.high[axis])
    return least >= plane.limit_m + plane.margin_m


@kernel
def add_site_planes(
    planes: Planes, limits: Limits, site: SiteField, body: Body, horizon_m: float, fences: bool
) -> None:
    hull, margin_m = hull_of(body), map_margin_m(limits, body.sigma_m)
    for face in range(1, len(MOVES)):
        normal = vec(MOVES[face])
        _add(planes, limits, hull, normal, normal @ vec(site.bounds[face % 2]), margin_m, horizon_m, BOUND, face)
    pad_m = horizon_m + 2.0 * margin_m + limits.lag_s * norm(vec(body.velocity) - vec(body.lead_velocity))
    cursor = ROOT
    while cursor != DONE:
        index, cursor = next_shape(site.boxes, cursor, hull.position, hull.stop, pad_m)
        if index < 0 or (site.shapes[index].is_fence and not fences):
            continue
        shape, covered = site.shapes[index], False
        for other in range(planes.count):
            covered |= _is_behind(planes.items[other], shape)
        if covered:
            continue
        point, core = closest_approach(shape, hull.position, hull.stop)
        if norm(core - point) < TINY:
            planes.complete = False
            continue
        normal = (core - point) * (1.0 / norm(core - point))
        _add(planes, limits, hull, normal, normal @ core - shape.reach, margin_m, horizon_m, SHAPE, index)


@kernel
def _is_far(limits: Limits, peer: Peer, hull: Hull, within_m: float) -> bool:
    """A quick test, with a ball around each stopping segment."""
    speed = max(norm(vec(peer.lead_velocity)), norm(vec(peer.velocity))) + limits.thrust * peer.most_free_s
    theirs_m = speed * (peer.most_free_s + limits.lag_s + limits.cycle_s + speed / (2.0 * limits.braking))
    ours_m = norm(hull.lead - hull.position) + norm(hull.stop - hull.lead)
    apart_m = norm(vec(peer.position) - hull.position) - ours_m - theirs_m - peer.restart_m
    return apart_m > limits.vertical_separation_m + within_m


@kernel
def add_peer_planes(
    planes: Planes, limits: Limits, peers: Table[Peer], tracked: Array, body: Body, horizon_m: float
) -> None:
    hull = hull_of(body)
    for index in tracked:
        peer = peers[index]
        margin_m = peer_margin_m(limits, body.sigma_m, peer.sigma_m)
        if peer.parted:
            normal = unit(vec(peer.position) - vec(peer.seen_from))
            middle = (vec(peer.position) + vec(peer.seen_from)) * 0.5
            limit_m = normal @ middle - 0.5 * limits.vertical_separation_m - _PARTING_SHARE * limits.range_m
            _add(planes, limits, hull, normal, limit_m, margin_m, horizon_m, PARTING, index)
        elif not _is_far(limits, peer, hull, horizon_m + 2.0 * margin_m):
            normal, limit_m = dividing_plane(limits, peer, hull.position, hull.stop)
            _add(planes, limits, hull, normal, limit_m, margin_m, horizon_m, PEER, index)
