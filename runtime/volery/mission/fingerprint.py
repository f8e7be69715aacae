"""A short name for a mission's contents."""

from hashlib import sha256

from volery.mission.schema import Mission
from volery.mission.site import Voxels


def fingerprint(mission: Mission) -> str:
    """Of all that a drone reads in a mission, however it was typed and wherever its files lie."""
    obstacles = mission.site.obstacles
    digest = sha256(mission.model_dump_json(exclude={"name": True, "sim": True, "site": {"obstacles"}}).encode())
    for obstacle in obstacles:
        digest.update(obstacle.model_dump_json(exclude={"file"}).encode())
        digest.update(obstacle.file.read_bytes() if isinstance(obstacle, Voxels) else b"")
    return digest.hexdigest()[:16]
