"""What the algorithms for the route agent share: the agent, its test, and the intent models that ship with it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from volery_sim.workers import Workers
from volery_trainer.intent import fit_intent
from volery_trainer.route.networks import RouteAgent
from volery_trainer.route.recipe import RouteRecipe
from volery_trainer.route.replay import Steps
from volery_trainer.route.trials import try_out
from volery_trainer.run import Figures, Learner


def make_agent(recipe: RouteRecipe) -> RouteAgent:
    return RouteAgent(recipe.hidden, prior=recipe.prior, memory=recipe.memory)


class Windows:
    """A batch on the learner's device, with what it takes to unroll an agent over it."""

    def __init__(self, steps: Steps, counts: Tensor, device: torch.device) -> None:
        present = torch.arange(steps.moves.shape[-1]) < counts[:, None]
        self.steps, self.counts, self.present = steps.to(device), counts.to(device), present.to(device)
        self.carry, self._places = (~self.steps.began).float(), present.flatten().nonzero().squeeze(1).to(device)

    def through(self, agent: RouteAgent) -> tuple[Tensor, Tensor]:
        return agent.unroll(self.steps.observations, self.steps.states[0].transpose(0, 1), self.carry, self._places)


class RouteLearner(Learner):
    def __init__(self, recipe: RouteRecipe, device: torch.device, workers: Workers) -> None:
        super().__init__(recipe, device, workers)
        self.recipe, self.agent, self.counts = recipe, make_agent(recipe).to(device), torch.tensor(recipe.counts)

    def test(self) -> Figures:
        recipe = self.recipe
        return try_out(self.agent, recipe, recipe.test_world, recipe.test_maps, np.random.default_rng([recipe.seed, 1]))

    def attachments(self) -> dict[str, Any]:
        fitted = fit_intent(self.recipe.seed, self.recipe.encounters)
        return {"intent": {name: torch.from_numpy(array) for name, array in fitted.items()}}
