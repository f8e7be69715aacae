"""A belief over an intruder's manoeuvre: AG-DRL's intention layer (3.1), an SVM read by an HMM.

The SVM names a manoeuvre from the track's motion, as seen from this drone. The HMM knows how often it is
wrong and how seldom manoeuvres change, and keeps the belief. Both are trained offline, and ship in the bundle.
"""

import math
from typing import Annotated

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, cross, norm, unit, vec
from volery.perception.forecast import learn
from volery.perception.tracks import AGILE, MANOEUVRES, STEADY, Track

JUDGED_EVERY_S, JUDGED_AFTER_S = 0.2, 0.8
FEATURES, LANDMARKS = 10, 160
_KINDS = len(MANOEUVRES)
_MEMORY = 0.2  # of each new value in a running mean


class IntentModel(Record):
    """The SVM is linear over Gaussian kernels at fixed landmarks (Nystroem's method)."""

    trained: bool
    landmarks: Annotated[Array, "f8", LANDMARKS, FEATURES]
    sharpness: Annotated[Array, "f8", FEATURES]
    weights: Annotated[Array, "f8", LANDMARKS, _KINDS]
    offsets: Annotated[Array, "f8", _KINDS]
    transitions: Annotated[Array, "f8", _KINDS, _KINDS]
    emissions: Annotated[Array, "f8", _KINDS, _KINDS]  # of each answer of the SVM, given the manoeuvre
    first_belief: Annotated[Array, "f8", _KINDS]


INTENT_ARRAYS = tuple(name for name in IntentModel.__annotations__ if name != "trained")


@kernel
def is_due(track: Track) -> bool:
    return track.time_s - track.born_s >= JUDGED_AFTER_S and track.time_s - track.judged_s >= 0.95 * JUDGED_EVERY_S


@kernel
def describe(track: Track, position: Vec, velocity: Vec, features: Array) -> None:
    """Angles, rates and ratios, so that they hold at any scale. It advances the track's running means."""
    steady, agile = track.filters[STEADY], track.filters[AGILE]
    theirs, quick, to_us = vec(steady.state[1]), vec(agile.state[1]), position - vec(agile.state[0])
    heading, speed, closing = unit(quick), norm(quick), theirs - velocity
    off_aim = math.acos(clamp(unit(theirs + quick) @ unit(to_us), -1.0, 1.0))
    turning = cross(heading, vec(agile.state[2])).z / max(speed, 1.0)
    swing = cross(unit(to_us), velocity - quick).z / max(norm(to_us), TINY)  # of the line of sight
    share = 1.0 if track.judged_s == track.born_s else _MEMORY
    track.aim += share * (off_aim - track.aim)
    track.turning += _MEMORY * (turning - track.turning)
    track.swing += share * (swing - track.swing)
    track.judged_s = track.time_s

    features[0] = math.log1p(norm(theirs) / math.sqrt(steady.covariance[1, 1])) - math.log1p(
        1.0 / math.sqrt(steady.covariance[1, 1])
    )
    features[1], features[2] = math.sqrt(off_aim), math.sqrt(track.aim)
    features[3] = math.sqrt(min(abs(track.turning), 1.0))
    features[4] = math.sqrt(min(abs(cross(unit(theirs), vec(steady.state[2])).z) / max(norm(theirs), 1.0), 1.0))
    features[5] = math.sqrt(math.acos(clamp(unit(closing) @ unit(to_us), -1.0, 1.0)))  # small on a collision course
    features[6] = abs(unit(theirs) @ unit(velocity))
    features[7] = math.sqrt(min(abs(track.turning - track.swing), 1.0))  # a pursuer turns with the line of sight
    features[8] = math.sqrt(min(abs(track.swing), 1.0))
    features[9] = min(track.time_s - track.born_s, 4.0)


@kernel
def classify(model: IntentModel, features: Array, scores: Array) -> int:
    for kind in range(_KINDS):
        scores[kind] = model.offsets[kind]
    for landmark in range(LANDMARKS):
        square = 0.0
        for index in range(FEATURES):
            square += model.sharpness[index] * (features[index] - model.landmarks[landmark, index]) ** 2
        likeness = math.exp(-square)
        for kind in range(_KINDS):
            scores[kind] += likeness * model.weights[landmark, kind]
    best = 0
    for kind in range(1, _KINDS):
        best = kind if scores[kind] > scores[best] else best
    return best


@kernel
def believe(model: IntentModel, belief: Array, answer: int, first: bool, scratch: Array) -> None:
    """One step of the HMM's forward algorithm."""
    total = 0.0
    for kind in range(_KINDS):
        prior = 0.0
        for earlier in range(_KINDS):
            prior += belief[earlier] * model.transitions[earlier, kind]
        scratch[kind] = (model.first_belief[kind] if first else prior) * model.emissions[kind, answer]
        total += scratch[kind]
    for kind in range(_KINDS):
        belief[kind] = scratch[kind] / total


@kernel
def judge(model: IntentModel, track: Track, position: Vec, velocity: Vec, features: Array, scratch: Array) -> None:
    first = track.judged_s == track.born_s
    describe(track, position, velocity, features)
    learn(track, position)
    if model.trained:
        believe(model, track.belief, classify(model, features, scratch), first, scratch)
