"""Flies a log's inputs again: through the same pilot, or past another policy."""

from collections.abc import Iterator
from typing import NamedTuple

from volery.command import Command
from volery.policy.bundle import Bundle
from volery.record.entries import Decision
from volery.record.reader import Log
from volery.record.recorder import RecordedPilot
from volery.record.shadow import Shadow, give_orders
from volery.record.sinks import Nowhere


class Replayed(NamedTuple):
    logged: Decision
    command: Command | None  # None where the log has no inputs

    @property
    def is_exact(self) -> bool:
        """To the last bit, the packet included."""
        logged, command = self.logged, self.command
        return command is not None and (
            {"velocity": command.velocity.tolist(), "acceleration": command.acceleration.tolist(), "yaw": command.yaw},
            command.action.name,
            int.from_bytes(command.packet[-4:], "little") if command.packet else None,
        ) == (logged["command"], logged["action"], logged.get("packet_checksum"))


def again(log: Log) -> Iterator[Replayed]:
    pilot = RecordedPilot(log.mission, log.drone_id, log.bundle, logs=Nowhere())
    for inputs, logged in log.cycles():
        if inputs:
            give_orders(pilot, inputs)
        yield Replayed(logged, inputs and pilot.step(inputs.now_s, inputs.samples, inputs.packets))


def otherwise(log: Log, bundle: Bundle | None) -> Iterator[Replayed]:
    """What a bundle, or with none the classical layers, would have asked for at each moment of the flight as it was."""
    shadow = Shadow(log.mission, log.drone_id, bundle)
    for inputs, logged in log.cycles():
        flown = logged["command"]
        yield Replayed(logged, inputs and shadow.step(inputs, flown["velocity"], flown["acceleration"]))
