"""Flies a mission in one process, as fast as it can. The same mission and seed give the same flight."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from volery.mission.schema import Mission
from volery.pilot import Pilot
from volery.policy.bundle import Bundle
from volery_sim.flight import Flight, Journal
from volery_sim.world import World, dealt

_MOST_TIMED_STEPS = 2_000_000


def simulate(
    mission: Mission,
    seed: int = 0,
    bundle: Bundle | None = None,
    *,
    tamper: Callable[[Pilot], None] = lambda pilot: None,
    watch: Callable[[World], None] = lambda world: None,
) -> Flight:
    """`tamper` may alter each pilot before the flight. `watch` sees the world after every cycle."""
    mission = dealt(mission, seed)
    pilots = [Pilot(mission, drone.id, bundle) for drone in mission.drones]
    for pilot in pilots:
        tamper(pilot)
    world, journal, began = World(mission, seed), Journal(), perf_counter()
    setpoints, positions = world.vehicles.setpoints, world.vehicles.position
    while not world.over:
        commands, times_s = [], []
        for pilot, odometry, inbox in zip(
            pilots, world.odometry(), world.radio.deliver(world.cycle), strict=True
        ):
            start = perf_counter()
            commands.append(pilot.step(odometry.time_s, (odometry,), inbox))
            times_s.append(perf_counter() - start)
        setpoints[:] = [(command.velocity, command.acceleration) for command in commands]
        for index, command in enumerate(commands):
            if command.packet:
                world.radio.send(world.cycle, index, positions, command.packet)
            if command.causes:
                journal.note(world.time_s, pilots[index].drone_id, command.causes)
        if world.cycle * len(pilots) < _MOST_TIMED_STEPS:
            journal.cycle_us.append(1e6 * np.array(times_s, np.float32))
        world.advance()
        watch(world)
    for pilot in pilots:
        journal.dropped += pilot.dropped
    return Flight(world, journal, perf_counter() - began)
