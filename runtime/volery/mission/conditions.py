"""The `sim` section of a mission: what the simulated world does to the drones. No drone reads it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from volery.documents import Section
from volery.mission.site import Obstacle
from volery.mission.values import AnyCase, Length


class LinkFault(Section):
    kind: Annotated[Literal["blackout", "partition", "links", "mute", "deaf", "dead"], AnyCase]
    """`blackout`: nobody hears anything. `partition`: the drones hit hear only each other. `links`: pairs
    lose each other. `mute`, `deaf`, `dead`: the drones hit cannot send, hear, or do either."""
    start: float = Field(default=0.0, ge=0)
    """When it begins, in seconds."""
    duration: float | None = Field(default=None, gt=0)
    """How long it lasts. By default, for good."""
    drones: tuple[int, ...] = ()
    """The ids of the drones hit. For `links`, every pair among them."""
    share: float = Field(default=0.3, ge=0, le=1)
    """With no `drones`: the share of the drones, or of the links, drawn by the seed."""


class SensorFault(Section):
    sensor: Annotated[Literal["gps", "vision", "radar", "camera", "range"], AnyCase]
    """The sensor hit, on every drone."""
    kind: Annotated[Literal["dropout", "noise", "offset"], AnyCase] = "dropout"
    """It gives nothing, is ten times noisier than it says, or is 10 m off."""
    start: float = Field(default=0.0, ge=0)
    """When it begins, in seconds."""
    duration: float | None = Field(default=None, gt=0)
    """How long it lasts. By default, for good."""


class Intruder(Section):
    manoeuvre: Annotated[Literal["cruise", "turn", "hover", "pursue", "cross"], AnyCase] = "cross"
    """It is aimed at where a drone drawn by the seed will be. `cruise` comes head-on, `cross` from a side,
    `turn` along an arc; `hover` waits there; `pursue` steers at the drone for 15 s."""
    speed: float = Field(default=5.0, gt=0, le=100)
    """In m/s."""
    radius: Length = 1.0
    """Its radius."""
    appears: float = Field(default=5.0, ge=0)
    """When it appears, in seconds."""
    distance: Length = 40.0
    """The least distance from every drone at which it appears."""


class Conditions(Section):
    time_limit: float | None = Field(default=None, gt=0, le=86_400)
    """When the flight is given up, in seconds. By default 150, or more if the longest route needs it."""
    position_error: float | None = Field(default=None, ge=0, le=100)
    """RMS on each axis, in metres. By default 4 % of the smaller of separation and clearance, up to 0.2."""
    position_error_time: float = Field(default=2.5, gt=0)
    """The time over which that error wanders, in seconds."""
    velocity_noise: float | None = Field(default=None, ge=0, le=10)
    """RMS on each axis, in m/s. By default a tenth of `position_error`."""
    velocity_gain: float = Field(default=1.8, ge=0, le=20)
    """The gain of the autopilot's velocity loop, in 1/s."""
    delay: float = Field(default=0.0, ge=0, le=10)
    """The least time that a packet takes, in seconds."""
    jitter: float = Field(default=0.0, ge=0, le=10)
    """Up to this much more, drawn evenly."""
    loss: float = Field(default=0.0, ge=0, lt=1)
    """The share of packets lost, on each direction of each pair."""
    burst: float = Field(default=3.0, ge=1)
    """The mean number of packets lost in a row."""
    faults: tuple[LinkFault, ...] = Field(default=(), max_length=100)
    """Radio failures."""
    raw_sensors: bool = False
    """Give the drones an IMU, a compass, GPS, a barometer and vision, in place of a navigation solution."""
    sensor_faults: tuple[SensorFault, ...] = Field(default=(), max_length=100)
    """Dropouts and interference."""
    intruders: tuple[Intruder, ...] = Field(default=(), max_length=32)
    """Things that fly, and neither broadcast nor yield. Only `sensors.radar` and `sensors.camera` see them."""
    detection_chance: float = Field(default=0.9, ge=0, le=1)
    """The chance that a scan finds something in view."""
    false_alarms: float = Field(default=0.02, ge=0, le=10)
    """The mean number of false detections in a scan."""
    unmapped: tuple[Obstacle, ...] = Field(default=(), max_length=20_000)
    """Obstacles that are there but not on the map, written like `site.obstacles`."""
    shuffle_goals: bool = False
    """Deal the goals out among the drones anew for each seed."""

    @model_validator(mode="after")
    def _bursts_fit(self) -> Self:
        if self.loss > self.burst / (self.burst + 1):
            needed = self.loss / (1 - self.loss)
            raise ValueError(f"a `loss` of {self.loss:g} needs longer bursts. Set `burst` above {needed:.3g}.")
        return self
