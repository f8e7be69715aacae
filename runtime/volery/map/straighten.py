"""Turns a grid's staircase into a few straight legs that keep as wide a berth as the site allows."""

import numpy as np

from volery.map.field import SiteField, bounds_slack, nearest_shape, slack
from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vectors import put, unit, vec

_KEPT_SHARE = 0.85  # of a stretch's slack, that its shortcut must keep


def straighten(site: SiteField, points: Array, berth_m: float) -> Array:
    """The corners of the straightened path. The first and last points stay."""
    points = points.copy()
    _ease_away(site, points, berth_m)
    while len(points) > 2:
        before = len(points)
        for _ in range(2):  # from each end in turn
            points = np.ascontiguousarray(points[: _take_shortcuts(site, points, berth_m)][::-1])
        if len(points) == before:
            break
    return points


@kernel
def _ease_away(site: SiteField, points: Array, berth: float) -> None:
    """Move each inner point away from its nearest shape, while that gives it and its two legs more slack."""
    for _ in range(3):
        for index in range(1, len(points) - 1):
            before, point, after = vec(points[index - 1]), vec(points[index]), vec(points[index + 1])
            shape, room, away = nearest_shape(site, point, point, berth)
            if shape < 0:
                continue
            legs = min(slack(site, before, point, berth), slack(site, point, after, berth))
            for share in (1.0, 0.4, 0.1):
                moved = point + unit(away) * (share * (berth - room))
                roomier = min(slack(site, moved, moved, berth), bounds_slack(site, moved)) > room
                if roomier and min(slack(site, before, moved, berth), slack(site, moved, after, berth)) >= legs:
                    put(points[index], moved)
                    break


@kernel
def _take_shortcuts(site: SiteField, points: Array, berth: float) -> int:
    """Drop, in place, each point that a straight line can skip. Return how many are left."""
    count, anchor, previous = 1, vec(points[0]), vec(points[0])
    least = berth
    for index in range(1, len(points)):
        point = vec(points[index])
        leg = slack(site, previous, point, berth)
        least = min(least, leg)
        if index > 1 and slack(site, anchor, point, berth) < min(least, _KEPT_SHARE * least):
            put(points[count], previous)
            count, anchor, least = count + 1, previous, leg
        previous = point
    put(points[count], previous)
    return count + 1
