"""Corrects the navigation filter by one sample of GPS, vision, barometer or heading. Outliers are gated."""

import math

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Triple
from volery.numeric.vectors import norm, put, vec
from volery.perception.imm import MODELS, UNUSED, Bank, innovation, mean_of, mix, observe, reweigh
from volery.perception.inertial import (
    BARO_BIAS,
    GPS_BIAS,
    JAMMED,
    POSITION,
    TILT,
    VELOCITY,
    Inertial,
    align,
    fold_tilt,
    mean_vector,
    restart,
)

IMU, HEADING, GPS, BAROMETER, VISION_FIX, VISION_VELOCITY = range(6)

_GATE = 25.0  # on the squared normalised innovation, under the model that it suits best
_MODEL_TIME_S = 8.0  # how long a model holds, on average
_JAMMED_VARIANCE, _HEIGHT_VARIANCE = 100.0, 2.25
_GPS_BIAS_SHARE = 0.7  # of a receiver's stated error, taken to wander slowly: averaging does not remove it
_MOST_REFUSALS = 4
_LOST_AFTER_S = 5.0  # with every position refused for this long, it is the filter that is wrong


class Reading(Record):
    time_s: float
    first: Triple  # specific force, position or velocity; a yaw or a height comes first in it
    second: Triple  # angular rate, or GPS velocity
    sigma: float
    second_sigma: float
    kind: int


class Aided(Record):
    inertial: Inertial
    started: bool
    has_barometer: bool
    has_gps: bool
    imu_s: float
    imu_step_s: float  # the least of late
    refusals: int  # of positions and velocities, in a row
    height_refusals: int
    mixed_s: float
    placed_s: float  # when a position was last accepted
    vision_s: float
    gps_gap: Triple  # how far GPS has lately been from the estimate
    dispute_m: float  # the part of that which its noise cannot explain
    outliers: int


@kernel
def _term(model: int, axis: int, bias: int, sigma: float, is_gps: bool) -> tuple[int, float]:
    """The bias state and the variance of one axis of a measurement, under one model."""
    variance = sigma * sigma
    if is_gps:
        variance *= (_JAMMED_VARIANCE if model == JAMMED else 1.0) * (_HEIGHT_VARIANCE if axis == 2 else 1.0)
    return bias if bias == UNUSED else bias + axis, variance


@kernel
def _take(bank: Bank, state: int, bias: int, values: Array, sigma: float, is_gps: bool) -> bool:
    """Observe a run of states, unless that is an outlier to every model."""
    least = math.inf
    for model in range(MODELS):
        square = 0.0
        for axis, value in enumerate(values):
            offset, variance = _term(model, axis, bias, sigma, is_gps)
            gap, spread = innovation(bank, model, state + axis, offset, value, variance)
            square += gap * gap / spread
        least = min(least, square)
    for model in range(MODELS if least <= _GATE else 0):
        for axis, value in enumerate(values):
            offset, variance = _term(model, axis, bias, sigma, is_gps)
            observe(bank, model, state + axis, offset, value, variance)
    return least <= _GATE


@kernel
def _start(aided: Aided, reading: Reading) -> None:
    """Take a position on trust."""
    bank = aided.inertial.bank
    for axis in range(3):
        restart(bank, POSITION + axis, reading.first[axis], 100.0 * reading.sigma)
        restart(bank, VELOCITY + axis, reading.second[axis], 5.0)
    for model in range(MODELS):
        bank.weights[model] = 0.02 if model else 0.96
    aided.started, aided.has_barometer, aided.placed_s = True, False, reading.time_s


@kernel
def _take_position(aided: Aided, reading: Reading) -> bool:
    bank, is_gps = aided.inertial.bank, reading.kind == GPS
    if is_gps:
        aided.inertial.gps_bias_variance = (_GPS_BIAS_SHARE * reading.sigma) ** 2
        for axis in range(0 if aided.has_gps else 3):
            restart(bank, GPS_BIAS + axis, 0.0, _GPS_BIAS_SHARE * reading.sigma)
        aided.has_gps = True
    bias = GPS_BIAS if is_gps else UNUSED
    taken = aided.started and _take(bank, POSITION, bias, reading.first, reading.sigma, is_gps)
    if not taken and (not aided.started or reading.time_s - aided.placed_s > _LOST_AFTER_S):
        _start(aided, reading)
        taken = _take(bank, POSITION, bias, reading.first, reading.sigma, is_gps)
    aided.placed_s = reading.time_s if taken else aided.placed_s
    aided.vision_s = reading.time_s if taken and not is_gps else aided.vision_s
    if is_gps:
        gap = vec(reading.first) - mean_vector(bank, POSITION)
        put(aided.gps_gap, vec(aided.gps_gap) + (gap - vec(aided.gps_gap)) * 0.15)
        aided.dispute_m = max(norm(vec(aided.gps_gap)) - 4.0 * reading.sigma, 0.0)
    return (not is_gps or _take(bank, VELOCITY, UNUSED, reading.second, reading.second_sigma, True)) and taken


@kernel
def _take_heading(aided: Aided, reading: Reading) -> bool:
    state = aided.inertial
    if not state.aligned:
        if reading.time_s - aided.imu_s < 0.5:
            align(state, reading.first[0], reading.sigma)
        return True
    gap = reading.first[0] - math.atan2(state.attitude[0, 1], state.attitude[0, 0])
    reading.first[0] = (gap + math.pi) % (2.0 * math.pi) - math.pi
    return _take(state.bank, TILT + 2, UNUSED, reading.first[:1], reading.sigma, False)


@kernel
def _take_height(aided: Aided, reading: Reading) -> bool:
    bank = aided.inertial.bank
    if not aided.has_barometer:
        restart(bank, BARO_BIAS, reading.first[0] - mean_of(bank, POSITION + 2), 100.0)
        aided.has_barometer = True
    return _take(bank, POSITION + 2, BARO_BIAS, reading.first[:1], reading.sigma, False)


@kernel
def _doubt_motion(bank: Bank) -> None:
    for model in range(MODELS):
        for axis in range(3):
            for state, sigma in ((POSITION, 0.5), (VELOCITY, 1.0), (TILT, 0.1)):
                bank.covariances[model, state + axis, state + axis] += sigma * sigma


@kernel
def _doubt_height(bank: Bank, gap_m: float) -> None:
    for model in range(MODELS):
        for state, share in ((POSITION + 2, 0.5), (VELOCITY + 2, 0.25), (BARO_BIAS, 0.25)):
            bank.covariances[model, state, state] += (share * gap_m) ** 2


@kernel
def correct(aided: Aided, reading: Reading) -> None:
    bank, kind = aided.inertial.bank, reading.kind
    if not aided.started and kind not in (GPS, VISION_FIX):
        return
    if aided.started and kind in (GPS, VISION_FIX, VISION_VELOCITY):
        mix(bank, -math.expm1((aided.mixed_s - reading.time_s) / _MODEL_TIME_S) / MODELS)
    aided.mixed_s = aided.mixed_s if kind in (HEADING, BAROMETER) else reading.time_s
    if kind == HEADING:
        taken = _take_heading(aided, reading)
    elif kind == BAROMETER:
        taken = _take_height(aided, reading)
    elif kind == VISION_VELOCITY:
        taken = _take(bank, VELOCITY, UNUSED, reading.first, reading.sigma, False)
    else:
        taken = _take_position(aided, reading)
    aided.outliers += not taken
    if kind == BAROMETER:
        aided.height_refusals = 0 if taken else aided.height_refusals + 1
    elif kind != HEADING:
        aided.refusals = 0 if taken else aided.refusals + 1
    if aided.height_refusals >= 3 * _MOST_REFUSALS:  # either it or the filter has slipped: let the rest decide
        aided.height_refusals = 0
        _doubt_height(bank, reading.first[0] - mean_of(bank, POSITION + 2) - mean_of(bank, BARO_BIAS))
    if aided.refusals >= _MOST_REFUSALS:  # every sensor disagrees: most likely the IMU has misled the filter
        _doubt_motion(bank)
    reweigh(bank)
    if aided.inertial.aligned:
        fold_tilt(aided.inertial)
