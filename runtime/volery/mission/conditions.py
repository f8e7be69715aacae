"""The `sim` section of a mission: what the simulated world does to the drones. No drone reads it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from volery.documents import Section
from volery.mission.values import AnyCase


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
    shuffle_goals: bool = False
    """Deal the goals out among the drones anew for each seed."""

    @model_validator(mode="after")
    def _bursts_fit(self) -> Self:
        if self.loss > self.burst / (self.burst + 1):
            needed = self.loss / (1 - self.loss)
            raise ValueError(f"a `loss` of {self.loss:g} needs longer bursts. Set `burst` above {needed:.3g}.")
        return self
