"""The game's other players: where each expects its stopping segment to be, and who yields to whom.

A peer's broadcast plan is its *claim*. The drone with less way to go outranks the other, and a drone that
stands in a claim inherits its rank, so that it can clear a way out. A claim expires with its packet.
"""

import math
from typing import Annotated, Any

import numpy as np

from volery.limits import PLAN_STEPS, Limits, peer_margin_m
from volery.link.packet import ARRIVED, PLAN_VELOCITY_STEPS, UNCOOPERATIVE
from volery.numeric.jit import inline_kernel, kernel, simd_kernel
from volery.numeric.records import Array, Record, Table, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, nearest_on_segment, norm, put, segment_offset, unit, vec
from volery.stages.clustering import size_of
from volery.stages.reach import reach_axis, squashed
from volery.stages.silence import is_proven
from volery.stages.state import CLUSTERED_PEERS, MAX_CLUSTERS, Body, Field, Intent, Node, Own, Peer
from volery.stages.utility import Utility

NEAR_RIVALS = 32
_LANES = 8
_SLOTS = NEAR_RIVALS + MAX_CLUSTERS + _LANES  # one more is for a passage, and the rest fill its block
_INHERITANCE_STEP = 0.01
_PUSH_SEPARATIONS = 5.0
_CAUTION_SEPARATIONS = 0.9
_SHORT_PASSAGE_STEPS = 3.0  # claims reach through a passage this short


class Moment(Record):
    """Every rival at one step of the plan, laid out so that the processor can take several at once."""

    east: Annotated[Array, "f8", _SLOTS]
    north: Annotated[Array, "f8", _SLOTS]
    up: Annotated[Array, "f8", _SLOTS]
    span_east: Annotated[Array, "f8", _SLOTS]
    span_north: Annotated[Array, "f8", _SLOTS]
    span_up: Annotated[Array, "f8", _SLOTS]
    swell_m: Annotated[Array, "f8", _SLOTS]


class Rivals(Record):
    count: int
    near_count: int  # the first slots are single peers, and the rest clusters
    places: Annotated[Array, "i8", NEAR_RIVALS]  # in the order of nearness
    threats_m: Annotated[Array, "f8", NEAR_RIVALS]
    berth_m: Annotated[Array, "f8", _SLOTS]
    weight: Annotated[Array, "f8", _SLOTS]
    moments: Annotated[Table[Moment], Moment, PLAN_STEPS]
    age_s: float  # the age that packets are expected to have
    stretch_s: float
    push: Triple  # the velocity of the claim that this drone stands in


@kernel
def segment_of(limits: Limits, age_s: float, stretch_s: float, lead: Vec, velocity: Vec) -> tuple[Vec, Vec, float]:
    """A drone's stopping segment as its peers' barriers will see it: its start, its span, and its swell."""
    speed = norm(velocity)
    span = velocity * (limits.lag_s + speed / (2.0 * limits.braking) + age_s + stretch_s)
    gained = min(limits.thrust * age_s, limits.top_speed)
    swell_m = gained * (0.5 * speed / limits.braking + age_s)
    return squashed(limits, lead - velocity * limits.lag_s), squashed(limits, span), swell_m


@kernel
def _set(moment: Moment, slot: int, start: Vec, span: Vec, swell_m: float) -> None:
    moment.east[slot], moment.north[slot], moment.up[slot] = start.x, start.y, start.z
    moment.span_east[slot], moment.span_north[slot], moment.span_up[slot] = span.x, span.y, span.z
    moment.swell_m[slot] = swell_m


@inline_kernel
def _get(moment: Moment, slot: int) -> tuple[Vec, Vec]:
    start = Vec(moment.east[slot], moment.north[slot], moment.up[slot])
    return start, start + Vec(moment.span_east[slot], moment.span_north[slot], moment.span_up[slot])


@kernel
def _is_silent(limits: Limits, peer: Peer, now_s: float) -> bool:
    return is_proven(limits, peer) or now_s - peer.time_s > 2.0 * limits.patience_s


@kernel
def _has_claim(limits: Limits, peer: Peer, now_s: float) -> bool:
    return now_s - peer.claimed_s <= limits.patience_s and not peer.marks & UNCOOPERATIVE


@kernel
def _forecast_line(limits: Limits, rivals: Rivals, slot: int, lead: Vec, velocity: Vec) -> None:
    start, span, swell_m = segment_of(limits, rivals.age_s, rivals.stretch_s, lead, velocity)
    for step in range(PLAN_STEPS):
        start += squashed(limits, velocity) * limits.plan_step_s
        _set(rivals.moments[step], slot, start, span, swell_m)


@kernel
def _forecast(limits: Limits, rivals: Rivals, slot: int, peer: Peer, now_s: float) -> None:
    if _is_silent(limits, peer, now_s):
        tail, tip, radius_m = reach_axis(limits, peer)
        for step in range(PLAN_STEPS):
            _set(rivals.moments[step], slot, squashed(limits, tail), squashed(limits, tip - tail), radius_m)
        return
    lead, velocity = vec(peer.here) + vec(peer.velocity) * limits.lag_s, vec(peer.lead_velocity)
    if not _has_claim(limits, peer, now_s):
        _forecast_line(limits, rivals, slot, lead, velocity)
        return
    steps_ago = max(now_s - peer.claimed_s, 0.0) / limits.plan_step_s
    scale = limits.max_speed / PLAN_VELOCITY_STEPS
    for step in range(PLAN_STEPS):
        knot = min(int(steps_ago) + step, PLAN_STEPS - 1)
        before, after = vec(peer.plan[knot]), vec(peer.plan[min(knot + 1, PLAN_STEPS - 1)])
        planned = (before + (after - before) * (steps_ago % 1.0)) * scale
        lead, velocity = lead + (velocity + planned) * (0.5 * limits.plan_step_s), planned
        start, span, swell_m = segment_of(limits, rivals.age_s, rivals.stretch_s, lead, velocity)
        _set(rivals.moments[step], slot, start, span, swell_m)


@kernel
def mean_velocity(intent: Intent) -> Vec:
    mean = Vec(0.0, 0.0, 0.0)
    for step in range(PLAN_STEPS):
        mean += vec(intent.plan[step]) * (1.0 / PLAN_STEPS)
    return mean


@inline_kernel
def threat_m(limits: Limits, offset: Vec, closing: Vec) -> float:
    """How near something will pass within the plan, and a little of how far off it is."""
    when_s = clamp(-(offset @ closing) / max(closing @ closing, TINY), 0.0, PLAN_STEPS * limits.plan_step_s)
    return norm(offset + closing * when_s) + 0.15 * norm(offset)


@kernel
def _choose_near(limits: Limits, body: Body, peers: Table[Peer], tracked: Array, intent: Vec, rivals: Rivals) -> None:
    """The peers that will come nearest, if everyone keeps to its mean intended velocity."""
    rivals.near_count, mildest = min(len(tracked), NEAR_RIVALS), 0
    for place in range(len(tracked)):
        peer = peers[tracked[place]]
        near_m = threat_m(limits, vec(peer.here) - vec(body.position), vec(peer.intent) - intent)
        if place >= NEAR_RIVALS and near_m >= rivals.threats_m[mildest]:
            continue
        slot = place if place < NEAR_RIVALS else mildest
        rivals.places[slot], rivals.threats_m[slot] = place, near_m
        if place >= NEAR_RIVALS - 1:
            mildest = 0
            for other in range(1, NEAR_RIVALS):
                mildest = other if rivals.threats_m[other] > rivals.threats_m[mildest] else mildest


@kernel
def _add_clusters(limits: Limits, utility: Utility, field: Field, rivals: Rivals) -> None:
    """Far peers are played as their clusters, which is what keeps the game's cost flat (AG-DRL 3.1)."""
    near = 0
    for slot in range(rivals.near_count):
        near |= 1 << rivals.places[slot] if rivals.places[slot] < CLUSTERED_PEERS else 0
    rivals.count = rivals.near_count
    for label in range(field.count):
        group, slot = field.clusters[label], rivals.count
        far = size_of(group.members & ~near)
        if far:
            _forecast_line(limits, rivals, slot, vec(group.centre), vec(group.velocity))
            rivals.berth_m[slot] = limits.separation_m + 2.0 * group.spread_m
            rivals.weight[slot] = utility.cluster * far * (limits.separation_m / rivals.berth_m[slot]) ** 2
            rivals.count += 1


@kernel
def line_up(own: Own, utility: Utility, peers: Table[Peer], tracked: Array, rivals: Rivals) -> None:
    limits, body, contact = own.limits, own.body, own.contact
    rivals.age_s = utility.age_share * contact.usual_age_s + limits.clock_error_s + limits.cycle_s + limits.run_on_s
    rivals.stretch_s = utility.stretch * limits.plan_step_s
    _choose_near(limits, body, peers, tracked, mean_velocity(own.intent), rivals)
    berth = 1.0 + utility.berth + _CAUTION_SEPARATIONS * own.counsel.caution
    for slot in range(rivals.near_count):
        peer = peers[tracked[rivals.places[slot]]]
        _forecast(limits, rivals, slot, peer, body.time_s)
        berth_m = limits.separation_m * berth + 1.25 * peer_margin_m(limits, body.sigma_m, peer.sigma_m)
        if _is_silent(limits, peer, body.time_s):  # its outline is rough: leave the last metres to the barrier
            berth_m = limits.separation_m
        rivals.berth_m[slot] = berth_m * (2.0 if peer.marks & UNCOOPERATIVE else 1.0)
    _add_clusters(limits, utility, own.mean_field, rivals)


@kernel
def mind_the_passage(own: Own, path: Table[Node], peers: Table[Peer], tracked: Array, rivals: Rivals) -> None:
    """A passage may be longer than a claim. While a peer comes through it the other way, all of it is a rival."""
    limits, first = own.limits, own.course.nearest
    reach_m = PLAN_STEPS * limits.plan_step_s * limits.top_speed
    if not 0.0 < path[first].to_narrows_m < reach_m:
        return
    while path[first].to_narrows_m > 0.0:
        first += 1
    last = first
    while path[last].to_narrows_m == 0.0:
        last += 1
    entrance, far_end = vec(path[first].point), vec(path[last].point)
    if norm(far_end - entrance) < _SHORT_PASSAGE_STEPS * limits.plan_step_s * limits.top_speed:
        return
    for index in tracked:
        peer, here = peers[index], vec(peers[index].here)
        opposed = vec(peer.intent) @ unit(far_end - entrance) < -0.25 * limits.top_speed
        inside = norm(nearest_on_segment(here, entrance, far_end) - here) < limits.separation_m
        # Its rank has risen since its packet, as ours has: without that, both would think that they go first.
        rank = peer.priority + norm(vec(peer.velocity)) * (own.body.time_s - peer.claimed_s) / limits.separation_m
        entering = norm(here - far_end) < reach_m and rank > own.intent.priority
        if opposed and (inside or entering) and _has_claim(limits, peer, own.body.time_s):
            for step in range(PLAN_STEPS):
                _set(
                    rivals.moments[step],
                    rivals.count,
                    squashed(limits, entrance),
                    squashed(limits, far_end - entrance),
                    0.0,
                )
            rivals.berth_m[rivals.count], rivals.weight[rivals.count] = 2.0 * limits.separation_m, 1.0
            rivals.count += 1
            return


@kernel
def _stands_in_claim(rivals: Rivals, slot: int, point: Vec) -> int:
    """The first step at which a rival needs this point, or -1."""
    for step in range(PLAN_STEPS):
        start, end = _get(rivals.moments[step], slot)
        if norm(nearest_on_segment(point, start, end) - point) < 0.8 * rivals.berth_m[slot]:
            return step
    return -1


@kernel
def settle_ranks(
    own: Own, peers: Table[Peer], tracked: Array, rivals: Rivals, priority: float, courtesy: float
) -> float:
    """Weigh each rival, and return this drone's priority after inheritance.

    A rival that outranks this drone, or cannot yield, weighs 1. One that will yield weighs `courtesy`.
    """
    limits, body = own.limits, own.body
    put(rivals.push, Vec(0.0, 0.0, 0.0))
    slow = norm(vec(body.lead_velocity)) < 0.5 * limits.top_speed
    for slot in range(rivals.near_count):
        peer = peers[tracked[rivals.places[slot]]]
        near = slow and peer.distance_m < _PUSH_SEPARATIONS * limits.separation_m
        if near and peer.priority - _INHERITANCE_STEP > priority and _has_claim(limits, peer, body.time_s):
            step = _stands_in_claim(rivals, slot, squashed(limits, vec(body.stop)))
            if step >= 0:
                priority = peer.priority - _INHERITANCE_STEP
                put(rivals.push, vec(peer.plan[step]) * (limits.max_speed / PLAN_VELOCITY_STEPS))
    for slot in range(rivals.near_count):
        peer = peers[tracked[rivals.places[slot]]]
        yields = peer.priority < priority and _has_claim(limits, peer, body.time_s)
        rivals.weight[slot] = courtesy if yields else 1.0
        settled = peer.marks & ARRIVED and norm(vec(peer.intent)) < 2.0 * limits.creep_speed
        if settled and own.course.arrived:  # goals may be nearer than a berth, and neither should jostle the other
            rivals.weight[slot] = 0.0
    return priority


@simd_kernel
def nearness(rivals: Rivals, step: int, start: Vec, span: Vec, swell_m: float) -> float:
    """How deep a stopping segment is in its rivals' berths, weighted and summed."""
    moment, total = rivals.moments[step], 0.0
    for first in range(0, rivals.count, _LANES):  # whole blocks, or most rivals would be left to a scalar remainder
        for lane in range(_LANES):
            slot: Any = np.uint64(first + lane)  # unsigned, so that indexing needs no test for a negative
            their_start, their_end = _get(moment, slot)
            offset = segment_offset(start, start + span, their_start, their_end)
            berth_m = max(rivals.berth_m[slot] + max(swell_m, moment.swell_m[slot]), TINY)
            depth = max(1.0 - math.sqrt(offset @ offset) * (1.0 / berth_m), 0.0)
            total += rivals.weight[slot] * depth * depth if first + lane < rivals.count else 0.0
    return total
