"""The navigation filter's state, and how the IMU carries it forward.

Attitude is one rotation shared by the three models, and a small correction in each. The models are: all is
well; the IMU is shaken, or the manoeuvre is hard; and GPS suffers interference.
"""

import math
from typing import Annotated, NamedTuple

from volery.numeric.jit import inline_kernel, kernel, simd_kernel
from volery.numeric.records import Array, Record, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import cross, put, unit, vec
from volery.perception.imm import MODELS, STATES, Bank, mean_of
from volery.samples import GRAVITY

POSITION, VELOCITY, TILT, ACCEL_BIAS, GYRO_BIAS, GPS_BIAS, BARO_BIAS = 0, 3, 6, 9, 12, 15, 18
NOMINAL, SHAKEN, JAMMED = range(MODELS)
GPS_BIAS_TIME_S = 60.0
_SMALL_TURN = 0.04

# Noise densities, for each model, per root second.
_ACCEL_NOISE, _GYRO_NOISE = (0.03, 0.3, 0.03), (0.001, 0.005, 0.001)
_BLIND_ACCEL_NOISE = (1.0, 5.0, 1.0)  # with no IMU, the manoeuvre itself is the noise
_ACCEL_BIAS_WALK, _GYRO_BIAS_WALK, _BARO_BIAS_WALK = 0.003, 0.0001, 0.05


class Axes(NamedTuple):
    """The body's axes in the site frame."""

    forward: Vec
    left: Vec
    up: Vec


class Inertial(Record):
    bank: Bank
    time_s: float
    aligned: bool
    attitude: Annotated[Array, "f8", 3, 3]  # rows of forward, left, up
    force: Triple  # the last IMU sample
    rate: Triple
    gps_bias_variance: float


@kernel
def axes_of(attitude: Array) -> Axes:
    return Axes(vec(attitude[0]), vec(attitude[1]), vec(attitude[2]))


@kernel
def set_axes(attitude: Array, axes: Axes) -> None:
    put(attitude[0], axes.forward)
    put(attitude[1], axes.left)
    put(attitude[2], axes.up)


@inline_kernel
def to_site(axes: Axes, body: Vec) -> Vec:
    return axes.forward * body.x + axes.left * body.y + axes.up * body.z


@inline_kernel
def turned(axes: Axes, rotation: Vec) -> Axes:
    """By a rotation vector of the site frame (Rodrigues). For one IMU step, the series is exact to rounding."""
    square = rotation @ rotation
    if square < _SMALL_TURN**2:
        across = 1.0 - square * (1.0 / 6.0 - square * (1.0 / 120.0 - square * (1.0 / 5040.0)))
        inward = 0.5 - square * (1.0 / 24.0 - square * (1.0 / 720.0 - square * (1.0 / 40320.0)))
    else:
        across, inward = math.sin(math.sqrt(square)) / math.sqrt(square), (1.0 - math.cos(math.sqrt(square))) / square
    forward, left, up = cross(rotation, axes.forward), cross(rotation, axes.left), cross(rotation, axes.up)
    return Axes(
        axes.forward + forward * across + cross(rotation, forward) * inward,
        axes.left + left * across + cross(rotation, left) * inward,
        axes.up + up * across + cross(rotation, up) * inward,
    )


@kernel
def rotated(axes: Axes, rotation: Vec) -> Axes:
    """Turned, and squared up again."""
    forward, _, up = turned(axes, rotation)
    up = unit(up)
    left = unit(cross(up, forward))
    return Axes(cross(left, up), left, up)


@kernel
def mean_vector(bank: Bank, first: int) -> Vec:
    return Vec(mean_of(bank, first), mean_of(bank, first + 1), mean_of(bank, first + 2))


@kernel
def fold_tilt(state: Inertial) -> None:
    """Move the models' common correction into the shared attitude, so that theirs stay small."""
    tilt = mean_vector(state.bank, TILT)
    set_axes(state.attitude, rotated(axes_of(state.attitude), tilt))
    for model in range(MODELS):
        put(state.bank.means[model, TILT:], vec(state.bank.means[model, TILT:]) - tilt)


@inline_kernel
def _part(covariance: Array, first: int, column: int) -> Vec:
    return Vec(covariance[first, column], covariance[first + 1, column], covariance[first + 2, column])


@inline_kernel
def _add_to_part(covariance: Array, first: int, column: int, change: Vec) -> None:
    covariance[first, column] += change.x
    covariance[first + 1, column] += change.y
    covariance[first + 2, column] += change.z


@simd_kernel
def _transition(bank: Bank, model: int, axes: Axes, force: Vec, step_s: float, inertial: bool, decay: float) -> None:
    """Multiply from the left by the transition's Jacobian, which is mostly the identity."""
    covariance = bank.covariances[model]  # taken here, so that the compiler knows its shape
    for axis in range(3):
        for column in range(STATES):
            covariance[POSITION + axis, column] += covariance[VELOCITY + axis, column] * step_s
            covariance[GPS_BIAS + axis, column] *= decay
    for column in range(STATES if inertial else 0):
        tilt = _part(covariance, TILT, column)
        pushed = cross(tilt, force) - to_site(axes, _part(covariance, ACCEL_BIAS, column))
        _add_to_part(covariance, VELOCITY, column, pushed * step_s)
        _add_to_part(covariance, TILT, column, to_site(axes, _part(covariance, GYRO_BIAS, column)) * -step_s)


@kernel
def _spread(state: Inertial, model: int, axes: Axes, force: Vec, step_s: float, inertial: bool) -> None:
    covariance, decay = state.bank.covariances[model], math.exp(-step_s / GPS_BIAS_TIME_S)
    _transition(state.bank, model, axes, force, step_s, inertial, decay)
    for row in range(STATES):
        for column in range(row):
            covariance[row, column], covariance[column, row] = covariance[column, row], covariance[row, column]
    _transition(state.bank, model, axes, force, step_s, inertial, decay)
    accel = _ACCEL_NOISE[model] if inertial else _BLIND_ACCEL_NOISE[model]
    gyro = _GYRO_NOISE[model] if inertial else 0.3
    for axis in range(3):
        for first, noise in (
            (VELOCITY, accel),
            (TILT, gyro),
            (ACCEL_BIAS, _ACCEL_BIAS_WALK),
            (GYRO_BIAS, _GYRO_BIAS_WALK),
        ):
            covariance[first + axis, first + axis] += noise * noise * step_s
        covariance[POSITION + axis, POSITION + axis] += accel * accel * step_s**3 / 3.0
        covariance[GPS_BIAS + axis, GPS_BIAS + axis] += state.gps_bias_variance * (1.0 - decay * decay)
        state.bank.means[model, GPS_BIAS + axis] *= decay
    covariance[BARO_BIAS, BARO_BIAS] += _BARO_BIAS_WALK**2 * step_s


@kernel
def propagate(state: Inertial, force: Vec, rate: Vec, step_s: float, inertial: bool) -> None:
    """Carry every model forward, by an IMU sample or else at constant velocity."""
    bank, gyro_bias = state.bank, mean_vector(state.bank, GYRO_BIAS)
    turn = to_site(axes_of(state.attitude), rate - gyro_bias) * (step_s * inertial)
    axes = rotated(axes_of(state.attitude), turn * 0.5)
    for model in range(MODELS):
        mean = bank.means[model]
        sensed, acceleration = to_site(axes, force - vec(mean[ACCEL_BIAS:])), Vec(0.0, 0.0, 0.0)
        if inertial:
            acceleration = sensed + cross(vec(mean[TILT:]), sensed) - Vec(0.0, 0.0, GRAVITY)
            put(mean[TILT:], vec(mean[TILT:]) - to_site(axes, vec(mean[GYRO_BIAS:]) - gyro_bias) * step_s)
        put(mean, vec(mean) + (vec(mean[VELOCITY:]) + acceleration * (0.5 * step_s)) * step_s)
        put(mean[VELOCITY:], vec(mean[VELOCITY:]) + acceleration * step_s)
        _spread(state, model, axes, sensed, step_s, inertial)
    set_axes(state.attitude, rotated(axes, turn * 0.5))
    state.time_s += step_s


@kernel
def restart(bank: Bank, state: int, value: float, sigma: float) -> None:
    """Forget one state."""
    for model in range(MODELS):
        for other in range(STATES):
            bank.covariances[model, state, other] = bank.covariances[model, other, state] = 0.0
        bank.means[model, state], bank.covariances[model, state, state] = value, sigma * sigma


@kernel
def align(state: Inertial, yaw: float, yaw_sigma: float) -> None:
    """Take the last specific force for gravity, which holds in a hover."""
    up = unit(vec(state.force))  # the site's, in the body
    level = unit(Vec(1.0, 0.0, 0.0) - up * up.x)
    beside, cosine, sine = cross(up, level), math.cos(yaw), math.sin(yaw)
    east, north = level * cosine - beside * sine, level * sine + beside * cosine
    set_axes(state.attitude, Axes(Vec(east.x, north.x, up.x), Vec(east.y, north.y, up.y), Vec(east.z, north.z, up.z)))
    for axis in range(3):
        restart(state.bank, TILT + axis, 0.0, yaw_sigma if axis == 2 else 0.1)
        restart(state.bank, ACCEL_BIAS + axis, 0.0, 0.2)
        restart(state.bank, GYRO_BIAS + axis, 0.0, 0.005)
    state.aligned = True
