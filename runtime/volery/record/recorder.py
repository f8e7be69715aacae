"""`RecordedPilot`: a pilot that keeps a flight log."""

from collections import Counter
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any, Self

from volery.command import Command
from volery.mission.schema import Mission
from volery.pilot import Pilot
from volery.policy.bundle import Bundle, load_bundle
from volery.profiling import probe_stages
from volery.record.entries import Cycle, Inputs
from volery.record.header import header_of
from volery.record.plain import flattened
from volery.record.shadow import Shadow
from volery.record.shelf import DEFAULT_LIMIT_MB
from volery.record.sinks import Sink
from volery.record.snapshot import Inspector
from volery.record.spool import Spool
from volery.samples import Sample, Vector


class RecordedPilot(Pilot):
    """Use it in a `with` block, or call `close`. With `policy.mode: shadow`, it also runs the bundle for the log."""

    def __init__(
        self,
        mission: Mission,
        drone_id: int,
        bundle: Bundle | str | PathLike[str] | None = None,
        *,
        logs: str | PathLike[str] | Sink = "logs",
        limit_mb: int = DEFAULT_LIMIT_MB,
    ) -> None:
        """This drone's logs in the folder `logs` take at most `limit_mb`. The oldest make room for the newest."""
        self._recording = False
        mode = mission.policy.mode
        bundle = None if mode == "classical" else bundle if isinstance(bundle, Bundle) else load_bundle(bundle)
        super().__init__(mission, drone_id, bundle)
        self._shadow = Shadow(mission, drone_id, bundle) if mode == "shadow" else None
        self._inspector, self.stamps_s = Inspector(self), probe_stages(self)
        self._goals: list[list[float]] = []
        self._pending: tuple[Any, ...] | None = None
        self._cycles = 0
        self.deferred = False
        """If set, `step` leaves its logging to `commit`, which can wait until the setpoint has been sent."""
        self.sink: Sink = Spool(Path(logs), limit_mb) if isinstance(logs, str | PathLike) else logs
        self.sink.begin(header_of(self, bundle))
        self._recording = True

    def step(self, now_s: float, samples: Iterable[Sample] = (), packets: Iterable[bytes] = ()) -> Command:
        if not self._recording:
            return super().step(now_s, samples, packets)
        self.commit()
        samples, packets, stamps_s = list(samples), list(packets), self.stamps_s
        stamps_s[:] = (perf_counter(),)
        command = super().step(now_s, samples, packets)
        stamps_s.append(perf_counter())
        self._pending, self._goals = (now_s, samples, packets, self.held, self.landing, self._goals, command), []
        if not self.deferred:
            self.commit()
        return command

    def commit(self, loop_s: tuple[float, float] | None = None) -> None:
        """Log the last cycle, whose samples must not have been changed since.

        `loop_s` is how late its loop woke, and how long it took with its I/O.
        """
        if self._pending is None:
            return
        (now_s, *given, command), self._pending, would = self._pending, None, None
        inputs, snapshot = Inputs(float(now_s), *given), self._inspector.take()
        if shadow := self._shadow:
            other = shadow.step(inputs, command.velocity, command.acceleration)
            would = other.velocity.tolist(), other.acceleration.tolist()
            self.drone.own.hidden[:] = shadow.pilot.drone.own.hidden  # for the shadows on the other drones
        flat = Inputs(inputs.now_s, flattened(inputs.samples), *inputs[2:])
        outcome = snapshot, self.barrier.binding, command.packet
        self.sink.put(Cycle(self._cycles, flat, *outcome, self.stamps_s, loop_s, would))
        self._cycles += 1

    def set_goal(self, goal: Vector) -> None:
        self.commit()
        super().set_goal(goal)
        self._goals.append([float(part) for part in goal])

    @property
    def dropped(self) -> Counter[str]:
        return super().dropped + Counter(unlogged_entry=self.sink.lost)

    def close(self) -> None:
        """Finish the log. The pilot can fly on."""
        if self._recording:
            self.commit()
            self.sink.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
