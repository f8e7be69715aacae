"""What the schema cannot see: whether this fleet can fly this mission on this site."""

from collections.abc import Iterator

import numpy as np

from volery.documents import Place
from volery.map.atlas import Atlas, atlas_of
from volery.map.compact import SUFFIX, map_of
from volery.mission.itinerary import itineraries
from volery.mission.schema import Mission
from volery.mission.site import Voxels
from volery.numeric.records import Array

Problem = tuple[Place, str]

MIN_RANGE_SEPARATIONS = 2


def find_problems(mission: Mission) -> list[Problem]:
    """The problems of the first group that has any, since each group relies on those before it."""
    for group in (_settings, _places, _paths):
        if problems := list(group(mission)):
            return problems
    return []


def _settings(mission: Mission) -> Iterator[Problem]:
    if mission.link.rate_hz > mission.control.rate_hz:
        yield (
            ["link", "rate_hz"],
            f"a drone broadcasts once a cycle at most. Set `link.rate_hz` to {mission.control.rate_hz:g} or less.",
        )
    if mission.vertical_separation_m < mission.safety.separation:
        yield ["safety", "vertical_separation"], "is less than `separation`. Raise it, or leave it out."
    least_range = MIN_RANGE_SEPARATIONS * mission.vertical_separation_m
    if len(mission.drones) > 1 and mission.link.range < least_range:
        yield (["link", "range"], f"drones could not hear each other in time to stop. They need {least_range:g} m.")
    for name, sensor in mission.sensors:
        if sensor and sensor.range < MIN_RANGE_SEPARATIONS * mission.safety.clearance:
            yield ["sensors", name, "range"], "is under twice `safety.clearance`, which leaves no room to stop."
    seen = set()
    for index, drone in enumerate(mission.drones):
        if drone.id in seen:
            yield ["drones", index, "id"], f"drone {drone.id} is listed twice. Give each drone its own id."
        seen.add(drone.id)
        if mission.formation is None and drone.goal is None:
            yield ["drones", index], f"drone {drone.id} has no `goal`. Add one."
        if mission.formation is not None and (drone.goal or drone.waypoints):
            yield (["drones", index], f"drone {drone.id} flies in the formation. Remove its goal and waypoints.")
    if formation := mission.formation:
        wanted = len(mission.drones) if formation.shape == "custom" else 0
        if len(formation.offsets) != wanted:
            yield (["formation", "offsets"], f"this formation takes {wanted} offsets, not {len(formation.offsets)}.")
    for index, obstacle in enumerate(mission.site.obstacles):
        is_compact = isinstance(obstacle, Voxels) and obstacle.file.suffix.lower() == SUFFIX
        made_at = map_of(obstacle).origin if is_compact else None  # type: ignore[arg-type]
        if made_at and mission.site.origin not in (made_at, None):
            mend = "Give the mission that one, or make the map again"
            yield ["site", "obstacles", index], f"this map was made for another `site.origin`, {made_at}. {mend}."
    for index, fault in enumerate(mission.sim.faults):
        for unknown in sorted(set(fault.drones) - seen):
            yield ["sim", "faults", index, "drones"], f"there is no drone {unknown}. Use ids from `drones`."


def _named(mission: Mission, index: int, stop: int, count: int) -> tuple[Place, str]:
    """Where one stop of a drone's itinerary is written, and what to call it."""
    owner: Place = ["formation"] if mission.formation and stop else ["drones", index]
    key: Place = ["start"] if stop == 0 else ["goal"] if stop == count - 1 else ["waypoints", stop - 1]
    name = key[0] if len(key) == 1 else f"waypoint {stop}"
    return [*owner, *key], f"the {name} of drone {mission.drones[index].id}"


def _places(mission: Mission) -> Iterator[Problem]:
    atlas, routes = atlas_of(mission), itineraries(mission)
    for index, route in enumerate(routes):
        for stop, point in enumerate(route):
            if fault := place_fault(atlas, point):
                place, name = _named(mission, index, stop, len(route))
                yield place, f"{name} {fault}. Move it."
    squash = (1, 1, mission.safety.separation / mission.vertical_separation_m)
    for end in (0, -1):
        points = np.array([route[end] for route in routes])
        for index in range(1, len(points)):
            distances = np.linalg.norm((points[:index] - points[index]) * squash, axis=1)
            other = int(distances.argmin())
            if distances[other] < mission.safety.separation * (1 - 1e-9):
                place, name = _named(mission, index, end % len(routes[index]), len(routes[index]))
                apart = np.linalg.norm(points[other] - points[index])
                text = f"is {apart:.3g} m from that of drone {mission.drones[other].id}, inside the separation"
                yield place, f"{name} {text}. Move them apart."


def place_fault(atlas: Atlas, point: Array) -> str | None:
    """Why a drone may not be at this point, if it may not."""
    low, high = atlas.site.bounds
    if not ((low <= point) & (point <= high)).all():
        return "is outside `site.bounds`"
    culprit = atlas.violated_at(point)
    if culprit is None:
        return None
    if "fences" in culprit:
        return f"is on the wrong side of `{culprit}`"
    return f"is inside the obstacle `{culprit}`, or within `safety.clearance` of it"


def _paths(mission: Mission) -> Iterator[Problem]:
    atlas = atlas_of(mission)
    for index, route in enumerate(itineraries(mission)):
        for stop in range(1, len(route)):
            if atlas.find_path(route[stop - 1], route[stop]) is None:
                place, name = _named(mission, index, stop, len(route))
                text = "is unreachable: no path to it keeps the clearance. Move it, or open a way"
                yield place, f"{name} {text}."
