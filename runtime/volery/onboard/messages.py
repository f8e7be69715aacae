"""What travels beside the packets: beacons between drones, and the ground station's requests and their answers."""

from enum import IntEnum
from typing import Literal, TypeVar

import msgpack
from pydantic import BaseModel, ConfigDict

from volery.mission.values import Point

VERSION = 1
MAX_MESSAGE_BYTES = 65536

Verb = Literal["start", "hold", "resume", "goto", "land"]


class Phase(IntEnum):
    WAITING = 0  # on the ground, for the order to start
    QUEUED = 1  # for its turn in a shared column
    ARMING = 2
    CLIMBING = 3
    HOVERING = 4  # at its start, until its neighbours are up
    FLYING = 5
    DESCENDING = 6  # to the floor, behind the barrier
    LANDING = 7  # from there, in the autopilot's own mode
    LANDED = 8
    RELEASED = 9  # to a pilot or a failsafe, for good


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Beacon(Message):
    """Sent to every peer, near or far."""

    phase: Phase
    airborne: bool
    time_s: float | None  # fleet time, once it has any
    position: Point | None
    velocity: Point | None
    sigma_m: float
    fingerprints: tuple[str, str]  # of the mission and the bundle


class Order(Message):
    id: str
    verb: Verb
    session: str  # the process that it is for, so that a restarted one cannot be given an old order
    issued_s: float  # both by the drone's own monotonic clock
    expires_s: float
    goal: Point | None = None


class Request(Message):
    sent_s: float  # by the station's clock
    order: Order | None = None
    clock: tuple[str, float, float] | None = None  # a session, the station's clock less that drone's, and the error


class Answer(Message):
    id: str
    refusal: str | None


class Status(Message):
    id: int
    session: str
    runtime: str  # its version, and a hash of its source
    release: str  # what `volery fleet deploy` called it, if that put it there
    asked_s: float  # the request's `sent_s`
    monotonic_s: float
    beacon: Beacon
    answer: Answer | None
    origin: tuple[float, float, float, str]
    mode: str
    armed: bool
    held: bool
    battery: float | None
    clock_error_s: float | None
    heard: list[int]
    problems: list[str]  # why it may not start, or why it stopped
    causes: int
    packet_age_s: tuple[float, float] | None  # median and p99, over the flight
    cycle_us: tuple[float, float] | None  # likewise, lately
    missed_deadlines: int
    sent_bytes: int
    dropped: dict[str, int]


Kind = TypeVar("Kind", bound=Message)


def encode(message: Message) -> bytes:
    """The msgpack array of the version and then the fields, in order."""
    return msgpack.packb([VERSION, *message.model_dump().values()])


def decode(kind: type[Kind], data: bytes) -> Kind | None:
    try:
        version, *values = msgpack.unpackb(data)
        return kind.model_validate(dict(zip(kind.model_fields, values, strict=True))) if version == VERSION else None
    except (ValueError, TypeError, msgpack.UnpackException):
        return None
