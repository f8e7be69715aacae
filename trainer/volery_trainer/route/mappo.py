"""MAPPO (Yu and others): PPO for the shared agent, with a critic that sees the whole team.

The agent's seven values are logits. A rollout has as many steps as the updates made from it, so a run takes
the same number of steps and of gradients as one of PGL-QMIX.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from volery.route.observation import OFF_PRIOR_AT
from volery_sim.workers import Workers
from volery_trainer.ppo import EPOCHS, advantages, clipped_loss
from volery_trainer.route.experience import Collector
from volery_trainer.route.learner import RouteLearner, Windows
from volery_trainer.route.mixers import team_state
from volery_trainer.route.networks import allowed
from volery_trainer.route.recipe import RouteRecipe
from volery_trainer.route.replay import Steps
from volery_trainer.run import Figures, adam

_MINIBATCHES = 4
_ROLLOUT_STEPS = EPOCHS * _MINIBATCHES
_ENTROPY = 0.01


def _sampled(logits: Tensor) -> Tensor:
    """The best of these is a draw from the softmax (the Gumbel trick)."""
    return logits - torch.empty_like(logits).exponential_().log()


class Mappo(RouteLearner):
    def __init__(self, recipe: RouteRecipe, device: torch.device, workers: Workers) -> None:
        super().__init__(recipe, device, workers)
        units = recipe.hidden
        layers = nn.Linear(max(recipe.counts) * OFF_PRIOR_AT, units), nn.ReLU(), nn.Linear(units, units), nn.ReLU()
        self.critic = nn.Sequential(*layers, nn.Linear(units, 1), nn.Flatten(-2)).to(device)
        self.optimiser = adam(nn.ModuleList([self.agent, self.critic]), recipe.learning_rate)
        self.parts = {"agent": self.agent, "critic": self.critic, "optimiser": self.optimiser}

    def _judge(self, batch: Windows) -> tuple[Tensor, Tensor, Tensor]:
        """The log chance of each move made, the policy's entropy, and the team's value."""
        observations = batch.steps.observations
        policy = Categorical(logits=allowed(batch.through(self.agent)[0], observations), validate_args=False)
        value = self.critic(team_state(self.agent.sight(observations)))
        return policy.log_prob(batch.steps.moves)[:-1], policy.entropy()[:-1], value

    def _improve(self, steps: Steps) -> Iterator[Figures]:
        with torch.no_grad():
            whole = Windows(steps, self.counts, self.device)
            old, _, values = self._judge(whole)
            future, known = self.recipe.discount * ~whole.steps.finished[:-1], whole.steps.known
            advantage = advantages(whole.steps.rewards[:-1].sum(-1) / whole.counts, values, future, known)
            returns = advantage + values[:-1]
        for _ in range(EPOCHS):
            order = torch.randperm(len(self.counts)).repeat(-(-_MINIBATCHES // len(self.counts)))
            for worlds in order.tensor_split(_MINIBATCHES):
                batch = Windows(Steps(*(part[:, worlds] for part in steps)), self.counts[worlds], self.device)
                new, entropy, value = self._judge(batch)
                each = clipped_loss(new, old[:, worlds], advantage[:, worlds, None]) - _ENTROPY * entropy
                loss = (each * batch.present).sum(-1) / batch.counts + (value[:-1] - returns[:, worlds]).square()
                yield {"loss": self.descend(self.optimiser, (loss * known[:, worlds]).mean())}

    def learn(self, rng: np.random.Generator) -> Iterator[Figures]:
        collector = Collector(self.recipe, rng)
        while True:
            rollout = [collector.step(self.agent, _sampled) for _ in range(_ROLLOUT_STEPS)]
            yield from self._improve(Steps(*map(torch.stack, zip(*rollout, strict=True))))
