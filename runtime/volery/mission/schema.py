"""A mission: the fleet's limits, its site, and where each drone goes. Metres and seconds throughout."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from volery.documents import Section
from volery.mission.conditions import Conditions
from volery.mission.site import Site
from volery.mission.values import AnyCase, Length, Point

FORMAT_VERSION = 1
MAX_DRONES = 4096
_DEFAULT_MAX_AGE_PERIODS = 15


class Control(Section):
    rate_hz: float = Field(default=20.0, ge=2, le=1000)
    """Decision cycles a second."""


class Vehicle(Section):
    max_speed: float = Field(ge=0.01, le=200)
    """Top speed, in m/s."""
    max_accel: float = Field(ge=0.01, le=200)
    """The acceleration that it can hold in every direction, in m/s2."""
    response_time: float = Field(default=0.25, ge=0, le=5)
    """The first-order lag of its acceleration, in seconds."""
    max_jerk: float | None = Field(default=None, ge=0.01)
    """The fastest change of its acceleration, in m/s3."""
    max_climb: float | None = Field(default=None, ge=0.01)
    """Top speed upwards. By default `max_speed`."""
    max_descent: float | None = Field(default=None, ge=0.01)
    """Top speed downwards. By default `max_speed`."""
    setpoint_timeout: float | None = Field(default=None, gt=0, le=5)
    """How long the autopilot flies the last setpoint of a process that has died, in seconds. The margin covers it."""


class Safety(Section):
    separation: Length
    """The least distance between two drones' centres."""
    clearance: Length
    """The least distance from a drone's centre to an obstacle's surface."""
    vertical_separation: Length | None = None
    """A taller separation, for downwash: the space kept around a drone becomes an ellipsoid."""
    min_battery: float = Field(default=0.15, ge=0, lt=1)
    """The charge, from 0 to 1, at which a drone gives up its goal and lands."""


class Link(Section):
    range: float = Field(gt=0)
    """The distance within which drones hear each other. It caps their speed."""
    rate_hz: float = Field(default=10.0, ge=0.5, le=1000)
    """Broadcasts a second."""
    clock_error: float = Field(default=0.02, ge=0, le=5)
    """The most that two drones' clocks differ, in seconds."""
    max_age: float | None = Field(default=None, gt=0, le=60)
    """The longest that a new neighbour may go unheard, in seconds. By default 15 broadcast periods."""

    @property
    def max_age_s(self) -> float:
        return self.max_age or _DEFAULT_MAX_AGE_PERIODS / self.rate_hz


class Detector(Section):
    range: Length
    """How far it sees."""
    error: Length
    """The standard deviation of a detection's position, on each axis."""
    field_of_view: float = Field(default=360.0, gt=0, le=360)
    """The width of its cone about the drone's yaw, in degrees."""
    rate_hz: float = Field(default=10.0, ge=0.5, le=1000)
    """Scans a second."""


class RangeSensor(Section):
    range: Length
    """How far it sees. The drone flies no faster than it can stop within what it has seen."""


class Sensors(Section):
    radar: Detector | None = None
    """Detections are tracked without this too, as if from 80 m at 1 Hz or more, with an error of 0.5 m or a tenth
    of the clearance, whichever is less."""
    camera: Detector | None = None
    """It has the keys of `radar`. Without it, 50 m and 0.6 of that error."""
    range: RangeSensor | None = None
    """A lidar or depth camera. Without it, space that is not on the map is free, and scans are not read."""


Factor = Annotated[float, Field(ge=0.1, le=10)]


class Weights(Section):
    """Factors on the game's utility, which `volery tune` searches. The barrier does not read them."""

    nearness: Factor = 1.0
    """A factor on the cost of nearness to a peer."""
    berth: Factor = 1.0
    """On the room left to a peer, beyond the barrier's."""
    intruder: Factor = 1.0
    """On the cost of nearness to a detected intruder."""
    doubt: Factor = 1.0
    """On how steeply a possible false alarm is discounted."""
    intruder_berth: Factor = 1.0
    """On the room left to an intruder, beyond its clearance and margin."""
    habit: Factor = 1.0
    """On the reluctance to change a plan that has been broadcast."""


class Policy(Section):
    mode: Annotated[Literal["learned", "classical", "shadow"], AnyCase] = "learned"
    """`classical` flies without the networks. So does `shadow`, which logs what the bundle would have done."""
    share_hidden: bool = True
    """False zeroes the neighbours' hidden states."""
    weights: Weights = Weights()


class Arrival(Section):
    radius: Length | None = None
    """A drone has arrived when it is this near its goal, and under a tenth of its top speed. By default 1 m,
    or the separation if that is less."""


class Drone(Section):
    id: int = Field(ge=0, lt=2**31)
    """Its number, unique in the fleet."""
    start: Point
    """Where it hovers when the mission begins."""
    goal: Point | None = None
    """Where it goes. Left out in a formation."""
    waypoints: tuple[Point, ...] = Field(default=(), max_length=1000)
    """Places to pass on the way, in order, each within the arrival radius."""


class Formation(Section):
    shape: Annotated[Literal["line", "v", "grid", "custom"], AnyCase]
    """Drones take its slots in the order listed. It faces along the first leg of its route, and keeps that
    heading."""
    goal: Point
    """Where the formation's centre goes."""
    spacing: Length = 10.0
    """The distance between neighbouring slots."""
    offsets: tuple[Point, ...] = ()
    """For `custom`: each drone's slot, as [forward, left, up]."""
    waypoints: tuple[Point, ...] = Field(default=(), max_length=1000)
    """Places that the centre passes on the way."""


class Mission(Section):
    version: int = Field(default=FORMAT_VERSION, ge=1)
    """The version of the mission format."""
    name: str = Field(default="", max_length=200)
    """A title for reports."""
    control: Control = Control()
    vehicle: Vehicle
    safety: Safety
    link: Link
    sensors: Sensors = Sensors()
    site: Site
    drones: tuple[Drone, ...] = Field(min_length=1, max_length=MAX_DRONES)
    formation: Formation | None = None
    arrival: Arrival = Arrival()
    policy: Policy = Policy()
    sim: Conditions = Conditions()

    @field_validator("version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"this Volery reads missions up to version {FORMAT_VERSION}. Upgrade Volery.")
        return version

    @property
    def arrival_radius_m(self) -> float:
        return self.arrival.radius or min(1.0, self.safety.separation)

    @property
    def vertical_separation_m(self) -> float:
        return self.safety.vertical_separation or self.safety.separation
