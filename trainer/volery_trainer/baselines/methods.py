"""Every way to fly a mission that `volery evaluate` and `volery tune` offer, and the settings of each."""

from collections.abc import Mapping
from functools import partial
from statistics import fmean
from time import perf_counter
from typing import Literal, NamedTuple

import numpy as np

from volery.errors import InputError
from volery.mission.schema import Mission, Weights
from volery.pilot import Pilot
from volery.policy.bundle import Bundle
from volery_sim.campaign import Summary
from volery_sim.simulate import LocalCrew, PilotMaker, fly
from volery_sim.world import World, dealt
from volery_trainer.baselines import ant_colony, forces, orca
from volery_trainer.baselines.learned import ActorAlone
from volery_trainer.baselines.timetable import Planned, ends_of

Name = Literal["volery", "game", "ippo", "boids", "consensus", "orca", "ant-colony", "milp"]


class Range(NamedTuple):
    default: float
    low: float
    high: float


_SPEED = Range(1.0, 0.3, 1.0)
_GAME = dict.fromkeys(Weights.model_fields, Range(1.0, 0.4, 2.5))
_FORCES = {
    "speed": _SPEED,
    "repulsion": Range(0.5, 0.05, 2.0),
    "reach": Range(1.0, 0.2, 2.0),
    "foresight": Range(1.0, 0.0, 2.0),
    "swirl": Range(0.2, 0.0, 1.0),
    "obstacle": Range(1.0, 0.1, 4.0),
    "alignment": Range(0.1, 0.0, 1.0),
    "cohesion": Range(0.02, 0.0, 0.3),
}
SETTINGS: dict[Name, dict[str, Range]] = {
    "volery": _GAME,
    "game": _GAME,
    "ippo": {},
    "boids": _FORCES,
    "consensus": _FORCES,
    "orca": {
        "speed": _SPEED,
        "radius": Range(1.6, 1.05, 2.6),
        "horizon": Range(1.5, 0.3, 4.0),
        "margin": Range(0.2, 0.02, 0.6),
        "share": Range(0.7, 0.5, 1.0),
        "swirl": Range(0.1, 0.0, 0.5),
        "layer": Range(0.2, 0.0, 0.8),
    },
    "ant-colony": {
        "speed": Range(0.9, 0.4, 1.0),
        "thrust": Range(0.7, 0.3, 0.9),
        "radius": Range(1.5, 1.1, 2.4),
        "margin": Range(0.3, 0.05, 0.8),
        "spread": Range(1.0, 0.5, 2.0),
    },
    "milp": {},
}


class Method(NamedTuple):
    name: Name
    bundle: Bundle
    settings: Mapping[str, float] = {}  # those that are not the defaults

    def check(self, mission: Mission) -> None:
        known = SETTINGS[self.name]
        for key, value in self.settings.items():
            if key not in known:
                raise InputError(f"`{self.name}` has no setting `{key}`. It has: {', '.join(known) or 'none'}.")
            if not known[key].low <= value <= known[key].high:
                raise InputError(f"`{key}` runs from {known[key].low:g} to {known[key].high:g}, not {value:g}.")
        if self.name in ("ant-colony", "milp"):
            ends_of(mission)
        by_ppo = (self.bundle.manifest.actor_recipe or {}).get("algorithm") == "ippo"
        if self.name == "ippo" and not by_ppo:
            raise InputError(
                "`ippo` needs its own bundle. Train and export configs/recipes/ippo.yaml, and give --bundle."
            )

    def _maker(self, mission: Mission, seed: int, own: PilotMaker) -> tuple[PilotMaker, float | None]:
        """What makes each pilot, and the seconds of planning before the flight."""
        settings = {key: each.default for key, each in SETTINGS[self.name].items()} | dict(self.settings)
        match self.name:
            case "volery" | "game":
                return own, None
            case "ippo":
                return ActorAlone, None
            case "boids" | "consensus":
                return partial(
                    forces.Boids if self.name == "boids" else forces.Consensus, gains=forces.Gains(**settings)
                ), None
            case "orca":
                return partial(orca.Orca, settings=orca.Settings(**settings)), None
            case "ant-colony":
                began = perf_counter()
                timetable = ant_colony.plan_by_ants(mission, ant_colony.Settings(**settings), seed)
                return partial(Planned, timetable=timetable), perf_counter() - began
            case "milp":
                from volery_trainer.baselines.milp import plan_by_milp  # only this method needs HiGHS

                timetable, seconds = plan_by_milp(mission)
                return partial(Planned, timetable=timetable), seconds

    def _policy(self, mission: Mission) -> Mission:
        changes: dict[str, object] = (
            {} if self.name == "volery" else {"mode": "learned" if self.name == "ippo" else "classical"}
        )
        if self.name in ("volery", "game"):
            changes["weights"] = mission.policy.weights.model_copy(update=dict(self.settings))
        return mission.model_copy(update={"policy": mission.policy.model_copy(update=changes)})

    def line_up(self, mission: Mission, seed: int, own: PilotMaker = Pilot) -> tuple[World, LocalCrew, float | None]:
        """Everything for one flight, and the seconds that a central planner took. `own` makes Volery's pilots."""
        mission = dealt(self._policy(mission), seed)
        maker, planning_s = self._maker(mission, seed, own)
        return World(mission, seed), LocalCrew(mission, self.bundle, maker), planning_s

    def prepare(self, mission: Mission) -> None:
        """Check the method, and compile the kernels that every method shares, before any workers start."""
        self.check(mission)
        Pilot(mission, mission.drones[0].id, self.bundle)

    def fly(self, mission: Mission, seed: int, *, timed: bool = False) -> Summary:
        world, crew, planning_s = self.line_up(mission, seed)
        flight, guarded = fly(world, crew), self.name in ("volery", "game")
        offset_m = round(fmean(pilot.barrier.guard.most_offset_m for pilot in crew.pilots), 4) if guarded else None
        figures = {"capped_slowdown": round(flight.capped_slowdown, 4), "barrier_offset_m": offset_m}
        return (
            flight.summary()
            | figures
            | ({"cycle_us": round(float(np.median(flight.cycle_us)), 1), "planning_s": planning_s} if timed else {})
        )
