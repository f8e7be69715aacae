"""What `Pilot.step` returns."""

from dataclasses import dataclass

from volery.failsafe import Action, Cause
from volery.numeric.records import Array


@dataclass(slots=True)
class Command:
    """The vehicle flies `acceleration + gain * (velocity - its own)`. Both are east, north, up."""

    velocity: Array
    acceleration: Array
    yaw: float
    """Where the sensors should face: radians anticlockwise from east."""
    packet: bytes | None
    """Bytes to broadcast now."""
    action: Action
    """What the failsafe table ordered."""
    causes: Cause
    """Everything that is wrong in this cycle."""
