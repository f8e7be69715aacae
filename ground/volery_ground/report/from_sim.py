"""The story of a simulated flight."""

import numpy as np

from volery.failsafe import RULES
from volery.numeric.records import Array
from volery.profiling import WARM_UP_CYCLES
from volery.record.entries import Decision
from volery_ground.report import digests
from volery_ground.report.story import Story
from volery_sim.flight import Flight
from volery_sim.simulate import Crew
from volery_sim.world import World

_LOOKS_A_SECOND = 4


class Observer:
    """Looks into the pilots now and then, and at the two that are closest whenever a pair is closer than before."""

    def __init__(self, crew: Crew) -> None:
        self._crew, self._closest_s = crew, -1.0
        self.knowledge: dict[int, Decision] = {}
        self.links: list[Array] = []

    def watch(self, world: World) -> None:
        drones, closest = world.mission.drones, world.scorer.closest
        if closest and closest.time_s != self._closest_s:
            self._closest_s = closest.time_s
            self.knowledge = {drones[index].id: self._crew.decision(index) for index in closest.places}
        if (world.cycle - 1) % max(round(world.mission.control.rate_hz / _LOOKS_A_SECOND), 1) == 0:
            snapshots = self._crew.snapshots()
            snapshots["time_s"] = world.time_s
            self.links.append(np.column_stack([snapshots[name] for name in digests.LINK_COLUMNS]))


def story_of(flight: Flight, observer: Observer, rows: list[tuple[str, object]]) -> Story:
    world, mission, rate_hz = flight.world, flight.world.mission, flight.world.mission.control.rate_hz
    times_s = np.arange(len(world.positions)) * world.recorded_every / rate_hz
    separations_m, cycle_us = np.array(world.scorer.separations_m), np.array(flight.journal.cycle_us, float)
    cycle_us[: min(WARM_UP_CYCLES, len(cycle_us) - 1)] = np.nan
    links = dict(zip((drone.id for drone in mission.drones), np.stack(observer.links, axis=1), strict=True))
    cycle_s = np.repeat(np.arange(len(cycle_us)) / rate_hz, len(mission.drones))
    return Story(
        title=mission.name or "Volery flight",
        verdict="passed" if flight.passed else "failed",
        rows=[(name, str(value)) for name, value in rows],
        scenery=digests.scenery_of(mission, world.scorer),
        motion=digests.motion_of(mission, times_s, np.array(world.positions), np.array(world.intruder_positions)),
        required_m=mission.safety.separation,
        separations=digests.binned(np.arange(1, len(separations_m) + 1) / rate_hz, separations_m)[0],
        approach=digests.approach_of(world.scorer, observer.knowledge),
        health=digests.health_of(links, cycle_s, {"cycle": cycle_us.ravel()}),
        events=[(time_s, drone, RULES[cause].meaning) for time_s, drone, cause in flight.journal.events],
    )
