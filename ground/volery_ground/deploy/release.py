"""A release: an image, a bundle, a mission and the fleet's own files, each named by its digest."""

import io
import shlex
import tarfile
import time
from collections.abc import Mapping
from hashlib import file_digest, sha256
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import yaml

from volery.autopilot.wire import Connection
from volery.errors import InputError
from volery.link.keys import GROUND, key_name
from volery.mission.portable import MISSION_FILE, portable_files
from volery.onboard.roster import FORMAT_VERSION, Member, Roster

_GZIP = b"\x1f\x8b"


def own_file(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


class Part(NamedTuple):
    name: str
    digest: str
    size: int
    source: Path | bytes

    def open(self) -> io.BufferedIOBase:
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")


def _packed(name: str, contents: Mapping[str, bytes]) -> Part:
    """With no times or owners, so that the same files have the same digest."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, data in sorted(contents.items()):
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return Part(name, sha256(buffer.getvalue()).hexdigest(), buffer.tell(), buffer.getvalue())


def _image(path: Path) -> Part:
    if not path.is_file():
        raise InputError(f"{path}: there is no image here. Make it with `volery fleet build`, or set `image`.")
    with path.open("rb") as file:
        if file.read(len(_GZIP)) != _GZIP:
            raise InputError(f"{path}: this is not a compressed image. Make it with `volery fleet build`.")
        file.seek(0)
        return Part("image", file_digest(file, "sha256").hexdigest(), path.stat().st_size, path)


def _fleet_files(roster: Roster) -> dict[str, bytes]:
    """Public keys only."""
    fleet = {"version": FORMAT_VERSION, "mission": f"mission/{MISSION_FILE}", "bundle": "bundle", "logs": "/logs"}
    fleet |= roster.file.model_dump(include={"time", "log_limit_mb"})
    fleet["drones"] = [member.model_dump(exclude={"ssh"}, exclude_none=True) for member in roster.members.values()]
    texts = {"fleet.yaml": yaml.safe_dump(fleet), **{name: own_file(name) for name in ("agent.sh", "volery.service")}}
    keys = {f"keys/{name}.key": roster.keys.certificate(name) for name in (GROUND, *map(key_name, roster.members))}
    return {name: text.encode() for name, text in texts.items()} | keys


class Release:
    def __init__(self, roster: Roster) -> None:
        """Everything is checked here, before any drone is touched."""
        self.parts = (
            _image(roster.image),
            _packed("bundle", {f"bundle/{name}": data for name, data in roster.bundle.files.items()}),
            _packed("mission", {f"mission/{name}": data for name, data in portable_files(roster.mission).items()}),
            _packed("fleet file", _fleet_files(roster)),
        )
        self.stamp = time.time_ns() // 10**6  # says which of two deployments was the later
        self.version = sha256("".join(part.digest for part in self.parts).encode()).hexdigest()[:12]
        self.settings = {drone_id: self._settings(member) for drone_id, member in roster.members.items()}

    def _settings(self, member: Member) -> str:
        """For agent.sh."""
        if member.host.endswith(".local"):
            raise InputError(
                f"Drone {member.id}: a container cannot look up {member.host}. Make its `address` an IP address."
            )
        connection = Connection.parse(member.connection)
        device = connection.where if connection.kind == "serial" else ""
        if any(letter.isspace() or letter in ":*?[" for letter in device):
            raise InputError(
                f"Drone {member.id}: a container cannot be given the device {device!r}. Use another name for it."
            )
        image, *others = (part.digest for part in self.parts)
        values = {"version": self.version, "image": image, "parts": " ".join(others), "id": member.id}
        values |= {"device": device, "priority": member.priority or ""}
        return "\n".join(f"{name}={shlex.quote(str(value))}" for name, value in values.items())
