"""The exact check behind the guarantee: may the stopping segment go where this control takes it?

The barrier's solver works on linearised rows and only proposes. Nothing but braking is flown unchecked.
"""

from volery.limits import Limits, stopping_offset
from volery.numeric.jit import kernel
from volery.numeric.motion import lagged
from volery.numeric.records import Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import nearest_on_segment, norm, unit, vec
from volery.stages.planes import PEER, Hull, Planes, extent_along, hull_of
from volery.stages.reach import dividing_plane, reach_along, squashed
from volery.stages.state import Body, Peer

_ROUNDING_M = 1e-9
_TRAIL_SHARE = 0.25  # of the margin: how closely a trail must be followed


@kernel
def _next_hull(limits: Limits, body: Body, control: Vec) -> Hull:
    position, velocity, acceleration = lagged(
        vec(body.position), vec(body.velocity), vec(body.acceleration), control, limits.lag_s, limits.cycle_s
    )
    lead = position + velocity * limits.lag_s
    return Hull(position, lead, lead + stopping_offset(limits, velocity + acceleration * limits.lag_s))


@kernel
def _recedes(limits: Limits, peer: Peer, margin_m: float, before: Vec, after: Vec) -> bool:
    """Whether a point moves away from every place where the peer may be."""
    direction = unit(squashed(limits, squashed(limits, after - before)))
    return reach_along(limits, peer, direction) + 0.5 * margin_m <= direction @ before


@kernel
def _is_clear(limits: Limits, peer: Peer, margin_m: float, start: Vec, end: Vec) -> bool:
    normal, limit_m = dividing_plane(limits, peer, start, end)
    return max(normal @ start, normal @ end) <= limit_m - margin_m


@kernel
def _withdraws(limits: Limits, peer: Peer, margin_m: float, now: Hull, then: Hull) -> bool:
    """The rear of the segment recedes from the peer, and the rest is clear of it."""
    creeping = norm(then.position - now.position) < limits.creep_speed * limits.cycle_s
    if not (creeping or _recedes(limits, peer, margin_m, now.position, then.position)):
        return False
    for share in (0.25, 0.5, 1.0):
        before = now.position + (now.stop - now.position) * share
        after = then.position + (then.stop - then.position) * share
        if _recedes(limits, peer, margin_m, before, after) and (
            share == 1.0 or _is_clear(limits, peer, margin_m, after, then.stop)
        ):
            return True
    return False


@kernel
def _slides_past(limits: Limits, peer: Peer, margin_m: float, now: Hull, then: Hull) -> bool:
    """The segment keeps its line or swings away from the peer, and any new length at its tip is clear."""
    heading, moved = unit(now.stop - now.lead), then.stop - now.stop
    if (then.stop - then.lead) @ heading <= 0.0:  # turning back takes new ground at the other end
        return False
    swung = then.stop - heading * (moved @ heading)
    if norm(swung - now.stop) > _ROUNDING_M:
        for point in (now.position, now.stop):
            if not _recedes(limits, peer, margin_m, point, point + (swung - now.stop)):
                return False
    return moved @ heading <= 0.0 or _is_clear(limits, peer, margin_m, swung, then.stop)


@kernel
def has_trail(limits: Limits, peer: Peer) -> bool:
    """Whether a peer has not moved since it was last bound to keep clear of our recorded stopping segment."""
    return peer.stopped and peer.restart_m == 0.0 and peer.trail_s >= peer.time_s + peer.lease_s + limits.clock_error_s


@kernel
def _keeps_to_trail(limits: Limits, peer: Peer, margin_m: float, then: Hull) -> bool:
    """The way out for a drone that stopped where a silent peer might be: back along its own line."""
    for point in (then.lead, then.stop):
        if norm(nearest_on_segment(point, vec(peer.trail[0]), vec(peer.trail[1])) - point) > _TRAIL_SHARE * margin_m:
            return False
    return has_trail(limits, peer)


@kernel
def _rushes_on(limits: Limits, body: Body, normal: Vec, control: Vec) -> bool:
    """Once a jump in the estimate has put the segment in a breach, the drone may only slow down or leave."""
    heading = unit(vec(body.lead_velocity))
    moving = norm(vec(body.lead_velocity)) > 2.0 * limits.creep_speed
    return moving and heading @ normal > -0.5 and control @ heading > -0.5 * limits.thrust


@kernel
def _comes_no_nearer(normal: Vec, limit_m: float, now: Hull, then: Hull) -> bool:
    """Inside the margin of something that stands still. The drone trails its lead, so two points tell."""
    return max(normal @ then.lead, normal @ then.stop) <= max(extent_along(now, normal), limit_m) + _ROUNDING_M


@kernel
def is_certified(limits: Limits, body: Body, peers: Table[Peer], planes: Planes, control: Vec) -> bool:
    now, then = hull_of(body), _next_hull(limits, body, control)
    for index in range(planes.count):
        plane = planes.items[index]
        normal, margin_m = vec(plane.normal), plane.margin_m
        if extent_along(then, normal) <= plane.limit_m:
            continue
        if plane.kind == PEER:
            peer = peers[plane.source]
            allowed = _withdraws(limits, peer, margin_m, now, then) or _slides_past(limits, peer, margin_m, now, then)
            allowed = allowed or _keeps_to_trail(limits, peer, margin_m, then)
        else:
            rushing = plane.gap_m < -margin_m and _rushes_on(limits, body, normal, control)
            allowed = _comes_no_nearer(normal, plane.limit_m, now, then) and not rushing
        if not allowed:
            return False
    return planes.complete
