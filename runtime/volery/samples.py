"""What a drone's drivers give to `Pilot.step`. Metres and seconds, in the east-north-up site frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from volery.numeric.records import Array

Vector: TypeAlias = Sequence[float] | Array


@dataclass(slots=True)
class Odometry:
    """A navigation solution."""

    time_s: float
    position: Vector
    velocity: Vector
    position_sigma: float
    """The standard deviation of the position's error on each axis."""


@dataclass(slots=True)
class Detection:
    """Something that a sensor saw. No stage reads these yet: they are counted as unsupported."""

    time_s: float
    sensor: Literal["radar", "camera"]
    position: Vector
    radius: float
    confidence: float


@dataclass(slots=True)
class VehicleStatus:
    """What the autopilot says of itself."""

    time_s: float
    battery: float | None = None
    """The charge left, from 0 to 1, if it is known."""
    in_control: bool = True
    """False while the vehicle is hand-flown, landing by itself or under its autopilot's failsafe."""


Sample: TypeAlias = Odometry | Detection | VehicleStatus
