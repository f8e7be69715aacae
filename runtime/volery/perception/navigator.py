"""A navigation solution from raw sensors, whose samples may come late and in any order.

Samples wait in a queue sorted by time, and the filter runs `LATENCY_S` behind the present. The IMU samples
still in the queue carry its estimate up to now.
"""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np

from volery.limits import SIGMAS
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Record, Table, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, norm, put, vec
from volery.perception import aiding
from volery.perception.aiding import IMU, Aided, Reading, correct
from volery.perception.imm import variance_of
from volery.perception.inertial import (
    ACCEL_BIAS,
    GYRO_BIAS,
    POSITION,
    VELOCITY,
    axes_of,
    mean_vector,
    propagate,
    to_site,
    turned,
)
from volery.samples import GRAVITY, Barometer, Gps, Heading, Imu, RawSample, VisionFix, triple

LATENCY_S = 0.3
QUEUE, _KEPT_FOR_AIDS = 4096, 256  # samples within LATENCY_S; an IMU cannot crowd out the rest
_IMU_GAP_S = 0.15  # past this, a sample says nothing of the time since the last
_REALIGN_AFTER_S = 1.0
_SECOND_OPINION_S = 1.0
_EARLY_S = 0.1
_MOST_FORCE, _MOST_RATE, _MOST_VALUE = 1e3, 1e2, 1e8


class Queue(Record):
    aided: Aided
    count: int
    readings: Annotated[Table[Reading], Reading, QUEUE]


@kernel
def _enqueue(queues: Table[Queue], kind: int, row: tuple[float, ...], now_s: float) -> bool:
    """Take a row laid out like a `Reading`, if it is sane and neither too late nor repeated."""
    queue, time_s, first, second = queues[0], row[0], Vec(row[1], row[2], row[3]), Vec(row[4], row[5], row[6])
    if kind == IMU:
        sane = norm(first) < _MOST_FORCE and norm(second) < _MOST_RATE
    else:
        sane = norm(first) + norm(second) < _MOST_VALUE and 0.0 < row[7] < _MOST_VALUE and 0.0 < row[8] < _MOST_VALUE
    if not (
        sane
        and queue.aided.inertial.time_s <= time_s <= now_s + _EARLY_S
        and queue.count < QUEUE - _KEPT_FOR_AIDS * (kind == IMU)
    ):
        return False
    slot = queue.count
    while slot > 0 and queue.readings[slot - 1].time_s >= time_s:
        slot -= 1
        if queue.readings[slot].time_s == time_s and queue.readings[slot].kind == kind:
            return False
    while slot < queue.count and queue.readings[slot].time_s == time_s and queue.readings[slot].kind < kind:
        slot += 1
    for later in range(queue.count, slot, -1):
        queue.readings[later] = queue.readings[later - 1]
    reading, queue.count = queue.readings[slot], queue.count + 1
    reading.time_s, reading.sigma, reading.second_sigma, reading.kind = time_s, row[7], row[8], kind
    put(reading.first, first)
    put(reading.second, second)
    return True


@kernel
def _advance(queue: Queue, index: int, until_s: float) -> None:
    """Bring the filter to a time, by the IMU sample that covers it: the next one at or after `index`."""
    aided, state = queue.aided, queue.aided.inertial
    while index < queue.count and queue.readings[index].kind != IMU:
        index += 1
    covered = index < queue.count and queue.readings[index].time_s - aided.imu_s <= _IMU_GAP_S
    state.aligned &= covered or until_s - aided.imu_s < _REALIGN_AFTER_S
    if aided.started and until_s > state.time_s:
        imu = queue.readings[min(index, queue.count - 1)] if covered else queue.readings[0]
        force, rate = vec(imu.first), vec(imu.second)
        # Where samples were lost, this one covers only the end of the gap, and the last one stands for its start.
        lost = clamp(1.0 - aided.imu_step_s / max(imu.time_s - aided.imu_s, TINY), 0.0, 1.0) if covered else 0.0
        force, rate = force + (vec(state.force) - force) * (0.5 * lost), rate + (vec(state.rate) - rate) * (0.5 * lost)
        propagate(state, force, rate, until_s - state.time_s, covered and state.aligned)
    state.time_s = max(state.time_s, until_s)


@kernel
def _run_filter(queue: Queue, until_s: float) -> None:
    aided, done = queue.aided, 0
    while done < queue.count and (queue.readings[done].time_s <= until_s or not aided.started):
        reading = queue.readings[done]
        if aided.started or reading.kind != IMU:
            _advance(
                queue,
                done,
                reading.time_s if aided.started or reading.kind in (aiding.GPS, aiding.VISION_FIX) else -math.inf,
            )
        if reading.kind == IMU:
            aided.imu_step_s, aided.imu_s = min(reading.time_s - aided.imu_s, 1.05 * aided.imu_step_s), reading.time_s
            put(aided.inertial.rate, vec(reading.second))
            put(aided.inertial.force, vec(reading.first))
        else:
            correct(aided, reading)
        done += 1
    for index in range(done, queue.count):
        queue.readings[index - done] = queue.readings[index]
    queue.count -= done
    if aided.started and aided.inertial.time_s < until_s - _IMU_GAP_S:
        _advance(queue, queue.count, until_s)


@kernel
def _solve(queues: Table[Queue], fix: Array, now_s: float) -> bool:
    """Write time, sigma, position and velocity. Return whether there is a solution."""
    queue = queues[0]
    _run_filter(queue, now_s - LATENCY_S)
    state, bank = queue.aided.inertial, queue.aided.inertial.bank
    position, velocity, time_s = mean_vector(bank, POSITION), mean_vector(bank, VELOCITY), state.time_s
    axes, accel_bias, gyro_bias = axes_of(state.attitude), mean_vector(bank, ACCEL_BIAS), mean_vector(bank, GYRO_BIAS)
    acceleration = Vec(0.0, 0.0, 0.0)
    for index in range(queue.count if state.aligned else 0):
        reading = queue.readings[index]
        step_s = reading.time_s - time_s
        if reading.kind == IMU and 0.0 < step_s <= _IMU_GAP_S:
            half_turn = to_site(axes, vec(reading.second) - gyro_bias) * (0.5 * step_s)
            axes = turned(axes, half_turn)
            acceleration = to_site(axes, vec(reading.first) - accel_bias) - Vec(0.0, 0.0, GRAVITY)
            position += (velocity + acceleration * (0.5 * step_s)) * step_s
            axes, velocity, time_s = turned(axes, half_turn), velocity + acceleration * step_s, reading.time_s
    sigma_m, ahead_s = 0.0, max(now_s - state.time_s, 0.0)
    for axis in range(3):
        drift_m = math.sqrt(variance_of(bank, VELOCITY + axis)) * ahead_s
        sigma_m = max(sigma_m, math.sqrt(variance_of(bank, POSITION + axis)) + drift_m)
    if state.time_s - queue.aided.vision_s > _SECOND_OPINION_S:  # GPS alone cannot say which of two places is true
        sigma_m += queue.aided.dispute_m / SIGMAS
    fix[0], fix[1] = now_s, sigma_m
    put(fix[2:], position + velocity * (now_s - time_s))
    put(fix[5:], velocity)
    return queue.aided.started


class Navigator:
    def __init__(self) -> None:
        queues, self.fix = many(Queue, 1), np.zeros(8)
        self.aided = queues[0].aided
        self.aided.inertial.time_s = self.aided.imu_s = self.aided.vision_s = -math.inf
        self.aided.imu_step_s = _IMU_GAP_S
        self.aided.inertial.attitude[:] = np.eye(3)
        self._enqueue = bound(_enqueue, queues, then=(IMU, (0.0,) * 9, 0.0))
        self.solve: Callable[[float], bool] = bound(_solve, queues, self.fix, then=(0.0,))
        """Whether there is a solution at this time. `fix` then holds its time, sigma, position and velocity."""

    def add(self, sample: RawSample, now_s: float) -> None:
        """Raises ValueError or TypeError for a sample that cannot be used."""
        if isinstance(sample, Imu):
            kind, values = IMU, (*triple(sample.specific_force), *triple(sample.angular_rate), 0.0, 0.0)
        elif isinstance(sample, Gps):
            kind = aiding.GPS
            values = (*triple(sample.position), *triple(sample.velocity), sample.position_sigma, sample.velocity_sigma)
        elif isinstance(sample, Heading | Barometer):
            kind, value = (
                (aiding.HEADING, sample.yaw) if isinstance(sample, Heading) else (aiding.BAROMETER, sample.height)
            )
            values = (value, 0.0, 0.0, 0.0, 0.0, 0.0, sample.sigma, 1.0)
        else:
            kind, vector = (
                (aiding.VISION_FIX, sample.position)
                if isinstance(sample, VisionFix)
                else (aiding.VISION_VELOCITY, sample.velocity)
            )
            values = (*triple(vector), 0.0, 0.0, 0.0, sample.sigma, 1.0)
        if not self._enqueue(kind, (sample.time_s, *values), now_s):
            raise ValueError
