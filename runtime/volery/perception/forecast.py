"""Where a track will be: each manoeuvre's answer weighted by belief, and corrected by the track's own habits.

The habits are gains on a few cues, fitted by recursive least squares to how its forecasts of a second ahead
have missed. They start at zero for every track: nothing is trained beforehand.
"""

import math

from volery.numeric.jit import kernel
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, at_most, clamp, norm, put, unit, vec
from volery.perception.tracks import AGILE, CUES, HOVER, PURSUE, RECALLED, STEADY, TURN, Habits, Track, velocity_of

_LESSON_S = 1.0
_FADING_S = 1.0  # of an acceleration that is not a turn
_PURSUIT_TIME_S = 1.5  # how soon a pursuer swings onto its quarry
_GAIN_VARIANCE, _GAIN_DRIFT, _USUAL_MISS_M, _NOISE_VARIANCES = 5.0, 1e-5, 0.3, 300.0
_LAGS = (1, 2, 4, 6, 10, 14, 20)  # steps back along the trail
_MOST_HABIT = 2.0  # times the correction at one second


@kernel
def _by_belief(track: Track, ahead_s: float, quarry: Vec) -> Vec:
    steady, agile, belief = track.filters[STEADY], track.filters[AGILE], track.belief
    position = vec(steady.state[0]) + (vec(agile.state[0]) - vec(steady.state[0])) * track.strain
    straight, fading_s = velocity_of(track) * ahead_s, _FADING_S * (1.0 + 3.0 * belief[TURN])
    bend = vec(agile.state[2]) * (fading_s * (ahead_s + fading_s * math.expm1(-ahead_s / fading_s)))
    moved = straight * (1.0 - belief[HOVER] * (1.0 - track.strain))
    moved += at_most(bend, norm(straight) + 1.0) * max(track.strain, 0.5 * belief[TURN])
    swung = clamp(1.0 - _PURSUIT_TIME_S / max(ahead_s, TINY), 0.0, 1.0)
    chase = unit(quarry - position) * min(norm(straight), norm(quarry - position))
    return position + moved + (chase - moved) * (swung * belief[PURSUE])


@kernel
def _cue(track: Track, index: int) -> Vec:
    """Its velocity, what the beliefs add to flying straight on, and how its past velocities differ."""
    position, velocity = vec(track.filters[AGILE].state[0]), vec(track.filters[AGILE].state[1])
    if index == 0:
        return velocity * 0.2
    if index == 1:
        return _by_belief(track, _LESSON_S, position) - position - velocity * _LESSON_S
    earlier = track.habits.trail[_LAGS[index - 2]]
    return (position - vec(earlier)) * (1.0 / max(track.time_s - earlier[3], 0.05)) - velocity


@kernel
def habitual_offset(track: Track) -> Vec:
    """The correction to a forecast of one second ahead."""
    offset = Vec(0.0, 0.0, 0.0)
    for index in range(CUES if track.habits.count else 0):
        offset += _cue(track, index) * track.habits.gains[index]
    return offset


@kernel
def forecast(track: Track, ahead_s: float, quarry: Vec, habit: Vec) -> Vec:
    """`ahead_s` after its last detection. `quarry` is where this drone will then be, as a pursuer would want."""
    return _by_belief(track, ahead_s, quarry) + habit * min((ahead_s / _LESSON_S) ** 2, _MOST_HABIT)


@kernel
def _fit(habits: Habits, slot: int, axis: int, miss: float) -> None:
    for row in range(CUES):
        miss -= habits.gains[row] * habits.cues[slot, row, axis]
    spread = max(_USUAL_MISS_M, abs(miss)) + _NOISE_VARIANCES * habits.noise_m**2  # a wild miss counts for less
    for row in range(CUES):
        habits.scratch[row] = 0.0
        for column in range(CUES):
            habits.scratch[row] += habits.covariance[row, column] * habits.cues[slot, column, axis]
        spread += habits.scratch[row] * habits.cues[slot, row, axis]
    for row in range(CUES):
        habits.gains[row] += habits.scratch[row] * miss / spread
        for column in range(CUES):
            habits.covariance[row, column] -= habits.scratch[row] * habits.scratch[column] / spread
        habits.covariance[row, row] += _GAIN_DRIFT


@kernel
def learn(track: Track, quarry: Vec) -> None:
    """Mark the forecasts that have come due, and note a new one. Call it about five times a second."""
    habits, agile = track.habits, track.filters[AGILE]
    for row in range(CUES if habits.count == 0 else 0):
        habits.gains[row] = 0.0
        for column in range(CUES):
            habits.covariance[row, column] = _GAIN_VARIANCE * (row == column)
    for slot in range(min(habits.count, RECALLED)):
        overdue_s = track.time_s - habits.due_s[slot]
        if -0.01 <= overdue_s < 0.3:
            miss = vec(agile.state[0]) - vec(agile.state[1]) * overdue_s - vec(habits.expected[slot])
            for axis, part in enumerate((miss.x, miss.y, miss.z)):
                _fit(habits, slot, axis, part)
            habits.due_s[slot] = -math.inf
    slot, habits.count = habits.count % RECALLED, habits.count + 1
    habits.due_s[slot] = track.time_s + _LESSON_S
    put(habits.expected[slot], _by_belief(track, _LESSON_S, quarry))
    for index in range(CUES):
        put(habits.cues[slot, index], _cue(track, index))
