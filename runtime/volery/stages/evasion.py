"""Intruders, which neither broadcast nor yield. Braking does not escape one, so the drone steps out of its way."""

import math
from typing import Annotated

from volery.limits import PLAN_STEPS, Limits, map_margin_m
from volery.numeric.jit import kernel
from volery.numeric.qp import Row
from volery.numeric.records import Array, Record, Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, nearest_on_segment, norm, put, square_to, unit, vec
from volery.perception.evidence import HIGH_CONFLICT
from volery.perception.forecast import forecast, habitual_offset
from volery.perception.tracks import AGILE, PURSUE, STEADY, Track, sigma_ahead_m, velocity_of
from volery.stages.state import MAX_TRACKS, Body, Own
from volery.stages.utility import Utility

_LIKELY, _EXPOSED = 0.3, 0.02
_CONFLICT_BERTH = 1.3
_MOST_DOUBT_CLEARANCES = 0.6
_TRUSTED_SPEED_SIGMA, _UNKNOWN_SPEED_SHARE = 1.0, 0.5
_HABIT_SIGMAS = 7.5
_UPRIGHT_SHARE, _LEVELLING_SHARE = 0.5, 0.3
_URGENT_SHARE = 0.25  # of the thrust: a dodge that needs less is left to the game


class Threats(Record):
    """The threat graph's intruders, forecast over the plan."""

    count: int
    places: Annotated[Array, "f8", 2 * MAX_TRACKS, PLAN_STEPS + 1, 3]
    berths_m: Annotated[Array, "f8", 2 * MAX_TRACKS, PLAN_STEPS + 1]
    weights: Annotated[Array, "f8", 2 * MAX_TRACKS]


@kernel
def _needed_m(limits: Limits, body: Body, track: Track, ahead_s: float) -> float:
    doubt_m = min(sigma_ahead_m(track, ahead_s), _MOST_DOUBT_CLEARANCES * limits.clearance_m)
    needed_m = limits.clearance_m + track.radius_m + 0.6 * map_margin_m(limits, body.sigma_m) + doubt_m
    return needed_m * (_CONFLICT_BERTH if track.conflict > HIGH_CONFLICT else 1.0)


@kernel
def _add_threat(own: Own, threats: Threats, track: Track, utility: Utility, pursuing: bool) -> None:
    limits, body, slot, habit = own.limits, own.body, threats.count, habitual_offset(track)
    quarry = vec(body.position) if pursuing else vec(track.filters[AGILE].state[0]) + velocity_of(track) * 1e3
    for step in range(PLAN_STEPS + 1):
        ahead_s = body.time_s - track.time_s + step * limits.plan_step_s
        put(threats.places[slot, step], forecast(track, ahead_s, quarry, habit))
        threats.berths_m[slot, step] = (1.0 + utility.intruder_berth) * _needed_m(limits, body, track, ahead_s)
        quarry += vec(own.intent.plan[min(step, PLAN_STEPS - 1)]) * limits.plan_step_s
    weight = track.existence**utility.doubt * min(track.hits / 6.0 + 0.1, 1.0)
    threats.weights[slot] = weight * (0.5 * track.belief[PURSUE] if pursuing else 1.0)
    threats.count += 1


@kernel
def list_threats(own: Own, threats: Threats, utility: Utility) -> None:
    """The payoff of equation 26: evidence for a threat weighs in, doubt weighs against, and nearness costs.

    Something that flies straight at the drone looks like a pursuer, so a pursuer is played both ways.
    """
    threats.count = 0
    for index in range(own.track_count):
        track = own.tracks[index]
        if track.is_threat:
            _add_threat(own, threats, track, utility, False)
        if track.is_threat and track.belief[PURSUE] > _LIKELY:
            _add_threat(own, threats, track, utility, True)


@kernel
def exposure(threats: Threats, step: int, before: Vec, after: Vec) -> float:
    """How deep one step of a plan goes into the intruders' berths, weighted and summed."""
    total, origin = 0.0, Vec(0.0, 0.0, 0.0)
    for slot in range(threats.count):
        start, end = vec(threats.places[slot, step]) - before, vec(threats.places[slot, step + 1]) - after
        depth = max(1.0 - norm(nearest_on_segment(origin, start, end)) / threats.berths_m[slot, step + 1], 0.0)
        total += threats.weights[slot] * depth * (depth + 0.3)
    return total


@kernel
def is_exposed(own: Own, threats: Threats) -> bool:
    """Whether the plan goes into an intruder's berth."""
    before, total = vec(own.body.position), 0.0
    for step in range(PLAN_STEPS if threats.count else 0):
        after = before + vec(own.intent.plan[step]) * own.limits.plan_step_s
        total, before = total + exposure(threats, step, before, after), after
    return total > _EXPOSED


@kernel
def _dodge(limits: Limits, body: Body, track: Track, planned: Vec) -> tuple[Vec, float, float]:
    """The way out of an intruder's path, the thrust that makes it just miss, and the time left."""
    age_s, doubt = body.time_s - track.time_s, math.sqrt(track.filters[STEADY].covariance[1, 1])
    trust = 1.0 / (1.0 + (doubt / _TRUSTED_SPEED_SIGMA) ** 4)
    theirs = velocity_of(track) * trust
    offset = vec(body.lead) - vec(track.filters[AGILE].state[0]) - theirs * (age_s + limits.lag_s)
    # Until its velocity is known, take it to be coming this way.
    closing = (
        vec(body.lead_velocity) - theirs - unit(offset) * (_UNKNOWN_SPEED_SHARE * limits.top_speed * (1.0 - trust))
    )
    when_s = -(offset @ closing) / max(closing @ closing, TINY)
    needed_m = _needed_m(limits, body, track, age_s + clamp(when_s, 0.0, 1.0))
    soonest_s = math.sqrt(0.1 * needed_m / limits.thrust)
    if when_s <= soonest_s:
        return unit(offset), 2.0 * (needed_m - norm(offset)) / soonest_s**2, soonest_s
    # It starts to the side that the game plans for, which knows of peers and the map. Noise alone must not change the
    # side: half a dodge each way is no dodge.
    miss, heading = offset + closing * when_s, unit(closing)
    habit = vec(track.dodge) * (_HABIT_SIGMAS * sigma_ahead_m(track, age_s + when_s))
    side = miss + planned * (0.5 * when_s**2) + habit
    # Airspace is thin, and a drone that climbs or sinks has little left in which to stop. So it leans the other way.
    side = Vec(side.x, side.y, _UPRIGHT_SHARE * side.z - _LEVELLING_SHARE * body.velocity[2] * when_s)
    side -= heading * (side @ heading)
    away = unit(side) if norm(side) > 1e-3 * needed_m else square_to(heading)
    thrust = 2.0 * (needed_m - miss @ away) / when_s**2
    put(track.dodge, away * (thrust > _URGENT_SHARE * limits.thrust))
    slowing = heading * min(needed_m / norm(offset), 0.35)  # which buys time
    return unit(away - slowing), thrust, when_s


@kernel
def add_dodges(own: Own, rows: Table[Row], count: int) -> int:
    """Add a row for each intruder that would pass too near, and soon: the sideways thrust that makes it miss."""
    limits = own.limits
    for index in range(own.track_count):
        track = own.tracks[index]
        believed = track.existence >= (0.5 if track.hits > 1 else 0.8)
        if not (track.is_threat and believed) or count == len(rows):
            continue
        away, thrust, when_s = _dodge(limits, own.body, track, vec(own.intent.control))
        # It binds when a dodge is urgent, or when a turn towards the intruder would soon make one so.
        imminent = limits.thrust * when_s**2 < 4.0 * (limits.clearance_m + track.radius_m)
        if thrust > _URGENT_SHARE * limits.thrust or (imminent and thrust > -limits.thrust):
            put(rows[count].normal, -away)
            rows[count].limit = -min(1.3 * thrust, 0.98 * limits.thrust)
            count += 1
    return count
