"""The actor's reward, on the true state (AG-DRL equation 8).

The paper's exponential of the distance to the goal is flat beyond a few metres. Here it is the time lost.
"""

import numpy as np

from volery.limits import derive_limits
from volery.mission.itinerary import formation_offsets
from volery.numeric.records import Array, column
from volery_sim.world import World
from volery_trainer.actor.recipe import Costs

SWARM_FEATURES = 4
_NEAR_SHARE = 0.5
_TEAM_SEPARATIONS = 5.0
_WATCHED_EVERY = 2  # cycles


def _nearness(room: Array) -> Array:
    return np.clip(1 - (room - 1) / _NEAR_SHARE, 0, 2) ** 2


class Judge:
    def __init__(self, world: World, costs: Costs) -> None:
        mission, count = world.mission, len(world.mission.drones)
        self._world, self._costs, self._limits = world, costs, derive_limits(mission)
        self._offsets, self._ids = formation_offsets(mission), [drone.id for drone in mission.drones]
        self._to_go_s: Array | None = None
        self._nearness, self._breaches, self._selves = np.zeros(count), 0, np.diag(np.full(count, np.inf))

    def _apart_m(self, others: Array) -> Array:
        return np.linalg.norm(self._world.vehicles.position[:, None] - others, axis=2)

    def watch(self) -> None:
        """After every cycle: keep the cost of each drone's nearest miss."""
        world, limits, costs = self._world, self._limits, self._costs
        if world.cycle % _WATCHED_EVERY:
            return
        if costs.near_peer:
            apart_m = (self._apart_m(world.vehicles.position) + self._selves).min(axis=1)
            self._nearness = np.maximum(self._nearness, costs.near_peer * _nearness(apart_m / limits.separation_m))
        if len(radii := world.intruders.radii):
            apart_m = np.fmin.reduce(self._apart_m(world.intruders.states[:, 0]) - radii, axis=1, initial=np.inf)
            self._nearness = np.maximum(self._nearness, costs.near_intruder * _nearness(apart_m / limits.clearance_m))

    def _own_costs(self, to_go_s: Array, flying: Array, step_s: float) -> Array:
        world, costs = self._world, self._costs
        before_s, self._to_go_s = self._to_go_s, to_go_s.copy()
        lost = np.zeros_like(to_go_s) if before_s is None else 1 - np.clip((before_s - to_go_s) / step_s, -2, 2)
        total, self._nearness = lost * flying + self._nearness, 0 * self._nearness
        breaches = world.scorer.breaches
        for breach in breaches[self._breaches :]:
            total += costs.breach * np.isin(self._ids, breach.drones)
        self._breaches = len(breaches)
        if formation := world.mission.formation:
            centres = world.vehicles.position - self._offsets
            total += costs.formation * np.linalg.norm(centres - centres.mean(axis=0), axis=1) / formation.spacing
        return total

    def settle(self, to_go_s: Array, cycles: int) -> tuple[Array, Array]:
        """Each drone's reward since the last call, and what the critic is told of the swarm around it."""
        world, team = self._world, self._costs.team
        flying = np.isnan(column(world.scorer.scores, "arrived_s"))
        own = self._own_costs(to_go_s, flying, cycles * self._limits.cycle_s)
        reach_m = _TEAM_SEPARATIONS * self._limits.separation_m + self._limits.top_speed**2 / self._limits.braking
        near = np.exp(-0.5 * np.square(self._apart_m(world.vehicles.position) / reach_m))
        crowd = near.sum(axis=1)
        shared = near @ own / crowd
        swarm = np.column_stack([near @ flying / crowd, np.log(crowd) / 2, shared.clip(-2, 2), flying])
        return -(1 - team) * own - team * shared, swarm
