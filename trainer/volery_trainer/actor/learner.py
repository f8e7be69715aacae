"""What the algorithms for the actor share: the actor, the missions that it flies, and its test."""

import pickle
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from volery.loading import load_mission
from volery.mission import Mission
from volery.pilot import Pilot
from volery.policy.bundle import Bundle, load_bundle
from volery_sim.drills import drill
from volery_sim.flight import best_times_s
from volery_sim.workers import Workers
from volery_trainer.actor.flights import Decide, Experience, fly_actor
from volery_trainer.actor.networks import Actor, ports_of
from volery_trainer.actor.recipe import ActorRecipe
from volery_trainer.run import Figures, Learner

_DRILL_LIMIT, _MOST_DRILL_S = 18.0, 150.0  # the first is over the longest flight alone


class Trial(NamedTuple):
    mission: Mission
    seed: int


class Greedy:
    """A copy of an actor, which can be sent to a worker."""

    def __init__(self, actor: Actor) -> None:
        self.actor = deepcopy(actor).cpu()

    def __call__(self, glimpses: Tensor) -> Tensor:
        return self.actor(*ports_of(glimpses))[0]


def _fly(job: bytes) -> bytes:
    """Plain pickles both ways: torch would send its tensors through shared memory, which containers ration."""
    trial, *arguments = pickle.loads(job)
    torch.set_num_threads(1)
    with torch.random.fork_rng([]), torch.no_grad():
        torch.default_generator.manual_seed(trial.seed)
        return pickle.dumps(fly_actor(*trial, *arguments))


class RouteBundle:
    """It travels in the checkpoint, since the actor learns to read this very policy's hidden states."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle

    def state_dict(self) -> dict[str, Tensor]:
        return {name: torch.frombuffer(bytearray(data), dtype=torch.uint8) for name, data in self.bundle.files.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.bundle = unpacked(state)


def unpacked(state: dict[str, Tensor]) -> Bundle:
    return Bundle(Path("the checkpoint's route bundle"), {name: data.numpy().tobytes() for name, data in state.items()})


class ActorLearner(Learner):
    pilot: type[Pilot] = Pilot

    def __init__(self, recipe: ActorRecipe, device: torch.device, workers: Workers) -> None:
        super().__init__(recipe, device, workers)
        self.recipe, self.actor, self._route = recipe, Actor().to(device), RouteBundle(load_bundle(recipe.route))
        self.parts = {"actor": self.actor, "route_bundle": self._route}
        self._missions = [load_mission(path) for path in recipe.missions]

    def _trial(self, choice: int, difficulty: float, rng: np.random.Generator) -> Trial:
        choice, seed = choice % (len(self._missions) + len(self.recipe.drills)), int(rng.integers(2**32))
        if choice < len(self._missions):
            mission = self._missions[choice]
            return Trial(
                mission.model_copy(update={"policy": mission.policy.model_copy(update={"mode": "learned"})}), seed
            )
        mission = drill(self.recipe.drills[choice - len(self._missions)], difficulty, rng)
        limit_s = min(_DRILL_LIMIT * float(best_times_s(mission).max()), _MOST_DRILL_S)
        return Trial(mission.model_copy(update={"sim": mission.sim.model_copy(update={"time_limit": limit_s})}), seed)

    def draw(self, count: int, rng: np.random.Generator) -> list[Trial]:
        """As hard as the curriculum now asks."""
        difficulty = self.recipe.curriculum.difficulty(self.updates / self.recipe.updates)
        return [self._trial(int(rng.integers(2**32)), difficulty, rng) for _ in range(count)]

    def fly(self, flights: Iterable[tuple[Trial, Decide]]) -> list[Experience]:
        """Side by side. The number of workers makes no difference to the result."""
        jobs = [
            pickle.dumps((trial, self._route.bundle, decide, self.recipe.costs, self.pilot))
            for trial, decide in flights
        ]
        return [pickle.loads(result) for result in self.workers.map(_fly, jobs)]

    def test(self) -> Figures:
        """The same flights each time."""
        rng, greedy = np.random.default_rng([self.recipe.seed, 1]), Greedy(self.actor)
        flown = self.fly((self._trial(choice, 1.0, rng), greedy) for choice in range(self.recipe.test_flights))
        return {
            "success": fmean(each.passed for each in flown),
            "reward": -fmean(each.cost for each in flown),
            "slowdown": fmean(each.slowdown for each in flown),
        }
