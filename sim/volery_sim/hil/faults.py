"""The file of faults for `volery hil`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from volery.documents import Document, Place, Section
from volery.mission.schema import Mission
from volery.mission.values import AnyCase, Point

PROCESS_FAULTS = "kill", "freeze"
ENDS_THE_MISSION = "kill", "freeze", "takeover", "gps-loss"  # for the drones hit, which then need not arrive


class Fault(Section):
    kind: Annotated[Literal["kill", "freeze", "gps-loss", "gps-jump", "link-loss", "takeover", "wind"], AnyCase]
    """`kill` and `freeze` hit the `volery fly` process. `link-loss` cuts the drones off from the rest. `takeover` is a
    pilot who changes the mode."""
    drones: tuple[int, ...] = ()
    """The ids of the drones hit. By default all, and then `link-loss` cuts every link."""
    start: float = Field(default=0.0, ge=-1e4, le=1e5)
    """When it begins, in seconds after the first drone leaves its start. Below 0, it is there from the ground."""
    duration: float | None = Field(default=None, gt=0)
    """How long it lasts. By default, for good. After it, a killed process is started again, and a pilot lets go of
    the sticks."""
    offset: Point = (5.0, 0.0, 0.0)
    """For `gps-jump`: by how much the estimate jumps."""
    velocity: Point = (0.0, 0.0, 0.0)
    """For `wind`, its mean. For `takeover`, what the pilot flies."""
    gusts: float = Field(default=0.0, ge=0, le=30)
    """For `wind`: the RMS of its gusts on each axis, in m/s."""


class Faults(Section):
    version: int = Field(default=1, ge=1, le=1)
    """The version of this format."""
    faults: tuple[Fault, ...] = Field(max_length=100)


def load_faults(path: Path, mission: Mission, boards: set[int], sitls: set[int]) -> tuple[Fault, ...]:
    """The rig cannot reach into an external board's process or network, nor into a user's own simulator."""
    document, ids = Document(path), {drone.id for drone in mission.drones}
    faults, problems = document.read(Faults).faults, list[tuple[Place, str]]()
    for index, fault in enumerate(faults):
        hit, place = set(fault.drones) or ids, ("faults", index)
        beyond = boards if fault.kind == "link-loss" else hit & (boards if fault.kind in PROCESS_FAULTS else sitls)
        if unknown := hit - ids:
            problems.append((place, f"there is no drone {min(unknown)}. Use ids from the mission."))
        elif beyond:
            problems.append(
                (place, f"the rig cannot do `{fault.kind}` with the external drone {min(beyond)}. Take it out.")
            )
        elif fault.kind == "wind" and max(map(abs, fault.velocity)) > 50:
            problems.append((place, "a wind is at most 50 m/s on each axis. Lower `velocity`."))
    if problems:
        raise document.error(problems)
    return faults
