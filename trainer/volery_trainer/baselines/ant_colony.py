"""Ant colony optimisation (Dorigo's ant system, with an elite), one drone after another.

An ant crosses a row of gates between start and goal, and picks a place in each by its pheromone. Its places
are the control points of a smooth curve, which is timed within the vehicle's limits and costed against the
map and against the trajectories of the drones planned before.
"""

from typing import NamedTuple

import numpy as np

from volery.limits import Limits, derive_limits
from volery.map.atlas import atlas_of
from volery.map.field import SiteField, bounds_slack, slack
from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vectors import norm, vec
from volery_trainer.baselines.timetable import Timetable, ends_of

_GATES, _ANTS, _ROUNDS, _ELITE = 7, 48, 30, 4
_PLACES = np.array([(side, up) for side in range(-5, 6) for up in range(-2, 3)], float)
_DELAYS = np.arange(8.0)  # the first choice: how long to wait at the start
_EVAPORATION = 0.2
_SAMPLES, _STEPS = 64, 160
_BREACH_S = 100.0


class Settings(NamedTuple):
    speed: float  # as a share of the top speed
    thrust: float  # as a share of the vehicle's
    radius: float  # kept from other drones, in separations
    margin: float  # from the map, in clearances
    spread: float  # between the places of a gate, in separations


def _spline_weights() -> Array:
    """A cubic B-spline over the start, the gates and the goal, with each end tripled so that it is reached."""
    knots = np.clip(np.arange(-2, _GATES + 4), 0, _GATES + 1)
    away = np.abs(np.linspace(1, len(knots) - 2, _SAMPLES)[:, None] - np.arange(len(knots)))
    return (np.maximum(2 - away, 0) ** 3 - 4 * np.maximum(1 - away, 0) ** 3) / 6 @ np.eye(_GATES + 2)[knots]


def _timed(curves: Array, speed: float, thrust: float) -> Array:
    """The time at each point of each curve, from rest to rest, slowing for the bends."""
    legs = np.diff(curves, axis=1)
    lengths = np.maximum(np.linalg.norm(legs, axis=2), 1e-6)
    bends = np.linalg.norm(np.diff(legs / lengths[..., None], axis=1), axis=2) * 2 / (lengths[:, 1:] + lengths[:, :-1])
    caps = np.pad(np.minimum(speed**2, 0.7 * thrust / np.maximum(bends, 1e-9)), ((0, 0), (1, 1)))
    gained = 2 * thrust * np.pad(lengths.cumsum(axis=1), ((0, 0), (1, 0)))
    rising = np.minimum.accumulate(caps - gained, axis=1) + gained
    falling = np.minimum.accumulate((caps + gained)[:, ::-1], axis=1)[:, ::-1] - gained
    speeds = np.sqrt(np.maximum(np.minimum(rising, falling), 1e-9))
    return np.pad((2 * lengths / (speeds[:, 1:] + speeds[:, :-1])).cumsum(axis=1), ((0, 0), (1, 0)))


@kernel
def _intrusions(
    site: SiteField, tracks: Array, earlier: Array, margin_m: float, radius_m: float, depths: Array
) -> None:
    for ant in range(len(tracks)):
        for step in range(1, tracks.shape[1]):
            before, point = vec(tracks[ant, step - 1]), vec(tracks[ant, step])
            if norm(point - before) > 0.0:
                depths[ant] += margin_m - min(slack(site, before, point, margin_m), bounds_slack(site, point))
            for other in range(len(earlier)):
                depths[ant] += max(radius_m - norm(vec(earlier[other, step]) - point), 0.0)


def _colony(
    limits: Limits,
    site: SiteField,
    settings: Settings,
    ends: Array,
    earlier: Array,
    clock: Array,
    rng: np.random.Generator,
) -> Array:
    """One drone's place at each time of the clock."""
    heading = (ends[1] - ends[0])[:2] + np.array([1e-9, 0])
    axes = np.array([[*heading[::-1] * (-1, 1) / np.linalg.norm(heading), 0], [0, 0, 1]])
    sideways, line = settings.spread * limits.separation_m * _PLACES @ axes, np.linspace(ends[0], ends[1], _GATES + 2)
    nearby = np.exp(-np.square(_PLACES[:, None] - _PLACES).sum(axis=2) / 4)  # an ant prefers a gentle turn
    pheromones, weights = [np.exp(-_DELAYS / 3), *np.ones((_GATES, len(_PLACES)))], _spline_weights()
    best_s, best = np.inf, np.empty(0)
    for _ in range(_ROUNDS):
        choices, appeal = [], np.ones((_ANTS, 1))
        for pheromone in pheromones:
            choices.append(
                (np.log(pheromone * appeal + 1e-12) + rng.gumbel(size=(_ANTS, len(pheromone)))).argmax(axis=1)
            )
            appeal = nearby[choices[-1] if len(choices) > 1 else np.full(_ANTS, len(_PLACES) // 2)]
        if not best.size:  # the first ant flies straight
            choices[0][0] = 0
            for choice in choices[1:]:
                choice[0] = len(_PLACES) // 2
        curves = weights @ (line + np.pad(sideways[np.transpose(choices[1:])], ((0, 0), (1, 1), (0, 0))))
        times = _timed(curves, settings.speed * limits.max_speed, settings.thrust * limits.thrust)
        times += _DELAYS[choices[0], None] * 3 * limits.separation_m / limits.max_speed
        tracks = np.array(
            [[np.interp(clock, when, axis) for axis in curve.T] for when, curve in zip(times, curves, strict=True)]
        )
        tracks, depths = np.ascontiguousarray(tracks.swapaxes(1, 2)), np.zeros(_ANTS)
        _intrusions(
            site,
            tracks,
            earlier,
            settings.margin * limits.clearance_m,
            settings.radius * limits.vertical_separation_m,
            depths,
        )
        costs_s = times[:, -1] + _BREACH_S * (depths / limits.separation_m + (times[:, -1] > clock[-2]))
        elite = costs_s.argsort()[:_ELITE]
        if costs_s[elite[0]] < best_s:
            best_s, best, best_choices = costs_s[elite[0]], tracks[elite[0]], [choice[elite[0]] for choice in choices]
        for pheromone, choice, best_choice in zip(pheromones, choices, best_choices, strict=True):
            pheromone *= 1 - _EVAPORATION
            np.add.at(pheromone, [*choice[elite], best_choice], [*best_s / costs_s[elite] / 2, 2.0])
    return best


def plan_by_ants(mission: Mission, settings: Settings, seed: int) -> Timetable:
    limits, site, rng = derive_limits(mission), atlas_of(mission).site, np.random.default_rng([seed, 7])
    starts, goals = ends_of(mission)
    speed, longest_m = settings.speed * limits.max_speed, np.linalg.norm(goals - starts, axis=1).max()
    slowest_s = 1.6 * (longest_m / speed + speed / (settings.thrust * limits.thrust))
    clock = np.linspace(0, slowest_s + 3 * _DELAYS[-1] * limits.separation_m / limits.max_speed, _STEPS)
    positions = np.zeros((len(starts), _STEPS, 3))
    order = (starts @ (starts - goals).mean(axis=0)).argsort(kind="stable")  # those in front go first
    for done, drone in enumerate(order):
        ends = np.array([starts[drone], goals[drone]])
        positions[drone] = _colony(limits, site, settings, ends, positions[order[:done]], clock, rng)
        positions[drone, -2:] = goals[drone]
    return Timetable(clock[1], positions, np.asarray(np.gradient(positions, clock[1], axis=1)))
