"""What a log begins with: all that is needed to replay and draw it with no other file."""

from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import volery
from volery.machine import processor
from volery.map.atlas import atlas_of
from volery.map.drawing import drawn_solids, outlines
from volery.mission.fingerprint import fingerprint
from volery.mission.site import Voxels
from volery.pilot import STAGES, Pilot
from volery.policy.bundle import Bundle
from volery.record.entries import BUNDLE_FOLDER, FORMAT_VERSION, MISSION_FILE, Header


@cache
def software() -> dict[str, str]:
    """A replay is exact where all of this is the same."""
    source = sha256(b"".join(file.read_bytes() for file in sorted(Path(volery.__file__).parent.rglob("*.py"))))
    versions = {name: version(name) for name in ("volery", "numba", "numpy", "onnxruntime")}
    return versions | {"source": source.hexdigest()[:16], "processor": processor()}


def header_of(pilot: Pilot, bundle: Bundle | None) -> Header:
    mission = pilot.drone.mission
    attachments = {BUNDLE_FOLDER + name: data for name, data in bundle.files.items()} if bundle else {}
    obstacles = list(mission.site.obstacles)
    for index, obstacle in enumerate(obstacles):
        if isinstance(obstacle, Voxels):
            name = f"map-{index}{obstacle.file.suffix}"
            attachments[name], obstacles[index] = (
                obstacle.file.read_bytes(),
                obstacle.model_copy(update={"file": Path(name)}),
            )
    site = mission.site.model_copy(update={"obstacles": tuple(obstacles)})
    attachments[MISSION_FILE] = mission.model_copy(update={"site": site}).model_dump_json().encode()
    metadata = {
        "format": str(FORMAT_VERSION),
        "drone": str(pilot.drone_id),
        "mission": fingerprint(mission),
        "bundle": bundle.fingerprint if bundle else "",
        "provider": bundle.provider if bundle else "",
    }
    return Header(
        metadata | software(),
        attachments,
        pilot.drone_id,
        pilot.drone.fleet.ids,
        STAGES,
        mission.safety.separation,
        drawn_solids(atlas_of(mission).site.shapes, mission.safety.clearance),
        [points for _, points in outlines(mission.site)],
    )
