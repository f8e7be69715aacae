"""Where each drone of a fleet goes when it is told to rally."""

from collections.abc import Mapping

import numpy as np

from volery.mission import Mission
from volery.mission.values import Point
from volery.onboard.columns import free_spot

_APART_SEPARATIONS = 2.5


def rally_goals(mission: Mission, places: Mapping[int, Point]) -> dict[int, Point]:
    """Each keeps its height, and gets a column of its own to land in."""
    points, goals = np.array(mission.site.rally), dict[int, Point]()
    for drone_id, place in places.items():
        nearest = np.append(points[np.linalg.norm(points - place[:2], axis=1).argmin()], place[2])
        taken = np.reshape(list(goals.values()), (-1, 3))
        goals[drone_id] = tuple(free_spot(nearest, taken, _APART_SEPARATIONS * mission.safety.separation).tolist())
    return goals
