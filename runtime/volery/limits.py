"""The numbers that every stage works from, derived once from the mission. docs/safety.md explains them."""

import math

import numpy as np

from volery.mission.itinerary import itineraries
from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Triple, one
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, norm, vec

SIGMAS = 5.0  # the position error that the margin covers, in standard deviations
BRAKING_SHARE = 0.92  # of the thrust, counted on for braking; the rest corrects errors on the way
_TRACKING_SHARE = 0.02  # of the separation, kept for the error in following a command
USUAL_SIGMA_SHARE = 0.04  # of the separation: the position error for which the speed cap is stated
PLAN_STEPS = 12
PAD_SEPARATIONS = 0.4  # between two drones on the ground
_SIGHT_RESERVE, _SCAN_AGE_S = 0.15, 0.2
_DOUBT_SEPARATIONS = 0.4  # a margin for position error past this slows the drone in proportion
_LEAST_DOUBT_SHARE = 0.1
_CYCLES_TO_TOP_SPEED = 6  # at least: with more thrust, one cycle is too coarse a step to steer by


class Limits(Record):
    cycle_s: float
    vehicle_lag_s: float
    lag_s: float  # as planned with: longer than the vehicle's where that keeps its jerk in bounds
    run_on_s: float  # for which a dead process's last setpoint is still flown
    settle_s: float  # the time constant with which a wanted velocity is tracked
    thrust: float  # m/s2
    braking: float  # m/s2
    max_speed: float
    max_climb: float
    max_descent: float
    drift: Triple  # the link's range keeps velocities within `speed_radius` of this one
    speed_radius: float
    top_speed: float  # the fastest that any drone of this fleet flies
    creep_speed: float  # slow enough to count as standing
    separation_m: float
    vertical_separation_m: float
    clearance_m: float
    tracking_m: float  # the margin for commands that are not followed exactly
    arrival_m: float
    period_s: float  # between broadcasts
    clock_error_s: float
    max_age_s: float
    patience_s: float  # the age past which a packet is late
    range_m: float  # infinite if the link covers the whole site
    plan_step_s: float


def stopping_spread(speed: float, drift_share: float, limits: Limits) -> float:
    """How far apart two drones' stopping points can move before they hear each other.

    Both have velocities in a ball of radius `speed`, whose centre is `drift_share` of that from zero.
    """
    blind_s = limits.max_age_s + limits.clock_error_s + limits.lag_s + 1.5 * limits.cycle_s + 2 * limits.run_on_s
    rim = speed * (drift_share + np.exp(2j * np.pi * np.arange(48) / 48))
    stops = rim * np.abs(rim) / (2 * limits.braking)
    return 2 * speed * blind_s + float(np.abs(stops[:, None] - stops).max())


def _cap_speed(limits: Limits, legs: Array) -> None:
    """Choose the ball of velocities that lets two strangers stop in time and flies the legs soonest.

    A fleet that all goes one way gets a ball shifted that way: its drones close on each other slowly.
    """
    room = limits.range_m - usual_spacing_m(limits)
    lengths = np.linalg.norm(legs, axis=1)
    heading = legs.sum(axis=0) / max(np.linalg.norm(legs.sum(axis=0)), TINY)
    cosines = legs @ heading / np.maximum(lengths, TINY)
    best_s = math.inf
    for share in (0.0, 0.15, 0.3, 0.45):
        low, high = 0.0, 2 * limits.max_speed
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (middle, high) if stopping_spread(middle, share, limits) <= room else (low, middle)
        speeds = low * (share * cosines + np.sqrt(1 - share**2 * (1 - cosines**2)))
        total_s = (lengths / np.clip(speeds, TINY, limits.max_speed)).sum()
        if total_s < 0.97 * best_s:
            best_s, limits.speed_radius, limits.drift[:] = total_s, low, heading * share * low
    limits.top_speed = min(limits.max_speed, limits.speed_radius + float(np.linalg.norm(limits.drift)))


def usual_spacing_m(limits: Limits) -> float:
    sigma = USUAL_SIGMA_SHARE * limits.separation_m
    return limits.vertical_separation_m + peer_margin_m(limits, sigma, sigma)


def derive_limits(mission: Mission) -> Limits:
    vehicle, link, bounds = mission.vehicle, mission.link, mission.site.bounds
    cycle_s, lag_s = 1 / mission.control.rate_hz, max(vehicle.response_time, 1e-4)
    thrust = min(vehicle.max_accel, vehicle.max_speed / (_CYCLES_TO_TOP_SPEED * cycle_s))
    if vehicle.max_jerk and 2 * thrust / vehicle.max_jerk > lag_s:
        # A lag of 2 thrust / jerk keeps even a full reversal in bounds. Less thrust then stops sooner.
        thrust = min(thrust, max(math.sqrt(vehicle.max_speed * vehicle.max_jerk / 3), lag_s * vehicle.max_jerk / 2))
        lag_s = 2 * thrust / vehicle.max_jerk
    run_on_s = vehicle.setpoint_timeout or 0.0
    sights_m = [sensor.range for _, sensor in mission.sensors if sensor]
    max_speed = vehicle.max_speed
    if sights_m:  # stop short of something that stands at the edge of the longest sight
        room_m = (max(sights_m) - mission.safety.clearance) * (1 - _SIGHT_RESERVE)
        max_speed = min(
            max_speed, stopping_speed(BRAKING_SHARE * thrust, lag_s + 2 * (cycle_s + run_on_s) + _SCAN_AGE_S, room_m)
        )
    covered = len(mission.drones) == 1 or link.range >= math.dist(bounds.min, bounds.max)
    limits = one(
        Limits,
        cycle_s=cycle_s,
        vehicle_lag_s=max(vehicle.response_time, 1e-4),
        lag_s=lag_s,
        run_on_s=run_on_s,
        settle_s=max(2 * cycle_s, 0.04 * vehicle.max_speed / thrust),
        thrust=thrust,
        braking=BRAKING_SHARE * thrust,
        max_speed=max_speed,
        max_climb=vehicle.max_climb or vehicle.max_speed,
        max_descent=vehicle.max_descent or vehicle.max_speed,
        speed_radius=max_speed,
        top_speed=max_speed,
        separation_m=mission.safety.separation,
        vertical_separation_m=mission.vertical_separation_m,
        # The second term covers what an autopilot's velocity loop adds to a command within one cycle.
        tracking_m=_TRACKING_SHARE * mission.safety.separation + 0.5 * thrust * cycle_s * (cycle_s + 0.2 * lag_s),
        clearance_m=mission.safety.clearance,
        arrival_m=mission.arrival_radius_m,
        period_s=1 / link.rate_hz,
        clock_error_s=link.clock_error,
        max_age_s=link.max_age_s,
        patience_s=max(link.max_age_s, 1.0),
        range_m=math.inf if covered else link.range,
    )
    if not covered:
        _cap_speed(limits, np.vstack([np.diff(route, axis=0) for route in itineraries(mission)]))
    limits.creep_speed = min(0.05 * limits.top_speed, 0.1 * limits.separation_m / limits.patience_s)
    # Long enough to stop, start again, and get round a neighbour.
    horizon_s = 2 * limits.top_speed / thrust + lag_s + 4 * limits.separation_m / limits.top_speed
    limits.plan_step_s = horizon_s / PLAN_STEPS
    return limits


@kernel
def peer_margin_m(limits: Limits, sigma_m: float, peer_sigma_m: float) -> float:
    return SIGMAS * math.hypot(sigma_m, peer_sigma_m) + limits.tracking_m


@kernel
def map_margin_m(limits: Limits, sigma_m: float) -> float:
    return SIGMAS * sigma_m + limits.tracking_m


@kernel
def speed_share(limits: Limits, sigma_m: float) -> float:
    """A large position error slows the drone. It also uses up range that was counted on for stopping."""
    doubt = clamp(_DOUBT_SEPARATIONS * limits.separation_m / max(SIGMAS * sigma_m, TINY), _LEAST_DOUBT_SHARE, 1.0)
    if limits.range_m == math.inf:
        return doubt
    usual_m = USUAL_SIGMA_SHARE * limits.separation_m
    room_m = limits.range_m - limits.vertical_separation_m
    share = (room_m - peer_margin_m(limits, sigma_m, sigma_m)) / (room_m - peer_margin_m(limits, usual_m, usual_m))
    return clamp(share, 0.0, doubt)


@kernel
def stopping_speed(braking: float, lag_s: float, room_m: float) -> float:
    """The speed from which a lag and then braking take this much room."""
    return math.sqrt((braking * lag_s) ** 2 + 2.0 * braking * max(room_m, 0.0)) - braking * lag_s


@kernel
def stopping_offset(limits: Limits, velocity: Vec) -> Vec:
    """From a point that moves at this velocity to where braking stops it, in whole cycles."""
    return velocity * (norm(velocity) / (2.0 * limits.braking) + 0.5 * limits.cycle_s)


@kernel
def speed_limit(limits: Limits, direction: Vec) -> float:
    """The top speed along a unit vector."""
    drift = vec(limits.drift)
    along = drift @ direction
    speed = min(limits.max_speed, along + math.sqrt(along * along + limits.speed_radius**2 - drift @ drift))
    vertical = limits.max_climb if direction.z > 0.0 else limits.max_descent
    return min(speed, vertical / max(abs(direction.z), TINY))


@kernel
def within_speed_limit(limits: Limits, velocity: Vec, share: float) -> Vec:
    """Shorten a velocity to `share` of the top speed in its direction."""
    speed = norm(velocity)
    if speed < TINY:
        return velocity
    return velocity * min(1.0, share * speed_limit(limits, velocity * (1.0 / speed)) / speed)
