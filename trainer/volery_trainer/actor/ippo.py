"""Independent PPO, the AG-DRL paper's learned baseline: the same network and senses, with no game and no barrier."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal

from volery.policy.actor_ports import ACTIONS
from volery_sim.workers import Workers
from volery_trainer.actor.flights import Experience
from volery_trainer.actor.learner import ActorLearner, Greedy
from volery_trainer.actor.networks import Actor, Critic, ports_of
from volery_trainer.actor.recipe import ActorRecipe
from volery_trainer.baselines.learned import ActorAlone
from volery_trainer.ppo import EPOCHS, advantages, clipped_loss
from volery_trainer.run import Figures, adam


def _policy(actor: Actor, glimpses: Tensor, spread: float) -> Normal:
    """Over the acceleration alone."""
    return Normal(actor(*ports_of(glimpses))[0][:, :3], spread, validate_args=False)


class _Sampler(Greedy):
    def __init__(self, actor: Actor, spread: float) -> None:
        super().__init__(actor)
        self._spread = spread

    def __call__(self, glimpses: Tensor) -> Tensor:
        return nn.functional.pad(_policy(self.actor, glimpses, self._spread).sample(), (0, ACTIONS - 3))


class Ippo(ActorLearner):
    pilot = ActorAlone

    def __init__(self, recipe: ActorRecipe, device: torch.device, workers: Workers) -> None:
        super().__init__(recipe, device, workers)
        self.critic = Critic(1, 0).to(device)
        self.optimiser = adam(nn.ModuleList([self.actor, self.critic]), recipe.learning_rate)
        self.parts |= {"critic": self.critic, "optimiser": self.optimiser}

    @torch.no_grad()
    def _judged(self, flown: Experience, spread: float) -> tuple[Tensor, ...]:
        """Glimpses, actions, their log chances, advantages and returns."""
        glimpses, actions, rewards = (part.to(self.device) for part in (flown.glimpses, flown.actions, flown.rewards))
        values = self.critic(glimpses.flatten(0, 1)).view_as(rewards)
        values[-1] *= not flown.won
        future = torch.full_like(rewards, self.recipe.discount)
        advantage = advantages(rewards[:-1], values, future, torch.ones_like(rewards))
        glimpses, actions = glimpses[:-1].flatten(0, 1), actions[:-1, :, :3].flatten(0, 1)
        chances = _policy(self.actor, glimpses, spread).log_prob(actions).sum(1)
        return glimpses, actions, chances, advantage.flatten(), (advantage + values[:-1]).flatten()

    def learn(self, rng: np.random.Generator) -> Iterator[Figures]:
        recipe = self.recipe
        while True:
            spread = recipe.noise * (1 - 0.5 * self.updates / recipe.updates)
            flown = self.fly((trial, _Sampler(self.actor, spread)) for trial in self.draw(recipe.parallel_flights, rng))
            rollout = [torch.cat(part) for part in zip(*(self._judged(each, spread) for each in flown), strict=True)]
            for _ in range(EPOCHS):
                for places in torch.randperm(len(rollout[0])).tensor_split(max(len(rollout[0]) // recipe.batch, 1)):
                    glimpses, actions, old, advantage, returns = (part[places] for part in rollout)
                    new = _policy(self.actor, glimpses, spread).log_prob(actions).sum(1)
                    loss = clipped_loss(new, old, advantage).mean()
                    loss += nn.functional.smooth_l1_loss(self.critic(glimpses)[:, 0], returns)
                    yield {"loss": self.descend(self.optimiser, loss)}
