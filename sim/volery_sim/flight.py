"""What a flight leaves behind: its verdict, and what the report draws."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from volery.failsafe import Cause
from volery.mission.itinerary import route_lengths_m
from volery.mission.schema import Mission
from volery.numeric.records import Array, column
from volery.profiling import WARM_UP_CYCLES
from volery_sim.world import World

_MOST_EVENTS = 10_000
_FORMED_SPACINGS = 0.1


@dataclass
class Journal:
    """What the pilots reported along the way."""

    cycle_us: list[Array] = field(default_factory=list)  # for each cycle, every drone's time in `step`
    events: list[tuple[float, int, Cause]] = field(default_factory=list)  # the first time of each cause, by drone
    dropped: Counter[str] = field(default_factory=Counter)
    cause_cycles: Counter[Cause] = field(default_factory=Counter)
    _seen: dict[int, Cause] = field(default_factory=dict)

    def note(self, time_s: float, drone_id: int, causes: Cause) -> None:
        self.cause_cycles[causes] += 1
        seen = self._seen.get(drone_id, Cause.NONE)
        if causes & ~seen and len(self.events) < _MOST_EVENTS:
            self.events += [(time_s, drone_id, cause) for cause in causes & ~seen]
            self._seen[drone_id] = seen | causes

    def cycles_by_cause(self) -> dict[str, int]:
        counts = {
            cause: sum(count for causes, count in self.cause_cycles.items() if cause in causes) for cause in Cause
        }
        return {str(cause.name).lower(): count for cause, count in counts.items() if count}


def best_times_s(mission: Mission) -> Array:
    """For each drone alone, the rest-to-rest optimum along straight lines through its stops."""
    speed, accel = mission.vehicle.max_speed, mission.vehicle.max_accel
    lengths = route_lengths_m(mission)
    return np.where(lengths > speed**2 / accel, lengths / speed + speed / accel, 2 * np.sqrt(lengths / accel))


def figure(value: float) -> float | None:
    """As JSON can hold it."""
    return round(float(value), 4) if np.isfinite(value) else None


@dataclass
class Flight:
    world: World
    journal: Journal
    wall_s: float

    @property
    def passed(self) -> bool:
        return self.world.everyone_there and not self.world.scorer.breaches

    @property
    def capped_slowdown(self) -> float:
        """The slowdown, with a drone that never arrived counted as arriving when the flight ended."""
        travel_s = np.nan_to_num(column(self.world.scorer.scores, "arrived_s"), nan=self.world.time_s)
        return float(travel_s.sum() / max(best_times_s(self.world.mission).sum(), 1e-9))

    @property
    def cycle_us(self) -> Array:
        """Once warm."""
        return np.array(self.journal.cycle_us[WARM_UP_CYCLES:] or self.journal.cycle_us)

    def _failed_drones(self) -> int:
        """Those in a breach, and those that should have arrived and did not."""
        world = self.world
        late = zip(world.mission.drones, ~(world.scorer.at_goal | world.excused), strict=True)
        breaching = {drone_id for breach in world.scorer.breaches for drone_id in breach.drones}
        return len(breaching | {drone.id for drone, is_late in late if is_late})

    def _formation(self) -> dict[str, float | None]:
        """In the open means at least one spacing from the clearance of every obstacle.

        The time to re-form runs from the greatest error until it is under a tenth of the spacing.
        """
        if (formation := self.world.mission.formation) is None:
            return {}
        world = self.world
        errors_m, in_the_open = world.scorer.formation_errors_m(np.array(world.positions), formation.spacing)
        formed = np.flatnonzero(errors_m[errors_m.argmax() :] < _FORMED_SPACINGS * formation.spacing)
        return {
            "formation_error_m": figure(np.sqrt(np.square(errors_m[in_the_open]).mean()))
            if in_the_open.any()
            else None,
            "reform_s": figure(formed[0] * world.recorded_every / world.mission.control.rate_hz)
            if len(formed)
            else None,
        }

    def summary(self) -> dict[str, Any]:
        """Figures that depend on the mission and the seed alone."""
        world, scores = self.world, self.world.scorer.scores
        arrived = world.scorer.at_goal
        travel_s, best_s = column(scores, "arrived_s")[arrived], best_times_s(world.mission)[arrived]
        return {
            "passed": self.passed,
            "seed": world.seed,
            "drones": len(arrived),
            "arrived": int(arrived.sum()),
            "without_radio": int(world.excused.sum()),
            "breaches": len(world.scorer.breaches),
            "intruder_breaches": sum(breach.kind == "intruder" for breach in world.scorer.breaches),
            "failed_drones": self._failed_drones(),
            "min_separation_m": figure(min(world.scorer.separations_m)),
            "min_clearance_m": figure(world.scorer.least_clearance_m),
            "min_intruder_m": figure(world.scorer.least_intruder_m),
            "mean_travel_s": figure(travel_s.mean()) if arrived.any() else None,
            "slowdown": figure(travel_s.sum() / best_s.sum()) if best_s.sum() else None,
            "mean_path_m": figure(column(scores, "flown_m").mean()),
            "longest_path_m": figure(column(scores, "flown_m").max()),
            "energy": figure(column(scores, "energy").mean()),
            **self._formation(),
            "flight_s": round(world.time_s, 4),
            "failsafe_cycles": self.journal.cycles_by_cause(),
            "dropped": dict(self.journal.dropped),
        }
