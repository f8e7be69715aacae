"""Scores a flight on the true state, between the cycles too."""

import math
from typing import NamedTuple

import numpy as np

from volery.map.atlas import atlas_of
from volery.map.field import DONE, ROOT, SiteField, bounds_slack, make_field, nearest_shape, next_shape
from volery.map.shapes import closest_approach
from volery.map.solids import site_shapes
from volery.mission.itinerary import formation_offsets, itineraries
from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, Triple, column, many, one
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import nearest_on_segment, norm, put, vec
from volery_sim.lookouts import true_site

_ROUNDING = 1e-9
_FAR_M = 1e8


class Rules(Record):
    separation_m: float
    squash: float  # of heights, for a taller separation
    arrival_m: float
    arrival_speed: float
    cycle_s: float


class Score(Record):
    """One drone's."""

    arrived_s: float  # the first time; NaN until then
    at_goal: bool
    next_stop: int
    last_stop: int
    flown_m: float
    energy: float  # the integral of the squared acceleration, in m2/s3
    velocity: Triple
    top_speed: float
    least_clearance_m: float  # as slack: negative in a breach
    least_fence_m: float  # to the bounds, or negative across a fence


class Breach(NamedTuple):
    time_s: float
    kind: str
    drones: tuple[int, ...]


class Closest(NamedTuple):
    """The closest pair of a flight, at the end of the cycle in which it was closest."""

    time_s: float
    distance_m: float
    places: list[int]
    ids: list[int]
    positions: list[list[float]]


class Scorer:
    def __init__(self, mission: Mission, rate_hz: float | None = None) -> None:
        """It is shown the flight at `rate_hz`, by default the mission's."""
        routes, count = itineraries(mission), len(mission.drones)
        self._ids, self._clearance_m = [drone.id for drone in mission.drones], mission.safety.clearance
        self.site = atlas_of(mission).site
        if mission.sim.unmapped:
            self.site = make_field(site_shapes(true_site(mission), self._clearance_m), self.site.bounds)
        self.least_intruder_m = math.inf  # from a drone to the surface of one
        self._rules = one(
            Rules,
            separation_m=mission.safety.separation,
            squash=mission.safety.separation / mission.vertical_separation_m,
            arrival_m=mission.arrival_radius_m,
            arrival_speed=mission.vehicle.max_speed / 10,
            cycle_s=1 / (rate_hz or mission.control.rate_hz),
        )
        self._stops, self._offsets = np.vstack(routes), formation_offsets(mission)
        self.scores = many(Score, count)
        ends = np.cumsum([len(route) for route in routes])
        column(self.scores, "last_stop")[:], column(self.scores, "next_stop")[:] = (ends - 1, np.r_[0, ends[:-1]] + 1)
        column(self.scores, "arrived_s")[:] = np.nan
        column(self.scores, "least_clearance_m")[:] = column(self.scores, "least_fence_m")[:] = math.inf
        self.at_goal = column(self.scores, "at_goal")
        self._order, self._too_close = np.arange(count), np.zeros((count, count), bool)
        self._new_pairs = np.zeros((count, 2), np.int64)
        self._breaches: dict[tuple[str, tuple[int, ...]], Breach] = {}
        self._pair = np.zeros(2, np.int64)
        self.closest: Closest | None = None
        self.separations_m: list[float] = []  # the closest pair in each cycle

    def observe(self, time_s: float, track: Array, velocity: Array, grounded: Array | None = None) -> None:
        """`track` holds the positions through the cycle that ended at `time_s`. `grounded` drones are apart."""
        apart = (
            track if grounded is None else track + np.outer(grounded * (1 + np.arange(len(grounded))), (_FAR_M, 0, 0))
        )
        least_m, pairs = _score_pairs(self._rules, apart, self._order, self._too_close, self._new_pairs, self._pair)
        if least_m < (self.closest.distance_m if self.closest else _FAR_M / 2):
            places = self._pair.tolist()
            ids = [self._ids[place] for place in places]
            self.closest = Closest(time_s, least_m, places, ids, track[-1, places].tolist())
        self.separations_m.append(least_m if least_m < _FAR_M / 2 else math.inf)
        for pair in self._new_pairs[:pairs].tolist() if pairs else ():
            self.note(time_s, "separation", *sorted(pair))
        if _score_drones(self._rules, self.site, self._stops, track, velocity, time_s, self.scores):
            for kind, name in (("clearance", "least_clearance_m"), ("fence", "least_fence_m")):
                for drone in np.flatnonzero(column(self.scores, name) < -_ROUNDING):
                    self.note(time_s, kind, int(drone))

    def observe_intruders(self, time_s: float, track: Array, before: Array, after: Array, radii: Array) -> None:
        """Both move straight through the cycle. An intruder that has not yet appeared is NaN."""
        start, span = before[:, None] - track[0], (after - before)[:, None] - (track[-1] - track[0])
        along = np.clip(-(start * span).sum(axis=2) / np.maximum((span * span).sum(axis=2), 1e-18), 0, 1)
        apart_m = np.nan_to_num(
            np.linalg.norm(start + along[..., None] * span, axis=2) - radii[:, None], nan=np.inf, posinf=np.inf
        )
        self.least_intruder_m = min(self.least_intruder_m, apart_m.min())
        for drone in np.flatnonzero((apart_m < self._clearance_m).any(axis=0)):
            self.note(time_s, "intruder", int(drone))

    def note(self, time_s: float, kind: str, *drones: int) -> None:
        ids = tuple(self._ids[drone] for drone in drones)
        self._breaches.setdefault((kind, ids), Breach(time_s, kind, ids))

    @property
    def least_clearance_m(self) -> float:
        """To the surface of an obstacle or an intruder."""
        return min(column(self.scores, "least_clearance_m").min() + self._clearance_m, self.least_intruder_m)

    @property
    def breaches(self) -> list[Breach]:
        """The first breach by each pair, and of each kind by each drone."""
        return list(self._breaches.values())

    def formation_errors_m(self, positions: Array, open_m: float) -> tuple[Array, Array]:
        """At each moment, the RMS distance of the drones from their slots, and whether all have `open_m` of slack."""
        centres = positions - self._offsets
        errors = np.sqrt(np.square(centres - centres.mean(axis=1, keepdims=True)).sum(axis=2).mean(axis=1))
        return errors, np.array([_all_in_the_open(self.site, moment, open_m) for moment in positions])


@kernel
def _all_in_the_open(site: SiteField, positions: Array, open_m: float) -> bool:
    for position in positions:
        if nearest_shape(site, vec(position), vec(position), open_m)[0] >= 0:
            return False
    return True


@kernel
def _closest_m(rules: Rules, track: Array, first: int, second: int) -> float:
    least_m, origin = math.inf, Vec(0.0, 0.0, 0.0)
    before = origin
    for step in range(len(track)):
        offset = vec(track[step, first]) - vec(track[step, second])
        offset = Vec(offset.x, offset.y, offset.z * rules.squash)
        least_m = min(least_m, norm(nearest_on_segment(origin, before if step else offset, offset)))
        before = offset
    return least_m


@kernel
def _score_pairs(
    rules: Rules, track: Array, order: Array, too_close: Array, new: Array, pair: Array
) -> tuple[float, int]:
    """Sweep the drones from west to east, so that only those that could be the closest pair are compared."""
    end, longest_m = track[len(track) - 1], 0.0
    for place in range(len(order)):
        drone, slot = order[place], place
        longest_m = max(longest_m, norm(vec(end[drone]) - vec(track[0, drone])))
        while slot > 0 and end[order[slot - 1], 0] > end[drone, 0]:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = drone
    least_m, count = math.inf, 0
    for place in range(len(order)):
        for other in range(place + 1, len(order)):
            first, second = min(order[place], order[other]), max(order[place], order[other])
            within_m = max(least_m, rules.separation_m) + 4.0 * longest_m
            if abs(end[first, 0] - end[second, 0]) > within_m:
                break
            if norm(vec(end[first]) - vec(end[second])) * rules.squash > within_m:
                continue
            apart_m = _closest_m(rules, track, first, second)
            if apart_m < least_m:
                least_m, pair[0], pair[1] = apart_m, first, second
            if apart_m < rules.separation_m - _ROUNDING and not too_close[first, second] and count < len(new):
                too_close[first, second], new[count, 0], new[count, 1] = True, first, second
                count += 1
    return least_m, count


@kernel
def _score_drones(
    rules: Rules, site: SiteField, stops: Array, track: Array, velocity: Array, time_s: float, scores: Table[Score]
) -> bool:
    """Returns whether any drone has breached the map."""
    breached = False
    for drone in range(len(scores)):
        score, point = scores[drone], vec(track[0, drone])
        for step in range(1, len(track)):
            before, point = point, vec(track[step, drone])
            score.flown_m += norm(point - before)
            score.least_fence_m = min(score.least_fence_m, bounds_slack(site, point))
            cursor, pad_m = ROOT, max(score.least_clearance_m, 0.0)
            while cursor != DONE:  # fences and solids each have their own least, so one does not hide the other
                shape, cursor = next_shape(site.boxes, cursor, before, point, min(pad_m, _FAR_M))
                if shape >= 0:
                    foot, core = closest_approach(site.shapes[shape], before, point)
                    room_m = norm(foot - core) - site.shapes[shape].reach
                    if site.shapes[shape].is_fence:
                        score.least_fence_m = min(score.least_fence_m, room_m)
                    else:
                        score.least_clearance_m = min(score.least_clearance_m, room_m)
                        pad_m = max(score.least_clearance_m, 0.0)
        breached |= min(score.least_clearance_m, score.least_fence_m) < -_ROUNDING
        speed = norm(vec(velocity[drone]))
        score.energy += norm(vec(velocity[drone]) - vec(score.velocity)) ** 2 / rules.cycle_s
        put(score.velocity, vec(velocity[drone]))
        score.top_speed = max(score.top_speed, speed)
        # The pilot turns when its estimate is within the radius of a waypoint, so the truth gets some grace.
        if score.next_stop < score.last_stop and norm(vec(stops[score.next_stop]) - point) < 2.0 * rules.arrival_m:
            score.next_stop += 1
        near = score.next_stop == score.last_stop and norm(vec(stops[score.last_stop]) - point) <= rules.arrival_m
        score.at_goal = near and speed < rules.arrival_speed
        if score.at_goal and math.isnan(score.arrived_s):
            score.arrived_s = time_s
    return breached
