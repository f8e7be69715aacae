"""Flight logs for the pilots of a simulation."""

from contextlib import ExitStack
from pathlib import Path

from volery.mission.schema import Mission
from volery.policy.bundle import Bundle
from volery.record.recorder import RecordedPilot
from volery.record.shelf import DEFAULT_LIMIT_MB
from volery_sim.world import World


class Recording:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        """The logs are finished when `stack` closes."""
        self._folder, self._stack, self._pilots = folder, stack, list[RecordedPilot]()

    def pilot(self, mission: Mission, drone_id: int, bundle: Bundle | None) -> RecordedPilot:
        from volery.record.in_process import InProcess  # only a flight that is recorded pays for its imports

        pilot = RecordedPilot(mission, drone_id, bundle, logs=InProcess(self._folder, DEFAULT_LIMIT_MB * 10**6))
        pilot.deferred = True
        self._pilots.append(self._stack.enter_context(pilot))
        return pilot

    def commit(self, world: World) -> None:
        """After each cycle, so that writing is not timed as part of it."""
        for pilot in self._pilots:
            pilot.commit()

    @property
    def problems(self) -> list[str]:
        return sorted({pilot.sink.problem for pilot in self._pilots if pilot.sink.problem})
