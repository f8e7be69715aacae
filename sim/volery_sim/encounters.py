"""Simulated encounters between a drone and one intruder, labelled by the manoeuvre that made them."""

import math
from typing import NamedTuple

import numpy as np

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table, many
from volery.numeric.vectors import vec
from volery.perception.intent import FEATURES, IntentModel, is_due, judge
from volery.perception.tracks import CROSS, CRUISE, HOVER, MANOEUVRES, PURSUE, TURN, Track, begin, update
from volery_sim.intruders import steer

STEP_S, STEPS = 0.1, 100
_ERRORS_M, _CHANCE = np.array([0.5, 0.3]), 0.9  # of the radar and the camera
_NEAREST_M = 8.0  # an encounter ends here: the drone would have got out of the way


class Encounter(NamedTuple):
    """One row for each time that the track was judged."""

    features: Array
    beliefs: Array
    labels: Array


def _level(angle: float) -> Array:
    return np.array([np.cos(angle), np.sin(angle), 0.0])


def _opening(rng: np.random.Generator, label: int, own: Array, speed: float) -> tuple[Array, Array]:
    """Where the intruder starts, and its velocity. To `cross` is to come from a side on a collision course."""
    if label == CROSS:
        velocity = speed * _level(np.arctan2(own[1], own[0]) + rng.choice([-1, 1]) * rng.uniform(0.8, 2.35))
        return (own - velocity) * rng.uniform(11, 15) + rng.normal(0, 1.5, 3), velocity
    start = rng.uniform(40, 80) * _level(rng.uniform(0, 2 * np.pi)) + 3 * own + (0, 0, rng.normal(0, 4))
    if label == PURSUE:
        return start, -speed * start / np.linalg.norm(start)
    return start, (label != HOVER) * speed * (_level(rng.uniform(0, 2 * np.pi)) + np.array([0, 0, rng.normal(0, 0.05)]))


def encounter(rng: np.random.Generator, label: int, model: IntentModel) -> Encounter:
    """A third of them change manoeuvre halfway. The sensors and the tracker are those of a flight."""
    own, speed = rng.uniform(2, 10) * _level(rng.uniform(0, 2 * np.pi)), rng.uniform(3, 9)
    state, turn_rate = np.array(_opening(rng, label, own, speed)), rng.choice([-1, 1]) * rng.uniform(0.15, 0.6)
    labels = np.full(STEPS, label)
    if rng.random() < 1 / 3:
        labels[STEPS // 2 :] = rng.choice([CRUISE, TURN, HOVER, PURSUE] if label != CROSS else [TURN, HOVER, PURSUE])
    noise = rng.standard_normal((STEPS, 2, 3)) * _ERRORS_M[:, None]
    # The camera may be out of range throughout.
    noise[rng.random((STEPS, 2)) > _CHANCE * np.array([1, rng.random() < 0.7])] = np.nan
    out = Encounter(np.zeros((STEPS, FEATURES)), np.zeros((STEPS, len(MANOEUVRES))), np.zeros(STEPS, np.int64))
    count = _play(many(Track, 1), model, state, own, speed, turn_rate, labels, noise, out)
    return Encounter(*(rows[:count] for rows in out))


@kernel
def _play(
    tracks: Table[Track],
    model: IntentModel,
    state: Array,
    own: Array,
    speed: float,
    turn_rate: float,
    labels: Array,
    noise: Array,
    out: Encounter,
) -> int:
    track, count = tracks[0], 0
    for step in range(STEPS):
        time_s = step * STEP_S
        position = vec(own) * time_s
        steer(state, labels[step], speed, turn_rate, position, STEP_S)
        if (vec(state[0]) - position) @ (vec(state[0]) - position) < _NEAREST_M**2:
            break
        for sensor in range(2):
            seen = vec(state[0]) + vec(noise[step, sensor])
            if not math.isnan(seen.x) and track.hits:
                update(track, time_s, seen, _ERRORS_M[sensor])
            elif not math.isnan(seen.x):
                begin(track, time_s, seen, _ERRORS_M[sensor])
        if is_due(track):
            judge(model, track, position, vec(own), out.features[count], out.beliefs[count])
            for kind in range(len(MANOEUVRES)):
                out.beliefs[count, kind] = track.belief[kind]
            out.labels[count], count = labels[step], count + 1
    return count


def encounters(seed: int, count: int, model: IntentModel) -> list[Encounter]:
    rng = np.random.default_rng([seed, 4])
    return [found for index in range(count) if len((found := encounter(rng, index % len(MANOEUVRES), model)).labels)]
