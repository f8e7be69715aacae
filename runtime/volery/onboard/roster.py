"""The fleet file: which drones fly a mission, where they are on the network, and how each reaches its autopilot."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from volery.autopilot.firmware import Name
from volery.autopilot.wire import Connection
from volery.documents import Document, Place, Section
from volery.errors import InputError
from volery.link.keys import KeyFolder
from volery.mission.values import AnyCase
from volery.record.shelf import DEFAULT_LIMIT_MB, LEAST_LIMIT_MB

if TYPE_CHECKING:
    from volery.mission import Mission
    from volery.policy.bundle import Bundle

FORMAT_VERSION = 1
MAX_FLEET = 254  # MAVLink's system ids
DEFAULT_PORT = 7400


def _connection(text: str) -> str:
    return str(Connection.parse(text))


def _address(text: str) -> str:
    host, colon, port = text.strip().partition(":")
    plain = host[:1].isalnum() and all(letter.isalnum() or letter in ".-_" for letter in host) and host.isascii()
    if not plain or (colon and not (port.isascii() and port.isdigit() and 0 < int(port) < 65535)):
        raise ValueError(f"expected HOST or HOST:PORT, such as 10.0.0.11:{DEFAULT_PORT}, not {text!r}.")
    return f"{host.lower()}:{int(port or DEFAULT_PORT)}"


def _login(text: str) -> str:
    if not re.fullmatch(r"(\w[\w.-]*@)?\w[\w.-]*(:\d{1,5})?", text.strip(), re.ASCII):
        raise ValueError(f"expected [USER@]HOST[:PORT], such as pilot@10.0.0.11, not {text!r}.")
    return text.strip()


class Member(Section):
    id: int = Field(ge=0, lt=2**31)
    """The drone's id in the mission."""
    address: Annotated[str, AfterValidator(_address)]
    """Where the others reach it, as HOST or HOST:PORT. Peers use the port (7400), and the ground station the next."""
    listen: str | None = None
    """The address or interface that it listens on. By default its `address`, or every one if that is a name."""
    ssh: Annotated[str, AfterValidator(_login)] | None = None
    """Where `volery fleet deploy` logs in, as [USER@]HOST[:PORT]. By default, the host of `address`."""
    autopilot: Annotated[Name, AnyCase] = "px4"
    """`px4` or `ardupilot`."""
    connection: Annotated[str, AfterValidator(_connection)] = "serial:/dev/ttyTHS1:921600"
    """`serial:DEVICE:BAUD`, `udpin:HOST:PORT`, `udpout:HOST:PORT`, `tcp:HOST:PORT` or `tcpin:HOST:PORT`."""
    system: int | None = Field(default=None, ge=1, le=MAX_FLEET)
    """The autopilot's MAVLink system id. By default the drone's id."""
    navigation: Annotated[Literal["autopilot", "raw"], AnyCase] = "autopilot"
    """Fly on the autopilot's estimate, or fuse its IMU, GPS and barometer."""
    position_sigma: float | None = Field(default=None, gt=0, le=100)
    """The estimate's error on each axis, where there is no GPS to state it, as with motion capture."""
    provider: Annotated[str | None, AnyCase] = None
    """Where ONNX Runtime runs the networks, such as `cuda`. It must be active. By default the image's, or
    `cpu`."""
    core: int | None = Field(default=None, ge=0, le=4095)
    """The processor core to pin the loop to."""
    priority: int | None = Field(default=None, ge=1, le=99)
    """A real-time (SCHED_FIFO) priority for the loop."""

    @property
    def system_id(self) -> int:
        return self.system or self.id

    @property
    def host(self) -> str:
        return self.address.partition(":")[0]

    @property
    def port(self) -> int:
        return int(self.address.partition(":")[2])

    def endpoint(self, *, ground: bool = False, host: str | None = None) -> str:
        return f"tcp://{host or self.host}:{self.port + ground}"


class FleetFile(Section):
    version: int = Field(default=FORMAT_VERSION, ge=1)
    """The version of the fleet file's format."""
    mission: Path
    """The mission's file. Paths are from this file's folder."""
    bundle: Path | None = None
    """A folder from `volery export`. By default, the shipped bundle."""
    keys: Path = Path("keys")
    """The folder of keys."""
    image: Path = Path("image.tar.gz")
    """What `volery fleet build` made."""
    ssh_config: Path | None = None
    """An OpenSSH configuration to use in place of your own."""
    logs: Path = Path("logs")
    """The folder for flight logs, on each drone."""
    log_limit_mb: int = Field(default=DEFAULT_LIMIT_MB, ge=LEAST_LIMIT_MB, le=10**7)
    """The most that a drone's logs take. The oldest are deleted to make room for the newest."""
    time: Annotated[Literal["gps", "ground"], AnyCase] = "gps"
    """Where fleet time comes from. With `ground`, a `volery fleet` command must be running throughout."""
    defaults: dict[str, Any] = Field(default={})
    """Keys for every drone, which a drone's own override."""
    drones: tuple[Member, ...] = Field(min_length=1, max_length=MAX_FLEET)

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, keys: Any) -> Any:
        if isinstance(keys.get("defaults"), dict) and isinstance(keys.get("drones"), list):
            return keys | {
                "drones": [keys["defaults"] | each if isinstance(each, dict) else each for each in keys["drones"]]
            }
        return keys

    @field_validator("version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"this Volery reads fleet files up to version {FORMAT_VERSION}. Upgrade Volery.")
        return version


class Roster:
    """A fleet file. Members are in order of rising id.

    The mission and the bundle are read when first asked for, so an order to hold or land waits for neither.
    """

    def __init__(self, path: Path) -> None:
        self._document, self._folder = Document(path), path.parent
        if isinstance(defaults := self._document.data.get("defaults"), dict):  # so that a fault is named at their line
            self._document.read(Member, ["defaults"], {"id": 0, "address": "any"} | defaults)
        self.file = self._document.read(FleetFile)
        if problems := list(_own_problems(self.file)):
            raise self._document.error(problems)
        self.members = {member.id: member for member in sorted(self.file.drones, key=lambda member: member.id)}
        self.keys, self.mission_file = KeyFolder(self._folder / self.file.keys), self._folder / self.file.mission
        self.logs, self.image = self._folder / self.file.logs, self._folder / self.file.image
        self.ssh_config = self._folder / self.file.ssh_config if self.file.ssh_config else None

    @cached_property
    def mission(self) -> "Mission":
        from volery.loading import load_mission
        from volery.onboard.plan import as_flown, flight_problems

        mission = load_mission(self.mission_file, flight_problems)
        flown = {drone.id for drone in mission.drones}
        for index, member in enumerate(self.file.drones):
            if member.id not in flown:
                raise self._document.error(
                    [(["drones", index, "id"], f"the mission has no drone {member.id}. Use its ids.")]
                )
        if missing := flown - set(self.members):
            raise self._document.error([(["drones"], f"the mission's drone {min(missing)} is not listed. Add it.")])
        return as_flown(mission)

    @cached_property
    def bundle(self) -> "Bundle":
        from volery.policy.bundle import load_bundle

        return load_bundle(self.file.bundle and self._folder / self.file.bundle)

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        from volery.mission.fingerprint import fingerprint

        return fingerprint(self.mission), self.bundle.fingerprint

    def member(self, drone_id: int) -> Member:
        if drone_id not in self.members:
            raise InputError(f"The fleet has no drone {drone_id}. Its ids are {', '.join(map(str, self.members))}.")
        return self.members[drone_id]


def _own_problems(fleet: FleetFile) -> Iterator[tuple[Place, str]]:
    taken: dict[object, int] = {}
    for index, member in enumerate(fleet.drones):
        ports = [(member.host, member.port + step) for step in (0, 1)]
        if member.id in taken:
            yield ["drones", index, "id"], f"drone {member.id} is listed twice. Give each drone its own id."
        elif others := [taken[port] for port in ports if port in taken]:
            yield ["drones", index, "address"], f"drone {others[0]} uses this port or the next. Leave two for each."
        elif member.system is None and not 1 <= member.id <= MAX_FLEET:
            yield ["drones", index], f"{member.id} cannot be a MAVLink system id. Add `system`."
        elif member.position_sigma and (member.navigation == "raw" or fleet.time == "gps"):
            yield (
                ["drones", index],
                "`position_sigma` is for flying without GPS. Set `time: ground`, and not `navigation`.",
            )
        taken |= dict.fromkeys([member.id, *ports], member.id)
