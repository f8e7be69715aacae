"""AG-DRL's actor, trained by TD3 (Fujimoto and others) in flights with the game and the barrier on.

The critics rate an action as it was before the barrier, so they learn what the barrier makes of it. The
actor's loss has four parts: their value, the barrier's constraints that its blend with the game would break,
imitation of the teacher, and the error of its forecast of the neighbours.
"""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from volery.policy.actor_ports import ACTIONS, OWN_FEATURES
from volery.stages.game import MOST_BLEND
from volery_sim.workers import Workers
from volery_trainer.actor.flights import Experience
from volery_trainer.actor.learner import ActorLearner, Greedy
from volery_trainer.actor.networks import Actor, Critic, ports_of
from volery_trainer.actor.recipe import ActorRecipe
from volery_trainer.actor.replay import Batch, Decisions, Replay
from volery_trainer.actor.reward import SWARM_FEATURES
from volery_trainer.actor.teacher import Teacher
from volery_trainer.run import Figures, adam, follow

_POLICY_DELAY = 2
_TARGET_NOISE, _TARGET_NOISE_CLIP = 0.1, 0.25
_NOISE_KEPT = 0.96  # from one decision to the next: a change takes many to show its worth
_FORECAST_WEIGHT = 1.0
_LEAST_COST = 0.5  # plan steps, added to a flight's cost so that ratios of small ones mean something


def _within_ball(vectors: Tensor) -> Tensor:
    return vectors / vectors.norm(dim=1, keepdim=True).clamp(min=1.0)


def blended(actions: Tensor, responses: Tensor) -> Tensor:
    """What the barrier would be asked for (equation 30). It mirrors the game stage, which has no gradient."""
    share = MOST_BLEND * actions[:, 3:4].clamp(min=0.0)
    return _within_ball(responses * (1 - share) + _within_ball(actions[:, :3]) * share)


def safety_loss(actions: Tensor, now: Decisions) -> Tensor:
    """By how much the blend breaks the barrier's rows (equation 33)."""
    excess = (now.rows[..., :3] * blended(actions, now.responses)[:, None]).sum(-1) - now.rows[..., 3]
    return excess.relu().square().sum(1).mean()


class _Explorer(Greedy):
    """Its noise is a drifting linear map of a drone's own features, which the whole swarm shares.

    All drones fly one policy, so what counts is the effect of a change in all of them. With noise of its own,
    each drone learns only to outbid the others.
    """

    def __init__(self, actor: Actor, spread: float) -> None:
        super().__init__(actor)
        self._spread, self._noise = spread, torch.randn(1 + OWN_FEATURES, ACTIONS)

    def __call__(self, glimpses: Tensor) -> Tensor:
        self._noise = _NOISE_KEPT * self._noise + (1 - _NOISE_KEPT**2) ** 0.5 * torch.randn_like(self._noise)
        features = nn.functional.normalize(nn.functional.pad(ports_of(glimpses)[2], (1, 0), value=1.0))
        return (super().__call__(glimpses) + self._spread * features @ self._noise).clamp(-1, 1)


class AgDrl(ActorLearner):
    def __init__(self, recipe: ActorRecipe, device: torch.device, workers: Workers) -> None:
        super().__init__(recipe, device, workers)
        self.teacher = Teacher().to(device)
        self.critic = Critic(2, SWARM_FEATURES + ACTIONS + 3).to(device)
        self.target_actor, self.target_critic = deepcopy(self.actor), deepcopy(self.critic)
        self.online = nn.ModuleList([self.actor, self.critic])
        self.target = nn.ModuleList([self.target_actor, self.target_critic])
        self.actor_optimiser = adam(self.actor, recipe.learning_rate)
        self.critic_optimiser, self.replay = adam(self.critic, recipe.learning_rate), Replay(recipe)
        names = "teacher", "critic", "target", "actor_optimiser", "critic_optimiser", "replay"
        self.parts |= {name: getattr(self, name) for name in names}

    @property
    def warm(self) -> bool:
        return self.updates >= self.recipe.warm_up * self.recipe.updates

    @staticmethod
    def _value(critic: Critic, state: Decisions, actions: Tensor) -> Tensor:
        push = actions[:, :3] * actions[:, 3:4].clamp(min=0.0)  # the acceleration acts only through its weight
        return critic(state.glimpses, state.swarm, actions, push)

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Equation 32. Also gives each decision's TD error."""
        with torch.no_grad():
            actions = self.target_actor(*ports_of(batch.later.glimpses))[0]
            actions += (_TARGET_NOISE * torch.randn_like(actions)).clamp(-_TARGET_NOISE_CLIP, _TARGET_NOISE_CLIP)
            later = self._value(self.target_critic, batch.later, actions.clamp(-1, 1)).amin(1)
            target = batch.now.returns + batch.now.future * later
        errors = self._value(self.critic, batch.now, batch.now.actions) - target[:, None]
        return (errors.square().sum(1) * batch.weights).mean(), errors.detach().abs().mean(1)

    def actor_losses(self, now: Decisions) -> dict[str, Tensor]:
        recipe, (actions, swerves) = self.recipe, self.actor(*ports_of(now.glimpses))
        warm, known = self.warm, ~now.swerves.isnan()
        taught = (self.teacher.trusted() if warm else self.teacher)(now.glimpses)
        off = (swerves.squeeze(2) - now.swerves.nan_to_num()) * known
        return {
            "value_loss": -self._value(self.critic, now, actions)[:, 0].mean() * warm,
            "safety_loss": recipe.safety_loss * safety_loss(actions, now) * warm,
            "imitation_loss": (recipe.imitation if warm else 1.0) * (actions - taught).square().sum(1).mean(),
            "forecast_loss": _FORECAST_WEIGHT * off.square().sum() / known.sum().clamp(min=1),
        }

    def _search(self, rng: np.random.Generator) -> list[Experience]:
        """Fly the teacher's variants in opposite pairs, and improve it."""
        recipe = self.recipe
        pairs = [(trial, self.teacher.opposites()) for trial in self.draw(recipe.parallel_flights // 2, rng)]
        flown = self.fly((trial, teacher) for trial, pair in pairs for teacher in pair)
        rate = recipe.teacher_rate * (1 - 0.7 * self.updates / (recipe.warm_up * recipe.updates))
        for (_, pair), *both in zip(pairs, flown[::2], flown[1::2], strict=True):
            costs = torch.tensor([max(each.cost, 0.0) + _LEAST_COST for each in both])
            self.teacher.compare(pair, costs, both[0].glimpses.flatten(0, 1), rate)
        return flown

    def _explore(self, rng: np.random.Generator) -> list[Experience]:
        trials = self.draw(self.recipe.parallel_flights, rng)
        return self.fly((trial, _Explorer(self.actor, self.recipe.noise)) for trial in trials)

    def learn(self, rng: np.random.Generator) -> Iterator[Figures]:
        recipe = self.recipe
        while True:
            while self.replay.added < recipe.batch + recipe.decisions_an_update * self.updates:
                for flown in self._explore(rng) if self.warm else self._search(rng):
                    self.replay.add(flown)
            batch = self.replay.sample(self.device)
            loss, errors = self.critic_loss(batch)
            figures = {"critic_loss": self.descend(self.critic_optimiser, loss)}
            self.replay.reprioritise(batch, errors)
            if self.updates % _POLICY_DELAY == 0:
                losses = self.actor_losses(batch.now)
                self.descend(self.actor_optimiser, torch.stack(list(losses.values())).sum())
                follow(self.target, self.online, recipe.target_rate)
                figures |= {name: part.item() for name, part in losses.items()}
            yield figures
