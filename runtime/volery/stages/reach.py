"""A peer's *reach*: all the space that its stopping segment may now be in, whatever it did since its packet."""

import math

from volery.limits import Limits, stopping_offset
from volery.link.packet import GENTLE, UNCOOPERATIVE
from volery.numeric.jit import kernel
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, norm, segment_offset, square_to, unit, vec
from volery.stages.state import Peer


@kernel
def _advance_m(speed: float, thrust: float, top_speed: float, time_s: float) -> float:
    """The most that can be covered along a line, from this speed along it."""
    if speed >= top_speed:
        return speed * time_s
    ramp_s = min(time_s, (top_speed - speed) / thrust)
    return speed * ramp_s + 0.5 * thrust * ramp_s * ramp_s + top_speed * (time_s - ramp_s)


@kernel
def _speed_when_farthest(along: float, speed: float, change: float) -> float:
    """A bound B with (new speed along a line) x (new speed) <= (along + change) x B, for any change of this size.

    Spending the change on the line gives the root. The second factor covers spending a little across it.
    """
    square = max(speed * speed + change * change + 2.0 * change * max(along, 0.0), TINY)
    return math.sqrt(square) * (
        1.0 + 0.5 * (along + change) * change * max(speed * speed - along * along, 0.0) / square**2
    )


@kernel
def reach_along(limits: Limits, peer: Peer, direction: Vec) -> float:
    """An upper bound on `direction @ point` over the peer's reach. `direction` is a unit vector."""
    position, velocity, lead_velocity = vec(peer.position), vec(peer.velocity), vec(peer.lead_velocity)
    thrust, early_s, late_s, speed = limits.thrust, peer.least_free_s, peer.most_free_s, norm(lead_velocity)
    top = limits.top_speed
    if peer.marks & UNCOOPERATIVE:
        top = math.inf
    elif peer.marks & GENTLE and late_s <= limits.patience_s:
        top = limits.creep_speed
    top = max(top, speed)

    along = direction @ lead_velocity
    lead = direction @ (position + velocity * limits.lag_s)
    last_along = min(along + thrust * late_s, top)
    if last_along >= 0.0:
        last_speed = min(_speed_when_farthest(along, speed, thrust * late_s), speed + thrust * late_s)
        braking_m = min((along + thrust * late_s) * last_speed, last_along * top) / (2.0 * limits.braking)
        braking_m += 0.5 * limits.cycle_s * last_along
    else:
        braking_m = last_along * max(speed - thrust * late_s, 0.0) / (2.0 * thrust)
    farthest = lead + _advance_m(along, thrust, top, late_s) + braking_m
    if not peer.stopped:  # each advance is convex in time, so its greatest value is at one end
        for time_s in (early_s, late_s):
            farthest = max(farthest, lead + _advance_m(along, thrust, top, time_s))
            farthest = max(farthest, direction @ position + _advance_m(direction @ velocity, thrust, top, time_s))
    return farthest + peer.restart_m


@kernel
def reach_axis(limits: Limits, peer: Peer) -> tuple[Vec, Vec, float]:
    """A segment and a radius that roughly outline the reach. Safety rests on `reach_along` alone."""
    velocity, lead_velocity = vec(peer.velocity), vec(peer.lead_velocity)
    stop = vec(peer.position) + velocity * limits.lag_s + stopping_offset(limits, lead_velocity)
    ahead = unit(lead_velocity) if norm(lead_velocity) > 1e-6 else Vec(1.0, 0.0, 0.0)
    aside = square_to(ahead)
    radius_m = reach_along(limits, peer, aside) - aside @ stop
    ahead_m = max(reach_along(limits, peer, ahead) - ahead @ stop - radius_m, 0.0)
    if not peer.stopped:
        return vec(peer.position) + velocity * peer.least_free_s, stop + ahead * ahead_m, radius_m
    behind_m = min(radius_m - reach_along(limits, peer, -ahead) - ahead @ stop, ahead_m)
    return stop + ahead * behind_m, stop + ahead * ahead_m, radius_m


@kernel
def squashed(limits: Limits, point: Vec) -> Vec:
    """In this space, the ellipsoid of a taller separation is a ball."""
    return Vec(point.x, point.y, point.z * limits.separation_m / limits.vertical_separation_m)


@kernel
def dividing_plane(limits: Limits, peer: Peer, start: Vec, end: Vec) -> tuple[Vec, float]:
    """A normal, and the limit on `normal @ point` that keeps a point one separation from all the reach.

    Any normal gives a true limit. This one leaves the segment from `start` to `end` about the most room.
    """
    tail, tip, _ = reach_axis(limits, peer)
    offset = segment_offset(
        squashed(limits, start), squashed(limits, end), squashed(limits, tail), squashed(limits, tip)
    )
    normal = unit(squashed(limits, offset)) if norm(offset) > 1e-9 else Vec(0.0, 0.0, 1.0)
    flat_m, tall_m = limits.separation_m, limits.vertical_separation_m
    separation_m = math.sqrt(flat_m**2 + (tall_m**2 - flat_m**2) * normal.z**2)
    return normal, -reach_along(limits, peer, -normal) - separation_m
