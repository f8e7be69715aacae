"""What a log begins with: all that is needed to replay and draw it with no other file."""

from volery.machine import software
from volery.map.atlas import atlas_of
from volery.map.drawing import drawn_solids, outlines
from volery.mission.fingerprint import fingerprint
from volery.mission.portable import portable_files
from volery.pilot import STAGES, Pilot
from volery.policy.bundle import Bundle
from volery.record.entries import BUNDLE_FOLDER, FORMAT_VERSION, Header


def header_of(pilot: Pilot, bundle: Bundle | None) -> Header:
    mission = pilot.drone.mission
    attachments = {BUNDLE_FOLDER + name: data for name, data in bundle.files.items()} if bundle else {}
    metadata = {
        "format": str(FORMAT_VERSION),
        "drone": str(pilot.drone_id),
        "mission": fingerprint(mission),
        "bundle": bundle.fingerprint if bundle else "",
        "provider": bundle.provider if bundle else "",
    }
    return Header(
        metadata | software(),
        attachments | portable_files(mission),
        pilot.drone_id,
        pilot.drone.fleet.ids,
        STAGES,
        mission.safety.separation,
        drawn_solids(atlas_of(mission).site.shapes, mission.safety.clearance),
        [points for _, points in outlines(mission.site)],
    )
