"""Estimate: the drone's own state, from a navigation solution or raw sensors, and the commands it has been flying."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

from volery.failsafe import Cause
from volery.limits import SIGMAS, stopping_offset
from volery.numeric.jit import bound, kernel
from volery.numeric.motion import lagged
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, norm, put, vec
from volery.perception.navigator import Navigator
from volery.samples import Odometry, RawSample, Sample, VehicleStatus, triple
from volery.stages.state import NEVER, Drone, Memory

STALE_AFTER_S = 0.5
LATE_AFTER_CYCLES = 3.0
_JUMP_SEPARATIONS, _DOUBT_TIME_S = 0.1, 2.0
_SHORTFALL_MEMORY_S = 2.0
_MOST_SHORTFALL_S = 0.15  # of thrust
_BLIND_DRIFT_SHARE = 0.02  # of the top speed, by which the error grows without odometry
_MOST_BLIND_SEPARATIONS = 0.2  # and then no more: a drone told to stand still is taken to stay near
_MOST_FUSED_SEPARATIONS = 0.5  # a solution from raw sensors with a larger sigma is no solution
_MAX_DISTANCE_M, _MAX_SPEED = 1e8, 1e3

_LATE, _STALE, _JUMP = Cause.LATE_CYCLE.value, Cause.STALE_STATE.value, Cause.ESTIMATE_JUMP.value
_LOW_BATTERY, _NOT_IN_CONTROL = Cause.LOW_BATTERY.value, Cause.NOT_IN_CONTROL.value

Taker = Callable[[Any, float], None]  # takes a sample and the time; raises ValueError or TypeError to drop it


@kernel
def _predict(memory: Memory, now_s: float) -> int:
    limits, body = memory[0].limits, memory[0].body
    elapsed_s = 0.0 if body.time_s == NEVER else now_s - body.time_s
    body.time_s = now_s
    if elapsed_s < 0.0:
        body.fix_time_s = NEVER
        return _LATE
    flown_s = min(elapsed_s, STALE_AFTER_S + limits.cycle_s)
    position, velocity, acceleration = lagged(
        vec(body.position),
        vec(body.velocity),
        vec(body.acceleration),
        vec(body.setpoint[1]) * (1.0 - body.released),
        limits.vehicle_lag_s,
        flown_s,
    )
    put(body.position, position)
    put(body.velocity, velocity)
    put(body.acceleration, acceleration)
    put(body.shortfall, vec(body.shortfall) * math.exp(-elapsed_s / _SHORTFALL_MEMORY_S))
    if body.fix_sigma_m < _MOST_BLIND_SEPARATIONS * limits.separation_m:
        body.fix_sigma_m += _BLIND_DRIFT_SHARE * limits.max_speed * flown_s
    body.doubt_m = body.doubt_m * math.exp(-elapsed_s / _DOUBT_TIME_S) if body.doubt_m > limits.tracking_m else 0.0
    return _LATE if elapsed_s > LATE_AFTER_CYCLES * limits.cycle_s else 0


@kernel
def _correct(memory: Memory, time_s: float, sigma_m: float, position: Vec, velocity: Vec) -> bool:
    """Take a fix, if it is sane and the newest."""
    limits, body = memory[0].limits, memory[0].body
    age_s = body.time_s - time_s
    timely = time_s > body.fix_time_s and -limits.cycle_s - limits.clock_error_s <= age_s <= STALE_AFTER_S
    if not (
        timely and 0.0 <= sigma_m < _MAX_DISTANCE_M and norm(position) < _MAX_DISTANCE_M and norm(velocity) < _MAX_SPEED
    ):
        return False
    current = velocity + vec(body.acceleration) * age_s
    if body.fix_time_s != NEVER and not body.released:
        shortfall = vec(body.shortfall) + vec(body.velocity) - current
        put(body.shortfall, at_most(shortfall, _MOST_SHORTFALL_S * limits.thrust))
    position += (velocity + current) * (0.5 * age_s)
    jump_m, noise_m = norm(position - vec(body.position)), SIGMAS * math.hypot(sigma_m, body.fix_sigma_m)
    if (
        body.fix_time_s != NEVER
        and jump_m > noise_m + _JUMP_SEPARATIONS * limits.separation_m + norm(current) * limits.cycle_s
    ):
        body.doubt_m = max(body.doubt_m, jump_m)  # either place may be the true one
    put(body.position, position)
    put(body.velocity, current)
    body.fix_sigma_m, body.fix_time_s = sigma_m, time_s
    return True


@kernel
def _take_fix(memory: Memory, time_s: float, sigma_m: float, motion: tuple[float, ...]) -> bool:
    return _correct(memory, time_s, sigma_m, Vec(motion[0], motion[1], motion[2]), Vec(motion[3], motion[4], motion[5]))


@kernel
def _project(memory: Memory, fix: Array, fused: bool) -> int:
    """`fix` is the navigator's."""
    limits, body = memory[0].limits, memory[0].body
    if fused and fix[1] < _MOST_FUSED_SEPARATIONS * limits.separation_m:
        _correct(memory, fix[0], fix[1], vec(fix[2:]), vec(fix[5:]))
    lead = vec(body.position) + vec(body.velocity) * limits.lag_s
    lead_velocity = vec(body.velocity) + vec(body.acceleration) * limits.lag_s
    put(body.lead, lead)
    put(body.lead_velocity, lead_velocity)
    put(body.stop, lead + stopping_offset(limits, lead_velocity))
    body.sigma_m = body.fix_sigma_m + body.doubt_m / SIGMAS
    return _STALE * (body.time_s - body.fix_time_s > STALE_AFTER_S) | _JUMP * (body.doubt_m > 0.0)


class EstimateStage:
    """A ready navigation solution is used as it is. Raw sensors are fused only in its absence, never with it."""

    def __init__(self, drone: Drone, others: Mapping[type, Taker]) -> None:
        """`others` says who takes each kind of sample that is for a later stage."""
        self._body, self._min_battery, self.navigator = drone.body, drone.mission.safety.min_battery, Navigator()
        self._predict = bound(_predict, drone.memory, then=(0.0,))
        self._take_fix = bound(_take_fix, drone.memory, then=(0.0, 0.0, (0.0,) * 6))
        self._project = bound(_project, drone.memory, self.navigator.fix, then=(False,))
        self._status_causes, self._status_time_s, self._odometry_s, self._has_raw = 0, NEVER, NEVER, False
        self._takers: dict[type, Taker] = {
            Odometry: self._take_odometry,
            VehicleStatus: self._take_status,
            **dict.fromkeys(get_args(RawSample), self._take_raw),
            **others,
        }
        self._standing = False, False
        self._dropped: Counter[str] = Counter()

    def run(self, now_s: float, samples: Iterable[Sample]) -> int:
        causes = self._predict(now_s)
        for sample in samples:
            try:
                (self._takers.get(type(sample)) or self._taker_of_subclass(sample))(sample, now_s)
            except (TypeError, ValueError, OverflowError):
                self._dropped["bad_sample"] += 1
        fused = self._has_raw and self.navigator.solve(now_s) and not 0 <= now_s - self._odometry_s <= STALE_AFTER_S
        return causes | self._status_causes | self._project(fused)

    def _taker_of_subclass(self, sample: object) -> Taker:
        for kind, taker in self._takers.items():
            if isinstance(sample, kind):
                return taker
        raise TypeError

    def _take_raw(self, sample: RawSample, now_s: float) -> None:
        self._has_raw = True
        self.navigator.add(sample, now_s)

    def _take_odometry(self, sample: Odometry, now_s: float) -> None:
        motion = (*triple(sample.position), *triple(sample.velocity))
        if not self._take_fix(sample.time_s, sample.position_sigma, motion):
            raise ValueError
        self._odometry_s = now_s

    def _take_status(self, sample: VehicleStatus, now_s: float) -> None:
        time_s, battery = float(sample.time_s), None if sample.battery is None else float(sample.battery)
        if not min(self._status_time_s, now_s) <= time_s <= now_s + STALE_AFTER_S:
            raise ValueError
        self._status_time_s = time_s
        released = not (sample.in_control and sample.airborne)
        self._status_causes = _NOT_IN_CONTROL if released else 0
        if (released, not sample.airborne) != self._standing:  # a record's fields are slow to set from Python
            self._body.released, self._body.grounded = self._standing = released, not sample.airborne
        if battery is not None and not 0.0 <= battery <= 1.0:
            raise ValueError
        if battery is not None and battery <= self._min_battery:
            self._status_causes |= _LOW_BATTERY

    @property
    def dropped(self) -> Counter[str]:
        return self._dropped + Counter(outlier_sample=int(self.navigator.aided.outliers))
