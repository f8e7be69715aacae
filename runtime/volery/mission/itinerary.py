"""The places that each drone visits, whether they were given for the drone or for its formation."""

import math

import numpy as np

from volery.mission.schema import Formation, Mission
from volery.numeric.records import Array


def _slots(formation: Formation, count: int) -> Array:
    """Rows of forward, left, up."""
    if formation.shape == "custom":
        return np.array(formation.offsets)
    place: Array = np.arange(count, dtype=float)
    level = 0 * place
    if formation.shape == "line":
        forward, left = level, -place
    elif formation.shape == "v":
        forward, left = -np.abs(place - count // 2) / math.sqrt(2), -place / math.sqrt(2)
    else:
        columns = math.ceil(math.sqrt(count))
        forward, left = -(place // columns), -(place % columns)
    return formation.spacing * np.column_stack([forward, left, level])


def formation_offsets(mission: Mission) -> Array:
    """Each drone's slot from the formation's centre, in the site frame."""
    formation = mission.formation
    if formation is None:
        return np.zeros((len(mission.drones), 3))
    east, north, _ = (*formation.waypoints, formation.goal)[0] - starts(mission).mean(axis=0)
    heading = math.atan2(north, east)
    cosine, sine = math.cos(heading), math.sin(heading)
    slots = _slots(formation, len(mission.drones))
    return (slots - slots.mean(axis=0)) @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])


def starts(mission: Mission) -> Array:
    return np.array([drone.start for drone in mission.drones])


def itineraries(mission: Mission) -> list[Array]:
    """For each drone, rows of its start, its waypoints and its goal."""
    if mission.formation is None:
        return [np.array([drone.start, *drone.waypoints, drone.goal]) for drone in mission.drones]
    centres = np.array([*mission.formation.waypoints, mission.formation.goal])
    offsets = formation_offsets(mission)
    return [np.vstack([drone.start, centres + offset]) for drone, offset in zip(mission.drones, offsets, strict=True)]


def route_lengths_m(mission: Mission) -> Array:
    """Along straight lines through each drone's stops."""
    return np.array([np.linalg.norm(np.diff(route, axis=0), axis=1).sum() for route in itineraries(mission)])
