"""Flies a mission. In one process, the same mission and seed give the same flight."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import Protocol

import numpy as np

from volery.command import Command
from volery.mission.schema import Mission
from volery.numeric.records import Array
from volery.pilot import Pilot
from volery.policy.bundle import Bundle
from volery.record.entries import Decision, table_of
from volery.record.snapshot import Inspector
from volery.samples import Sample
from volery_sim.flight import Flight, Journal
from volery_sim.world import World, dealt

_MOST_TIMED_STEPS = 2_000_000

Watcher = Callable[[World], None]
PilotMaker = Callable[[Mission, int, Bundle | None], Pilot]


class Crew(Protocol):
    """The pilots of a fleet, and whatever carries their packets."""

    def step(self, world: World) -> list[tuple[Command, float]]:
        """Each drone's command for this cycle, and the seconds that it took."""

    def dropped(self) -> Counter[str]: ...

    def snapshots(self) -> Array:
        """A `Snapshot` of each pilot."""

    def decision(self, index: int) -> Decision: ...


def timed_step(pilot: Pilot, senses: tuple[float, list[Sample]], packets: list[bytes]) -> tuple[Command, float]:
    start = perf_counter()
    command = pilot.step(*senses, packets)
    return command, perf_counter() - start


class LocalCrew:
    """Pilots in this process, on the world's simulated radio."""

    def __init__(self, mission: Mission, bundle: Bundle | None, make: PilotMaker = Pilot) -> None:
        self.pilots = [make(mission, drone.id, bundle) for drone in mission.drones]

    def step(self, world: World) -> list[tuple[Command, float]]:
        results = list(map(timed_step, self.pilots, world.senses(), world.radio.deliver(world.cycle)))
        for index, (command, _) in enumerate(results):
            if command.packet:
                world.radio.send(world.cycle, index, world.vehicles.position, command.packet)
        return results

    def dropped(self) -> Counter[str]:
        return sum((pilot.dropped for pilot in self.pilots), Counter())

    @cached_property
    def _inspectors(self) -> list[Inspector]:
        return [Inspector(pilot) for pilot in self.pilots]

    def snapshots(self) -> Array:
        return table_of(inspector.take() for inspector in self._inspectors)

    def decision(self, index: int) -> Decision:
        return self._inspectors[index].decision()


def fly(world: World, crew: Crew, watch: Watcher | None = None) -> Flight:
    """`watch` sees the world after every cycle."""
    journal, began = Journal(), perf_counter()
    while not world.over:
        commands, seconds = zip(*crew.step(world), strict=True)
        world.vehicles.setpoints[:] = [(command.velocity, command.acceleration) for command in commands]
        world.vehicles.yaws[:] = [command.yaw for command in commands]
        for drone, command in zip(world.mission.drones, commands, strict=True):
            if command.causes:
                journal.note(world.time_s, drone.id, command.causes)
        if world.cycle * len(commands) < _MOST_TIMED_STEPS:
            journal.cycle_us.append(1e6 * np.array(seconds, np.float32))
        world.advance()
        if watch:
            watch(world)
    journal.dropped = crew.dropped()
    return Flight(world, journal, perf_counter() - began)


def simulate(
    mission: Mission,
    seed: int = 0,
    bundle: Bundle | None = None,
    *,
    tamper: Callable[[Pilot], None] | None = None,
    watch: Watcher | None = None,
) -> Flight:
    """`tamper` may alter each pilot before the flight."""
    mission = dealt(mission, seed)
    crew = LocalCrew(mission, bundle)
    for pilot in crew.pilots if tamper else ():
        tamper(pilot)  # type: ignore[misc]
    return fly(World(mission, seed), crew, watch)
