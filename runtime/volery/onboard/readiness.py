"""Why a drone on the ground may not start, as far as it can tell by itself."""

import math
from collections.abc import Iterator

import numpy as np

from volery.limits import SIGMAS, peer_margin_m, speed_share
from volery.onboard.columns import ground_m
from volery.onboard.messages import Phase
from volery.onboard.plan import LOWEST_START_M
from volery.onboard.sortie import Sortie
from volery.samples import Odometry

_RESERVE = 0.15  # of the charge, over `safety.min_battery`
_MOST_RELIEF_M = 10.0  # the two datums of height differ by more nearly everywhere
_LEAST_SPEED_SHARE = 0.25


def _heights(sortie: Sortie, estimate: Odometry) -> Iterator[str]:
    up_m, gps_up_m, ground = estimate.position[2], sortie.vehicle.telemetry.gps_up_m, ground_m(sortie.mission)
    if abs(up_m - ground) > _MOST_RELIEF_M:
        mend = "Check the `height` and `datum` of `site.origin`"
        yield f"it stands at a height of {up_m:.1f} m, far from the ground's {ground:g}. {mend}"
    elif up_m > sortie.top[2] - LOWEST_START_M / 2:
        yield f"it stands at a height of {up_m:.1f} m, which is not below its start. Raise the start"
    if gps_up_m is not None and abs(gps_up_m - up_m) > SIGMAS * math.sqrt(2) * estimate.position_sigma:
        mend = "Make GPS its source of height, or restart it"
        yield f"the autopilot's height is {up_m - gps_up_m:+.1f} m from its GPS's. {mend}"


def _place(sortie: Sortie, estimate: Odometry) -> Iterator[str]:
    limits, sigma_m, top = sortie.limits, estimate.position_sigma, np.array([*estimate.position[:2], sortie.top[2]])
    off_m, allowed_m = math.dist(top, sortie.top), 0.5 * sortie.columns.pad_m + 3 * sigma_m
    if speed_share(limits, sigma_m) < _LEAST_SPEED_SHARE:
        yield f"its position error of {sigma_m:.2g} m is too large for this separation. Wait for a better fix"
    elif not off_m <= allowed_m:
        pad, mend = "[{:.1f}, {:.1f}]".format(*sortie.top), "Move it, or check `site.origin`"
        yield f"it stands {off_m:.1f} m from its pad at {pad}, and {allowed_m:.1f} m is allowed. {mend}"
    elif culprit := sortie.columns.blocker(top, estimate.position[2]):
        yield f"the column above it is blocked by `{culprit}`. Move it"


def _peers(sortie: Sortie, estimate: Odometry, now_s: float, fingerprints: tuple[str, str]) -> Iterator[str]:
    neighbours, limits, tops = sortie.neighbours, sortie.limits, sortie.columns.take_off
    for place in neighbours.expected(sortie.top):
        name, beacon = f"drone {sortie.ids[place]}", neighbours.beacons.get(place)
        if not (beacon and neighbours.is_fresh(place, now_s)):
            yield f"it does not hear {name}. Check that drone's process, address, keys and clock"
        elif beacon.fingerprints != fingerprints:
            which = "mission or site origin" if beacon.fingerprints[0] != fingerprints[0] else "bundle"
            yield f"{name} has another {which}. Give every drone the same files"
        elif beacon.phase > Phase.HOVERING and beacon.airborne:
            yield f"{name} is already in the air. Land it"
        elif beacon.position:
            level_m, upright_m = math.dist(beacon.position[:2], estimate.position[:2]), tops[place, 2] - sortie.top[2]
            apart_m = math.hypot(level_m, upright_m * limits.separation_m / limits.vertical_separation_m)
            # Climbing has no barrier, so the margin that it would keep must be there from the start.
            needed_m = limits.separation_m + 0.6 * peer_margin_m(limits, estimate.position_sigma, beacon.sigma_m)
            if apart_m < needed_m:
                yield f"it would climb to {apart_m:.1f} m from {name}, and {needed_m:.1f} m is needed. Move a start"


def reasons_to_stay(sortie: Sortie, now_s: float, fingerprints: tuple[str, str]) -> Iterator[str]:
    vehicle, telemetry, least_charge = sortie.vehicle, sortie.vehicle.telemetry, sortie.mission.safety.min_battery
    yield from vehicle.problems(now_s)
    if not vehicle.is_heard(now_s):
        return
    if not telemetry.on_ground:
        yield "the autopilot does not say that it is on the ground"
    if telemetry.battery is None and least_charge:
        yield "the autopilot does not know its battery's charge. Set up its monitor, or set `safety.min_battery` to 0"
    elif telemetry.battery is not None and telemetry.battery < (needed := min(least_charge + _RESERVE, 0.95)):
        yield f"its battery is at {telemetry.battery:.0%}, and a start needs {needed:.0%}. Charge it"
    if (sensor := sortie.mission.sensors.range) and 0 < telemetry.sight_m < sensor.range:
        yield f"its range sensor sees {telemetry.sight_m:.1f} m, not {sensor.range:g}. Lower `sensors.range.range`"
    if estimate := sortie.estimate(now_s):
        yield from _heights(sortie, estimate)
        yield from _place(sortie, estimate)
        yield from _peers(sortie, estimate, now_s, fingerprints)
    elif telemetry.geoid_m is None and telemetry.has_position:
        yield "its GPS gives no height above the ellipsoid. Give `site.origin` a height above sea level"
    else:
        yield "it has no position. Wait for a 3D fix, or without GPS set `position_sigma`"
