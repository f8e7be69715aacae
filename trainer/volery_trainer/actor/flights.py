"""Flies real pilots in the simulator, with the actor's decisions made in PyTorch for the whole swarm at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from volery.mission.schema import Mission
from volery.numeric.records import Array, column, many
from volery.pilot import Pilot
from volery.policy.actor_ports import ACTIONS, FIRST_INTRUDER, FIRST_PEER, NODES
from volery.policy.bundle import Bundle
from volery.policy.manifest import ACTOR_GRAPH
from volery.policy.session import Network
from volery.stages.actor import ActorStage
from volery_sim.flight import Flight
from volery_sim.simulate import LocalCrew, fly
from volery_sim.world import World, dealt
from volery_trainer.actor.lessons import Lesson, note
from volery_trainer.actor.recipe import Costs
from volery_trainer.actor.reward import Judge

Decide = Callable[[Tensor], Tensor]  # from rows of glimpses to rows of actions


class Experience(NamedTuple):
    """Tensors over [decision, drone, ...]. The last decision is never flown, and has no reward."""

    glimpses: Tensor
    swarm: Tensor  # what only the critic sees
    actions: Tensor
    rewards: Tensor
    responses: Tensor  # see `Lesson` for these
    rows: Tensor
    stakes: Tensor
    swerves: Tensor  # as they turned out; NaN for a node with no peer
    won: bool  # or else it was cut short
    passed: bool
    slowdown: float

    @property
    def cost(self) -> float:
        """Of the whole flight, for the mean drone."""
        return -self.rewards[:-1].sum(0).mean().item()


class _Idle:
    def run(self, classical: bool) -> int:
        return 0


class _Coach:
    """Watches a flight. Once a plan step, it hands every pilot a new action, which the pilot holds.

    Between decisions the route and actor stages rest, which nearly halves the time that a flight takes.
    """

    def __init__(self, world: World, pilots: list[Pilot], decide: Decide, costs: Costs) -> None:
        self._pilots, self._decide, self._judge = pilots, decide, Judge(world, costs)
        self._networks = [Network(None, ACTOR_GRAPH) for _ in pilots]
        for pilot, network in zip(pilots, self._networks, strict=True):
            pilot.actor = ActorStage(pilot.drone, network, pilot.route.observation)
        self._stages = [(pilot.route, pilot.actor) for pilot in pilots]
        limits = pilots[0].drone.limits
        self._every = max(round(limits.plan_step_s / limits.cycle_s), 1)
        self._by_place = np.argsort([pilot.drone_id for pilot in pilots])
        self._steps: list[tuple[Array, ...]] = []

    def __call__(self, world: World) -> None:
        self._judge.watch()
        phase = (world.cycle - 1) % self._every
        if phase == 0:
            self._decide_all(world)
        if phase in (1, self._every - 1):  # the actions have been taken up, or the next glimpses are due
            for pilot, stages in zip(self._pilots, self._stages, strict=True):
                pilot.route, pilot.actor = stages if phase == self._every - 1 else (_Idle(), _Idle())  # type: ignore[assignment]

    def _decide_all(self, world: World) -> None:
        glimpses, lessons = np.array([network.inputs for network in self._networks]), many(Lesson, len(self._pilots))
        actions = self._decide(torch.from_numpy(glimpses)).numpy()
        for index, (pilot, network) in enumerate(zip(self._pilots, self._networks, strict=True)):
            network.outputs[:ACTIONS] = actions[index]
            note(pilot, self._every, lessons[index : index + 1])
        rewards, swarm = self._judge.settle(column(lessons, "to_go_s"), self._every)
        self._steps.append((glimpses, swarm, actions, rewards, np.asarray(lessons), world.vehicles.position.copy()))

    def _swerves(self, lessons: Array, positions: Array) -> Array:
        swerves = np.full((*lessons.shape, NODES, 3), np.nan, np.float32)
        peers, expected = lessons["peers"][:-1], lessons["expected"][:-1]
        off = positions[np.arange(1, len(positions))[:, None, None], self._by_place[peers]] - expected
        turned = off @ lessons["to_swerve"][:-1]
        swerves[:-1, :, FIRST_PEER:FIRST_INTRUDER] = np.where(peers[..., None] < 0, np.nan, turned.clip(-2, 2))
        return swerves.swapaxes(-1, -2)

    def experience(self, flight: Flight) -> Experience:
        glimpses, swarm, actions, rewards, lessons, positions = map(np.array, zip(*self._steps, strict=True))
        noted = (lessons[name] for name in ("response", "rows", "stake"))
        parts = glimpses, swarm, actions, np.roll(rewards, -1, 0), *noted, self._swerves(lessons, positions)
        fields: list[Any] = [torch.tensor(part, dtype=torch.float32) for part in parts]
        return Experience._make([*fields, flight.world.everyone_there, flight.passed, flight.capped_slowdown])


def fly_actor(
    mission: Mission, seed: int, bundle: Bundle, decide: Decide, costs: Costs, kind: type[Pilot] = Pilot
) -> Experience:
    mission = dealt(mission, seed)
    crew, world = LocalCrew(mission, bundle, kind), World(mission, seed)
    coach = _Coach(world, crew.pilots, decide, costs)
    return coach.experience(fly(world, crew, coach))
