"""Barrier: the control barrier filter, always last (AG-DRL 4.5). docs/safety.md has the argument.

The paper's `h = d - d_safe` ignores how long a drone takes to stop. Here `h` is the gap between the drone's
stopping segment and a plane, so braking, which never lengthens the segment, is always allowed.
"""

import math
from collections.abc import Callable
from typing import Annotated

from volery.failsafe import Action, Cause
from volery.limits import Limits, speed_share, within_speed_limit
from volery.link.packet import GENTLE
from volery.map.field import SiteField
from volery.numeric.jit import bound, kernel
from volery.numeric.qp import INFEASIBLE, UNCONSTRAINED, Row, nearest_feasible
from volery.numeric.records import Array, Record, Table, Triple, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, at_most, nearest_on_segment, norm, put, unit, vec
from volery.stages.certificate import has_trail, is_certified
from volery.stages.evasion import add_dodges
from volery.stages.planes import (
    BOUND,
    MAX_PLANES,
    PARTING,
    PEER,
    Planes,
    add_peer_planes,
    add_site_planes,
    begin_planes,
)
from volery.stages.setpoint import face, set_point
from volery.stages.state import Body, Drone, Memory, Own, Peer

_CLOSING_RATE = 0.8  # the gap may shrink by this share in each `settle_s`: the gain of equation 33
_BUFFER_SHARE = 0.25  # of a margin, kept free so that noise seldom carries the segment into it
_PUSH_SHARE = 0.3  # of the thrust, spent on getting that buffer back
INTRUDER = -3  # as what binds
_ANCHOR_RATE, _ANCHOR_SIGMAS = 0.5, 5.5  # 1/s; the difference of two estimates seldom passes this
_CONTRADICTION = Cause.CONTRADICTION.value
_RETURN, _HOLD, _RELEASE = Action.RETURN.value, Action.HOLD.value, Action.RELEASE.value


class Guard(Record):
    planes: Planes
    rows: Annotated[Table[Row], Row, MAX_PLANES]
    control: Triple  # after the barrier
    binding: int  # the plane that changed the control, or UNCONSTRAINED
    causes: int
    anchor: Triple  # where the drone holds while it may not move
    hemmed_in_s: float
    diverted: Triple  # the velocity that it has lately taken away from the wanted control, or added
    offset: Triple  # and how far that has moved the drone
    most_offset_m: float


@kernel
def _closing_share(limits: Limits) -> float:
    return _CLOSING_RATE * limits.cycle_s / limits.settle_s


@kernel
def _braking(limits: Limits, body: Body, guard: Guard) -> Vec:
    """Brake in a straight line. Once stopped, hold the place, so that a velocity bias cannot walk away.

    The way back is not checked, so it is never long. An offset that noise can explain is not chased at all.
    """
    velocity, offset = vec(body.lead_velocity), vec(guard.anchor) - vec(body.stop)
    noise_m = _ANCHOR_SIGMAS * body.fix_sigma_m
    if norm(velocity) > limits.creep_speed or norm(offset) > noise_m + 0.1 * limits.separation_m:
        put(guard.anchor, vec(body.stop))
        offset = Vec(0.0, 0.0, 0.0)
    back = at_most((offset - at_most(offset, noise_m)) * _ANCHOR_RATE, 0.5 * limits.creep_speed)
    return at_most((back - velocity) * (1.0 / limits.cycle_s), limits.thrust)


@kernel
def _linearise(limits: Limits, body: Body, guard: Guard, extra_m: float, push_share: float) -> None:
    """One row for each plane: the stopping point closes no more than a share of its gap in this cycle.

    The actor's `extra_m` only takes room away. It fades with the speed, so it cannot wall in a slow drone.
    """
    velocity, cycle_s = vec(body.lead_velocity), limits.cycle_s
    speed, heading = norm(velocity), unit(velocity)
    for index in range(guard.planes.count):
        plane, row = guard.planes.items[index], guard.rows[index]
        normal = vec(plane.normal)
        # How the stopping point's speed along the normal answers to the control.
        slope = (normal * (speed + limits.thrust * cycle_s) + heading * (speed * (heading @ normal))) * (
            0.5 / limits.braking
        )
        slope += normal * cycle_s
        room_m = plane.limit_m - _BUFFER_SHARE * plane.margin_m - normal @ vec(body.stop)
        room_m -= extra_m * min(speed / limits.top_speed, 1.0) * (plane.kind == PEER)
        retreat = min(normal @ velocity - push_share * limits.thrust * norm(slope), 0.0) if push_share else 0.0
        closing = max(_closing_share(limits) * room_m / cycle_s, retreat)
        put(row.normal, unit(slope))
        row.limit = (closing - normal @ velocity) / norm(slope)


@kernel
def _within_limits(limits: Limits, body: Body, control: Vec) -> Vec:
    velocity = vec(body.lead_velocity)
    after = within_speed_limit(limits, velocity + control * limits.cycle_s, speed_share(limits, body.sigma_m))
    after = at_most(after, body.sighted_speed)
    if body.time_s < body.gentle_until_s:
        after = at_most(after, limits.creep_speed)
    return at_most((after - velocity) * (1.0 / limits.cycle_s), limits.thrust)


@kernel
def _way_out(planes: Planes) -> Vec:
    """The direction away from every peer whose margin the drone is in. Zero if there is none."""
    away = Vec(0.0, 0.0, 0.0)
    for index in range(planes.count):
        if planes.items[index].kind == PEER and planes.items[index].gap_m < 0.0:
            away -= vec(planes.items[index].normal)
    return unit(away)


@kernel
def _inside_a_margin(limits: Limits, body: Body, guard: Guard, braking: Vec, wanted: Vec, attempt: int) -> Vec:
    """What is left to try in a peer's margin: fly on straight, swerve while slowing, or back away."""
    velocity, away = vec(body.lead_velocity), _way_out(guard.planes)
    heading = unit(velocity)
    aside = unit(away - heading * (away @ heading)) * limits.thrust
    if attempt == 0:
        return at_most(
            heading * (wanted @ heading) + aside * max(wanted @ aside / limits.thrust**2, _PUSH_SHARE), limits.thrust
        )
    if attempt == 1:
        return heading * (wanted @ heading)
    if attempt == 2:
        return braking * 0.94 + aside * 0.33
    return at_most((away * (2.0 * limits.creep_speed) - velocity) * (1.0 / limits.cycle_s), limits.thrust)


@kernel
def _back_out(limits: Limits, body: Body, peers: Table[Peer], planes: Planes) -> tuple[bool, Vec]:
    """Whether the drone is in a parked peer's reach with a trail to leave by, and the control that follows it."""
    lead = vec(body.lead)
    for index in range(planes.count):
        plane = planes.items[index]
        if plane.kind == PEER and plane.gap_m < 0.0 and has_trail(limits, peers[plane.source]):
            tail, tip = vec(peers[plane.source].trail[0]), vec(peers[plane.source].trail[1])
            foot = nearest_on_segment(lead, tail, tip)
            velocity = at_most((tail - foot) * _ANCHOR_RATE, 0.15 * limits.top_speed) + (foot - lead) * (
                0.5 / limits.settle_s
            )
            control = (velocity - vec(body.lead_velocity)) * (1.0 / limits.settle_s)
            return norm(tail - foot) > 0.1 * limits.separation_m, at_most(control, limits.thrust)
    return False, lead


@kernel
def _dodging(own: Own, guard: Guard, wanted: Vec, control: Vec) -> Vec:
    """Dodge intruders as far as the planes allow. Separation from peers and the map is never given up for it."""
    planes = guard.planes.count
    count = add_dodges(own, guard.rows, planes)
    for _ in range(3 if count > planes else 0):
        binding, dodge = nearest_feasible(guard.rows, count, own.limits.thrust, wanted)
        if binding != INFEASIBLE:
            guard.binding = INTRUDER if binding >= planes else binding
            return dodge
        for index in range(planes, count):
            guard.rows[index].limit += 0.3 * own.limits.thrust
    return control


@kernel
def _filter(own: Own, peers: Table[Peer], guard: Guard, wanted: Vec) -> tuple[bool, Vec]:
    """The certified control nearest to the wanted one, if there is any."""
    limits, body = own.limits, own.body
    braking = _braking(limits, body, guard)
    trapped, proposal = _back_out(limits, body, peers, guard.planes)
    if trapped and is_certified(limits, body, peers, guard.planes, _within_limits(limits, body, proposal)):
        guard.binding = _tightest(guard.planes)
        return True, _within_limits(limits, body, proposal)
    for push_share in (_PUSH_SHARE, 0.0):
        _linearise(limits, body, guard, own.counsel.margin_m, push_share)
        guard.binding, control = nearest_feasible(guard.rows, guard.planes.count, limits.thrust, wanted)
        if guard.binding != INFEASIBLE and own.track_count:
            control = _dodging(own, guard, wanted, control)
        proposal = _within_limits(limits, body, control)
        if guard.binding != INFEASIBLE and is_certified(limits, body, peers, guard.planes, proposal):
            return True, proposal
    guard.binding = _tightest(guard.planes)
    if norm(_way_out(guard.planes)) > TINY:
        for attempt in range(0 if norm(vec(body.lead_velocity)) > 2.0 * limits.creep_speed else 3, 4):
            proposal = _within_limits(limits, body, _inside_a_margin(limits, body, guard, braking, wanted, attempt))
            if is_certified(limits, body, peers, guard.planes, proposal):
                return True, proposal
    proposal = _within_limits(limits, body, (braking + control) * 0.5)
    return is_certified(limits, body, peers, guard.planes, proposal), proposal


@kernel
def _tightest(planes: Planes) -> int:
    tightest = UNCONSTRAINED
    for index in range(planes.count):
        if tightest < 0 or planes.items[index].gap_m < planes.items[tightest].gap_m:
            tightest = index
    return tightest


@kernel
def _promise_to_creep(limits: Limits, body: Body, guard: Guard) -> None:
    """Slow drones inside each other's reach would wait for ever. A promise to creep shrinks that reach."""
    hemmed_in = norm(_way_out(guard.planes)) > TINY and norm(vec(body.lead_velocity)) <= limits.creep_speed
    guard.hemmed_in_s = (
        guard.hemmed_in_s + limits.cycle_s if hemmed_in else max(guard.hemmed_in_s - limits.cycle_s, 0.0)
    )
    guard.hemmed_in_s = min(guard.hemmed_in_s, 3.0 * limits.patience_s)
    body.marks &= ~GENTLE
    if guard.hemmed_in_s > limits.patience_s:
        body.marks |= GENTLE
        body.gentle_until_s = body.time_s + limits.patience_s


@kernel
def _note_offset(limits: Limits, guard: Guard, change: Vec) -> None:
    """For reports only. Both sums fade within a plan step, by when the game has planned from the new place."""
    kept = 1.0 - min(limits.cycle_s / limits.plan_step_s, 1.0)
    put(guard.diverted, vec(guard.diverted) * kept + change * limits.cycle_s)
    put(guard.offset, vec(guard.offset) * kept + vec(guard.diverted) * limits.cycle_s)
    guard.most_offset_m = max(guard.most_offset_m, norm(vec(guard.offset)))


@kernel
def _guard(memory: Memory, peers: Table[Peer], order: Array, site: SiteField, guards: Table[Guard], action: int) -> int:
    own, guard = memory[0], guards[0]
    limits, body, contact, intent = own.limits, own.body, own.contact, own.intent
    planes, wanted = guard.planes, vec(intent.control)
    fastest = 2.2 * (norm(vec(body.lead_velocity)) + limits.thrust * limits.cycle_s)  # of the stopping point
    horizon_m = fastest * limits.cycle_s / _closing_share(limits) + begin_planes(planes, limits, body)
    add_site_planes(planes, limits, site, body, horizon_m, action != _RETURN)
    add_peer_planes(planes, limits, peers, order[: contact.count], body, horizon_m)
    _promise_to_creep(limits, body, guard)

    certified, control = False, wanted
    if action == _RELEASE:
        put(guard.anchor, vec(body.stop))
    if action < _HOLD and math.isfinite(norm(wanted)):
        wanted = _within_limits(limits, body, at_most(wanted, limits.thrust))
        certified, control = _filter(own, peers, guard, wanted)
    if certified:
        put(guard.anchor, vec(body.stop))
    else:
        control, guard.binding = _braking(limits, body, guard), _tightest(planes)
    put(guard.control, control)
    _note_offset(limits, guard, control - wanted if action < _HOLD and math.isfinite(norm(wanted)) else control * 0.0)
    set_point(limits, body, control)
    face(limits, body, vec(intent.plan[0]) * (action < _HOLD))
    guard.causes = 0 if certified or action >= _HOLD else _CONTRADICTION
    return guard.causes


class BarrierStage:
    def __init__(self, drone: Drone) -> None:
        self.guards = guards = many(Guard, 1)
        self._drone, self.guard = drone, guards[0]
        self.guard.anchor, self.guard.binding = drone.body.position, UNCONSTRAINED
        inputs = drone.memory, drone.peers, drone.order, drone.site, guards
        self.run: Callable[[int], int] = bound(_guard, *inputs, then=(0,))
        """Takes the failsafe's action, and returns the causes found."""

    @property
    def binding(self) -> str | None:
        """What held the drone back in the last cycle, if anything did."""
        if self.guard.binding < 0:
            return "an intruder" if self.guard.binding == INTRUDER else None
        plane = self.guard.planes.items[self.guard.binding]
        if plane.kind in (PEER, PARTING):
            return f"drone {self._drone.fleet.ids[plane.source]}"
        return "site.bounds" if plane.kind == BOUND else self._drone.atlas.name_of(plane.source)
