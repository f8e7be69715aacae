"""What a pilot hands to its log, and the names that a log is made of. docs/formats.md describes the file."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from volery.failsafe import Action, Cause
from volery.numeric.records import Array, Record, Table, Triple, dtype_of

FORMAT_VERSION = 1
METADATA, BUNDLE_FOLDER = "volery", "bundle/"
INPUTS, DECISION = "/inputs", "/decision"
SHOWN_PEERS, SHOWN_INTRUDERS = 8, 4

Decision = dict[str, Any]


class Header(NamedTuple):
    metadata: dict[str, str]
    attachments: dict[str, bytes]
    drone_id: int
    ids: Sequence[int]
    stages: Sequence[str]
    separation_m: float
    solids: Sequence[tuple[str, Sequence[float], Sequence[float]]]  # sphere, cylinder or cube; its centre; its size
    outlines: Sequence[Sequence[Sequence[float]]]  # of the bounds and the fences


class Inputs(NamedTuple):
    """All that reached a pilot for one cycle."""

    now_s: float
    samples: Sequence[Any]
    packets: Sequence[bytes]
    held: bool = False
    landing: bool = False
    goals: Sequence[Sequence[float]] = ()  # those set since the last cycle


class Cycle(NamedTuple):
    number: int
    inputs: Inputs  # with its samples flattened
    snapshot: bytes
    binding: str | None
    packet: bytes | None
    stamps_s: Sequence[float]  # when the cycle began, when each stage began and ended, and when the cycle ended
    loop_s: Sequence[float] | None  # how late the loop woke, and how long it took with its I/O
    shadow: Sequence[Sequence[float]] | None  # the velocity and acceleration that the bundle would have asked for


class Traffic(NamedTuple):
    """MAVLink, as it crossed the wire."""

    monotonic_s: float
    offset_s: float  # of fleet time
    data: bytes
    sent: bool


class Thing(Record):
    """A peer or an intruder, as the drone knows it."""

    place: int
    position: Triple
    velocity: Triple
    age_s: float
    size_m: float  # a peer's sigma, or an intruder's radius


class Snapshot(Record):
    """What a drone knew and decided in one cycle."""

    time_s: float
    position: Triple
    velocity: Triple
    stop: Triple
    sigma_m: float
    remaining_m: float
    wanted: Triple
    allowed: Triple
    setpoint: Annotated[Array, "f8", 2, 3]
    yaw: float
    gap_m: float
    action: int
    causes: int
    grounded: bool
    arrived: bool
    tracked: int
    heard: int
    mean_age_s: float
    oldest_age_s: float
    peers: Annotated[Table[Thing], Thing, SHOWN_PEERS]
    intruder_count: int
    intruders: Annotated[Table[Thing], Thing, SHOWN_INTRUDERS]


def table_of(snapshots: Iterable[bytes]) -> Array:
    return np.frombuffer(bytearray().join(snapshots), dtype_of(Snapshot))


def _rows(things: Any, first: str, names: Sequence[Any], last: str) -> list[dict[str, Any]]:
    columns = (things[name].round(3).tolist() for name in ("position", "velocity", "age_s", "size_m"))
    keys = first, "position", "velocity", "age_s", last
    return [dict(zip(keys, row, strict=True)) for row in zip(names, *columns, strict=False)]


def decision_of(snapshot: Any, ids: Sequence[int], binding: str | None) -> Decision:
    """A `Snapshot` as plain data. Only the command keeps every digit."""
    peer_ids = [ids[place] for place in snapshot["peers"]["place"][: snapshot["tracked"]].tolist()]
    velocity, acceleration = snapshot["setpoint"].tolist()
    return {
        "time_s": float(snapshot["time_s"]),
        **{name: snapshot[name].round(3).tolist() for name in ("position", "velocity", "stop", "wanted", "allowed")},
        **{name: round(float(snapshot[name]), 3) for name in ("sigma_m", "remaining_m", "gap_m")},
        "airborne": not snapshot["grounded"],
        "arrived": bool(snapshot["arrived"]),
        "command": {"velocity": velocity, "acceleration": acceleration, "yaw": float(snapshot["yaw"])},
        "binding": binding or "",
        "action": Action(snapshot["action"]).name,
        "causes": [cause.name for cause in Cause(int(snapshot["causes"]))],
        "link": {name: int(snapshot[name]) for name in ("tracked", "heard")}
        | {name: round(float(snapshot[name]), 3) for name in ("mean_age_s", "oldest_age_s")},
        "peers": _rows(snapshot["peers"], "id", peer_ids, "sigma_m"),
        "intruders": _rows(snapshot["intruders"], "track", range(snapshot["intruder_count"]), "radius_m"),
    }
