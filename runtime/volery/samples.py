"""What a drone's drivers give to `Pilot.step`. Metres and seconds, in the east-north-up site frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from volery.numeric.records import Array

GRAVITY = 9.80665
Vector: TypeAlias = Sequence[float] | Array


def triple(vector: Vector) -> tuple[float, float, float]:
    """Raises ValueError or TypeError unless it has three parts."""
    east, north, up = vector.tolist() if isinstance(vector, np.ndarray) else vector
    return east, north, up


@dataclass(slots=True)
class Odometry:
    """A navigation solution."""

    time_s: float
    position: Vector
    velocity: Vector
    position_sigma: float
    """The standard deviation of the position's error on each axis."""


@dataclass(slots=True)
class Imu:
    """Means over the time since the last sample, in the body's forward-left-up axes."""

    time_s: float
    specific_force: Vector
    """In m/s2. Level and at rest, it is (0, 0, 9.81)."""
    angular_rate: Vector
    """In rad/s."""


@dataclass(slots=True)
class Heading:
    """Where the body's forward axis points. The IMU is not used until one of these has come."""

    time_s: float
    yaw: float
    """Radians anticlockwise from east."""
    sigma: float


@dataclass(slots=True)
class Gps:
    """A receiver's own fix. Sigmas are for each level axis; the height's is taken as half as large again."""

    time_s: float
    position: Vector
    velocity: Vector
    position_sigma: float
    velocity_sigma: float


@dataclass(slots=True)
class Barometer:
    time_s: float
    height: float
    """Above any datum: the offset is estimated."""
    sigma: float


@dataclass(slots=True)
class VisionFix:
    time_s: float
    position: Vector
    sigma: float


@dataclass(slots=True)
class VisionVelocity:
    time_s: float
    velocity: Vector
    sigma: float


@dataclass(slots=True)
class Detection:
    """Something that a sensor saw, as a ball."""

    time_s: float
    sensor: Literal["radar", "camera"]
    position: Vector
    radius: float
    confidence: float
    """From 0 to 1."""


@dataclass(slots=True)
class PointCloud:
    """Points on surfaces, seen from `origin`. The space between is taken as seen."""

    time_s: float
    origin: Vector
    points: Array
    """Rows of east, north, up."""


@dataclass(slots=True)
class RangeScan:
    """Beams from `origin`. Unlike a cloud, it also says where there is nothing."""

    time_s: float
    origin: Vector
    directions: Array
    """Rows of unit vectors in the site frame."""
    ranges: Array
    """Infinite where a beam met nothing, and NaN where it has no reading."""


@dataclass(slots=True)
class VehicleStatus:
    """What the autopilot says of itself."""

    time_s: float
    battery: float | None = None
    """The charge left, from 0 to 1, if it is known."""
    in_control: bool = True
    """False while the vehicle is hand-flown, landing by itself or under its autopilot's failsafe."""
    airborne: bool = True
    """False while it stands on the ground. Its peers then keep no distance from it."""


RawSample: TypeAlias = Imu | Heading | Gps | Barometer | VisionFix | VisionVelocity
Sample: TypeAlias = Odometry | RawSample | Detection | PointCloud | RangeScan | VehicleStatus
