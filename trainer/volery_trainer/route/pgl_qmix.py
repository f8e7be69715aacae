"""PGL-QMIX: value decomposition over an A* prior, with an LSTM in the agent and another in the mixer.

Its ablations, QMIX and VDN are settings of the recipe. Departures from the paper: drones share weights, targets
use double Q, batches are windows and not whole episodes, and each drone's own TD error can join the team's.
"""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from volery.route.observation import MOVES, NEXT_MOVE_UNIT, OWN_AT, TAUGHT_SHARE, TAUGHT_UNITS
from volery_sim.workers import Workers
from volery_trainer.route.experience import Collector
from volery_trainer.route.learner import RouteLearner, Windows
from volery_trainer.route.mixers import make_mixer
from volery_trainer.route.networks import best_moves
from volery_trainer.route.recipe import RouteRecipe
from volery_trainer.route.replay import Replay
from volery_trainer.run import Figures, adam, follow

_NEXT_MOVE_WEIGHT = 0.1  # much of its error is chance


def _misled(batch: Windows, hidden: Tensor) -> Tensor:
    """How far the taught units of a team's hidden states are from what they should have told the neighbours."""
    steps = batch.steps
    goals, next_moves = steps.observations[:-1, ..., OWN_AT : OWN_AT + 3], hidden.new_tensor(MOVES)[steps.moves[1:]]
    errors = (hidden[:-1, ..., :TAUGHT_UNITS] / TAUGHT_SHARE - torch.cat([goals, next_moves], -1)).square()
    next_move_error = errors[..., NEXT_MOVE_UNIT:].sum(-1) * ~steps.finished[:-1, :, None]
    return ((errors[..., :NEXT_MOVE_UNIT].sum(-1) + _NEXT_MOVE_WEIGHT * next_move_error) * batch.present).sum(-1)


class PglQmix(RouteLearner):
    def __init__(self, recipe: RouteRecipe, device: torch.device, workers: Workers) -> None:
        super().__init__(recipe, device, workers)
        self.mixer = make_mixer(recipe.mixer, max(recipe.counts), recipe.hidden).to(device)
        self.target_agent, self.target_mixer = deepcopy(self.agent), deepcopy(self.mixer)
        self.online = nn.ModuleDict({"agent": self.agent, "mixer": self.mixer})
        self.target = nn.ModuleDict({"agent": self.target_agent, "mixer": self.target_mixer})
        self.optimiser = adam(self.online, recipe.learning_rate)
        self.replay = Replay(recipe.replay_steps, recipe.parallel_worlds, max(recipe.counts), recipe.hidden)
        self.parts = {name: getattr(self, name) for name in ("agent", "mixer", "target", "optimiser", "replay")}

    def loss(self, batch: Windows) -> Tensor:
        steps = batch.steps
        values, hidden = batch.through(self.agent)
        chosen = values.gather(-1, steps.moves[..., None]).squeeze(-1)
        team = self.mixer(chosen, hidden, steps.observations, batch.carry)
        with torch.no_grad():
            target_values, target_hidden = batch.through(self.target_agent)
            best = target_values.gather(-1, best_moves(values, steps.observations)[..., None]).squeeze(-1)
            best_team = self.target_mixer(best, target_hidden, steps.observations, batch.carry)
            future = self.recipe.discount * ~steps.finished[:-1]
            own_target = steps.rewards[:-1] + future[..., None] * best[1:]
            team_target = steps.rewards[:-1].sum(-1) + future * best_team[1:]
        team_error, own_error = (team[:-1] - team_target).square(), (chosen[:-1] - own_target).square().sum(-1)
        total = team_error + self.recipe.individual_loss * own_error + self.recipe.intent_loss * _misled(batch, hidden)
        return (total / batch.counts * steps.known).mean()

    def _explore(self, values: Tensor) -> Tensor:
        chance = max(self.recipe.min_exploration, 1 - 5 * self.updates / self.recipe.updates)
        return torch.where(torch.rand(*values.shape[:2], 1) < chance, torch.rand_like(values), values)

    def learn(self, rng: np.random.Generator) -> Iterator[Figures]:
        recipe, collector = self.recipe, Collector(self.recipe, rng)
        while True:
            for _ in range(max(1, 2 * recipe.window - self.replay.added)):
                self.replay.add(collector.step(self.agent, self._explore))
            steps, worlds = self.replay.sample(recipe.batch, recipe.window + 1)
            loss = self.descend(self.optimiser, self.loss(Windows(steps, self.counts[worlds], self.device)))
            follow(self.target, self.online, recipe.target_rate)
            yield {"loss": loss}
