"""A flight plan: its route, fences and rally points. An item that cannot be flown is refused."""

import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from volery.autopilot.codec import mavlink
from volery.errors import InputError
from volery.mission.site import Origin
from volery.survey import plan_items as items
from volery.survey.placing import Missing, level_place
from volery.survey.plan_items import Item, read_items

_ABOVE_SEA, _ABOVE_HOME, _ABOVE_TERRAIN = (0, 5), (3, 6), (10, 11)
_ROUTE = items.WAYPOINT, items.TAKE_OFF, items.LAND, items.RETURN
_POLYGONS, _CIRCLES = (items.INSIDE_POLYGON, items.OUTSIDE_POLYGON), (items.INSIDE_CIRCLE, items.OUTSIDE_CIRCLE)
# These do not change where the vehicle goes: yaw, speed, relays and servos, cameras, mounts and gimbals.
_ASIDES = {115, 178, *range(181, 185), *range(195, 198), *range(200, 207), 211, 214, 530, 531, 532, 1000, 1001}
_ASIDES |= {2000, 2001, 2500, 2501, items.BREACH_RETURN}
_CIRCLE_SIDES, _SAME_GROUND_M, _SAME_PLACE_M = 72, 2.0, 0.01


def named(command: int) -> str:
    known = mavlink.enums["MAV_CMD"].get(command)
    return f"{command} ({known.name.removeprefix('MAV_CMD_')})" if known else str(command)


class PlanFence(NamedTuple):
    kind: Literal["inclusion", "exclusion"]
    corners: list[Item]  # a circle's one is its centre


def _is_placed(item: Item) -> bool:
    """Ground stations write zero or nothing for "where it is"."""
    return bool(np.nan_to_num([item.latitude, item.longitude]).any())


def _check(item: Item, is_last: bool) -> None:
    what = f"{item.where}: command {named(item.command)}"
    if item.command not in (*_ROUTE, *_POLYGONS, *_CIRCLES, items.RALLY, *_ASIDES):
        raise InputError(
            f"{what} cannot be flown. Volery takes off, passes waypoints, and lands or returns. Take it out."
        )
    if item.command in _ASIDES or item.command == items.RETURN:
        pass
    elif (_is_placed(item) or item.command not in _ROUTE) and not (
        abs(item.latitude) <= 90 and abs(item.longitude) <= 180
    ):
        raise InputError(f"{what} is at no place on Earth. Check its latitude and longitude.")
    elif item.command in (items.WAYPOINT, items.TAKE_OFF):
        if item.frame not in (*_ABOVE_SEA, *_ABOVE_HOME) or not math.isfinite(item.altitude):
            how = (
                "above the terrain, which is not known"
                if item.frame in _ABOVE_TERRAIN
                else f"{item.altitude} in frame {item.frame}"
            )
            raise InputError(f"{what} has its height {how}. Plan with heights above home or sea level.")
        if item.command == items.WAYPOINT and item.first > 0:
            raise InputError(
                f"{what} waits {item.first:g} s, and Volery does not wait at waypoints. Set its hold to 0."
            )
    elif item.command in _CIRCLES and not 0 < item.first < 1e5:
        raise InputError(f"{what} has a radius of {item.first:g} m. Give it a real one.")
    if item.command in (items.LAND, items.RETURN) and not is_last:
        raise InputError(f"{what} ends the flight, but the route goes on. Split the plan in two.")


def _polygons(corners: list[Item]) -> Iterator[list[Item]]:
    while corners:
        declared = corners[0].first
        found = len(list(next(groupby(corners, lambda each: (each.command, each.first)))[1]))
        if not 3 <= declared <= found or declared % 1:
            mend = "Add what is missing, or correct the count."
            raise InputError(
                f"{corners[0].where}: this fence declares {declared:g} corners, and {found} follow. {mend}"
            )
        yield corners[: int(declared)]
        corners = corners[int(declared) :]


class Plan:
    def __init__(self, path: Path) -> None:
        self.path, (self.home, *rest) = path, read_items(path)
        on_earth = _is_placed(self.home) and abs(self.home.latitude) <= 89 and abs(self.home.longitude) <= 180
        if not (on_earth and self.home.command == items.WAYPOINT):
            raise InputError(
                f"{self.home.where}: a plan's first item is its home, and this is not one. Set it, and save again."
            )
        self.route = [item for item in rest if item.command in _ROUTE]
        for item in rest:
            _check(item, bool(self.route) and item is self.route[-1])
        self.asides = [item for item in rest if item.command in _ASIDES]
        self.rally = [item for item in rest if item.command == items.RALLY]
        outlines = [
            *_polygons([item for item in rest if item.command in _POLYGONS]),
            *([item] for item in rest if item.command in _CIRCLES),
        ]
        inside = items.INSIDE_POLYGON, items.INSIDE_CIRCLE
        self.fences = [PlanFence("inclusion" if each[0].command in inside else "exclusion", each) for each in outlines]

    @property
    def origin(self) -> Origin:
        """One at its home."""
        height = min(max(float(np.nan_to_num(self.home.altitude)), -500), 9000)
        return Origin(latitude=self.home.latitude, longitude=self.home.longitude, height=height)

    def _level(self, item: Item, origin: Origin) -> list[float]:
        return level_place(origin, item.latitude, item.longitude)

    def _up(self, item: Item, origin: Origin, home_up: float | None) -> float:
        if item.frame in _ABOVE_SEA:
            if origin.datum != "sea-level":
                raise Missing(
                    "origin",
                    "its heights are above sea level, and the origin's `datum` is not",
                    "a height above sea level",
                )
            return item.altitude - origin.height
        relief_m = self.origin.height - origin.height
        if home_up is None and self.origin.height and origin.datum == "sea-level" and abs(relief_m) > _SAME_GROUND_M:
            raise Missing(
                "home_up",
                f"its heights are above its home, which it puts {relief_m:+.1f} m from the origin's height",
                f"{relief_m:.1f} if that is right, or 0",
            )
        return item.altitude + (home_up or 0.0)

    def stops(self, origin: Origin, home_up: float | None) -> list[list[float]]:
        """The start above home, the waypoints, and the goal above where it lands."""
        heights = [
            self._up(item, origin, home_up) for item in self.route if item.command in (items.WAYPOINT, items.TAKE_OFF)
        ]
        if not heights:
            raise InputError(f"{self.path}: it has no take-off and no waypoint, so there is nothing to fly.")
        stops = [[*self._level(self.home, origin), heights[0]]]
        for item, up in zip(self.route, [*heights, heights[-1]], strict=False):
            place = self.home if item.command == items.RETURN else item
            stop = [*(self._level(place, origin) if _is_placed(place) else stops[-1][:2]), up]
            stops += [stop] * (math.dist(stop, stops[-1]) > _SAME_PLACE_M)
        return stops if stops[1:] else stops * 2

    def polygon(self, fence: PlanFence, origin: Origin) -> list[list[float]]:
        """A circle's errs on the safe side."""
        if len(fence.corners) > 1:
            return [self._level(corner, origin) for corner in fence.corners]
        angles = np.arange(_CIRCLE_SIDES) * math.tau / _CIRCLE_SIDES
        radius_m = fence.corners[0].first / (1.0 if fence.kind == "inclusion" else math.cos(math.pi / _CIRCLE_SIDES))
        return (
            self._level(fence.corners[0], origin) + radius_m * np.column_stack([np.cos(angles), np.sin(angles)])
        ).tolist()

    def rally_points(self, origin: Origin) -> list[list[float]]:
        return [self._level(item, origin) for item in self.rally]
