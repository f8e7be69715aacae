"""A mission as files that need no others."""

from pathlib import Path

from volery.mission.schema import Mission
from volery.mission.site import Voxels

MISSION_FILE, MAP_PREFIX = "mission.json", "map-"


def portable_files(mission: Mission) -> dict[str, bytes]:
    files, obstacles = {}, list(mission.site.obstacles)
    for index, obstacle in enumerate(obstacles):
        if isinstance(obstacle, Voxels):
            name = f"{MAP_PREFIX}{index}{obstacle.file.suffix}"
            files[name], obstacles[index] = obstacle.file.read_bytes(), obstacle.model_copy(update={"file": Path(name)})
    site = mission.site.model_copy(update={"obstacles": tuple(obstacles)})
    sim = mission.sim.model_copy(update={"unmapped": ()})  # no drone is told of those
    return files | {MISSION_FILE: mission.model_copy(update={"site": site, "sim": sim}).model_dump_json().encode()}
