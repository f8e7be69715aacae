"""One thing being tracked: two Kalman filters over its detections.

The steady filter takes it to fly straight, which gives a quiet velocity. The agile one follows its
acceleration. Axes are independent and alike, so they share one covariance.
"""

import math
from typing import Annotated

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import clamp, put, vec

MANOEUVRES = ("cruise", "turn", "hover", "pursue", "cross")
CRUISE, TURN, HOVER, PURSUE, CROSS = range(len(MANOEUVRES))
STEADY, AGILE = 0, 1
SENSORS = ("radar", "camera")

CUES, RECALLED, TRAIL = 9, 8, 21
_TRAIL_STEP_S = 0.09  # at least
_FIRST_SPEED_SIGMA = 8.0
_ACCELERATION_SIGMA, _ACCELERATION_TIME_S = (0.35, 2.0), (4.0, 2.0)
_GATE = 18.0


class Motion(Record):
    state: Annotated[Array, "f8", 3, 3]  # position, velocity, acceleration
    covariance: Annotated[Array, "f8", 3, 3]


class Habits(Record):
    """What has been learned of this one track, by comparing its forecasts with where it went."""

    gains: Annotated[Array, "f8", CUES]
    covariance: Annotated[Array, "f8", CUES, CUES]
    scratch: Annotated[Array, "f8", CUES]
    noise_m: float
    trail: Annotated[Array, "f8", TRAIL, 4]  # positions and their times, newest first
    count: int
    due_s: Annotated[Array, "f8", RECALLED]
    expected: Annotated[Array, "f8", RECALLED, 3]
    cues: Annotated[Array, "f8", RECALLED, CUES, 3]


class Track(Record):
    time_s: float
    born_s: float
    hits: int
    filters: Annotated[Table[Motion], Motion, 2]
    strain: float  # how badly the steady filter has lately fitted, from 0 to 1
    radius_m: float
    seen_s: Annotated[Array, "f8", len(SENSORS)]
    told_s: Annotated[Array, "f8", len(SENSORS)]  # when that detection reached us
    confidence: Annotated[Array, "f8", len(SENSORS)]
    existence: float  # the fused evidence, with half of what is undecided
    conflict: float
    belief: Annotated[Array, "f8", len(MANOEUVRES)]
    judged_s: float
    aim: float  # running means, for judging its intent
    turning: float
    swing: float
    is_threat: bool
    dodge: Triple  # the side on which the drone has begun to pass it
    habits: Habits


@kernel
def begin(track: Track, time_s: float, position: Vec, sigma_m: float) -> None:
    track.time_s = track.born_s = track.judged_s = time_s
    track.hits, track.strain, track.aim, track.turning, track.swing, track.radius_m = 1, 0.0, 0.0, 0.0, 0.0, 0.0
    put(track.dodge, Vec(0.0, 0.0, 0.0))
    track.habits.count, track.habits.noise_m = 0, sigma_m
    for entry in track.habits.trail:
        put(entry, position)
        entry[3] = time_s
    for kind in (STEADY, AGILE):
        motion = track.filters[kind]
        for row, sigma in enumerate((sigma_m, _FIRST_SPEED_SIGMA, _ACCELERATION_SIGMA[kind])):
            put(motion.state[row], position * (row == 0))
            put(motion.covariance[row], Vec(0.0, 0.0, 0.0))
            motion.covariance[row, row] = sigma * sigma
    for index in range(len(MANOEUVRES)):
        track.belief[index] = 1.0 * (index == CRUISE)
    for sensor in range(len(SENSORS)):
        track.seen_s[sensor] = track.told_s[sensor] = -math.inf


@kernel
def _stepped(matrix: Array, step_s: float, kept: float) -> None:
    first, second, third = vec(matrix[0]), vec(matrix[1]), vec(matrix[2])
    put(matrix[0], first + (second + third * (0.5 * step_s)) * step_s)
    put(matrix[1], second + third * step_s)
    put(matrix[2], third * kept)


@kernel
def _predict(motion: Motion, kind: int, step_s: float) -> None:
    kept = math.exp(-step_s / _ACCELERATION_TIME_S[kind])
    _stepped(motion.state, step_s, kept)
    _stepped(motion.covariance, step_s, kept)
    _stepped(motion.covariance.T, step_s, kept)
    noise = Vec(step_s * step_s / 6.0, step_s / 2.0, 1.0) * (_ACCELERATION_SIGMA[kind] * math.sqrt(1.0 - kept * kept))
    for row, share in enumerate((noise.x, noise.y, noise.z)):
        put(motion.covariance[row], vec(motion.covariance[row]) + noise * share)


@kernel
def misfit(track: Track, time_s: float, position: Vec, sigma_m: float) -> float:
    """How unlikely a detection is to be of this track. Infinite outside its gate."""
    motion, step_s = track.filters[AGILE], time_s - track.time_s
    gap = position - vec(motion.state[0]) - vec(motion.state[1]) * step_s
    spread = motion.covariance[0, 0] + 2.0 * abs(step_s) * motion.covariance[0, 1] + step_s**2 * motion.covariance[1, 1]
    spread += sigma_m**2 + step_s**4 * motion.covariance[2, 2]
    return (gap @ gap) / spread + 3.0 * math.log(spread) if gap @ gap < _GATE * spread else math.inf


@kernel
def _extend_trail(habits: Habits, time_s: float, position: Vec) -> None:
    if time_s - habits.trail[0, 3] >= _TRAIL_STEP_S:
        for row in range(TRAIL - 1, 0, -1):
            for column in range(4):
                habits.trail[row, column] = habits.trail[row - 1, column]
        put(habits.trail[0], position)
        habits.trail[0, 3] = time_s


@kernel
def update(track: Track, time_s: float, position: Vec, sigma_m: float) -> None:
    """A late detection is carried forward to the track's time."""
    step_s = time_s - track.time_s
    for kind in (STEADY, AGILE):
        motion = track.filters[kind]
        if step_s > 0.0:
            _predict(motion, kind, step_s)
        late_s = max(-step_s, 0.0)
        gap = position + vec(motion.state[1]) * late_s - vec(motion.state[0])
        first_row = vec(motion.covariance[0])
        spread = first_row.x + sigma_m**2 + late_s**2 * motion.covariance[1, 1]
        for row, share in enumerate((first_row.x, first_row.y, first_row.z)):
            put(motion.state[row], vec(motion.state[row]) + gap * (share / spread))
            put(motion.covariance[row], vec(motion.covariance[row]) - first_row * (share / spread))
    steady, agile = track.filters[STEADY], track.filters[AGILE]
    _extend_trail(track.habits, max(track.time_s, time_s), vec(agile.state[0]))
    apart = vec(agile.state[1]) - vec(steady.state[1])
    track.strain += 0.3 * (clamp((apart @ apart) / (3.0 * agile.covariance[1, 1]) - 0.3, 0.0, 1.0) - track.strain)
    track.time_s, track.hits = max(track.time_s, time_s), track.hits + 1


@kernel
def place_at(track: Track, time_s: float) -> Vec:
    return vec(track.filters[AGILE].state[0]) + velocity_of(track) * (time_s - track.time_s)


@kernel
def velocity_of(track: Track) -> Vec:
    steady, agile = vec(track.filters[STEADY].state[1]), vec(track.filters[AGILE].state[1])
    return steady + (agile - steady) * track.strain


@kernel
def sigma_ahead_m(track: Track, ahead_s: float) -> float:
    covariance = track.filters[STEADY].covariance
    return math.sqrt(covariance[0, 0] + 2.0 * ahead_s * covariance[0, 1] + ahead_s**2 * covariance[1, 1])
