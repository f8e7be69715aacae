"""PGL-QMIX: value decomposition over an A* prior, with an LSTM in the agent and another in the mixer.

Departures from the paper: drones share weights, targets use double Q, batches are short windows and not
whole episodes, and each drone's own TD error is minimised beside the team's.
"""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from volery.errors import CheckError, InputError
from volery_sim.grid.random_worlds import random_world
from volery_trainer.checkpoint import FILE_NAME, load_checkpoint, save_checkpoint
from volery_trainer.experience import Collector, success_rate
from volery_trainer.intent import fit_intent
from volery_trainer.networks import Mixer, RouteAgent, best_moves
from volery_trainer.recipe import Recipe
from volery_trainer.replay import Replay, Steps

TEST_DRONES = 4


class Learner:
    """Everything that a checkpoint holds."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        torch.manual_seed(recipe.seed)
        self.agent, self.mixer = RouteAgent(recipe.hidden), Mixer(recipe.drones, recipe.hidden)
        self.online = nn.ModuleDict({"agent": self.agent, "mixer": self.mixer})
        self.target_agent, self.target_mixer = deepcopy(self.agent), deepcopy(self.mixer)
        self.target = nn.ModuleDict({"agent": self.target_agent, "mixer": self.target_mixer})
        self.optimiser = torch.optim.Adam(self.online.parameters(), recipe.learning_rate, fused=True)
        self.replay = Replay(recipe.replay_steps, recipe.parallel_worlds, recipe.drones, recipe.hidden)
        self.updates = 0
        self.history: list[dict[str, float]] = []

    def loss(self, batch: Steps) -> Tensor:
        carry, state = (~batch.began).float(), batch.states[0].transpose(0, 1)
        values, hidden = self.agent.unroll(batch.observations, state, carry)
        chosen = values.gather(-1, batch.moves[..., None]).squeeze(-1)
        team = self.mixer(chosen, hidden, carry)
        with torch.no_grad():
            target_values, target_hidden = self.target_agent.unroll(batch.observations, state, carry)
            best = target_values.gather(-1, best_moves(values, batch.observations)[..., None]).squeeze(-1)
            future = self.recipe.discount * ~batch.finished[:-1]
            own_target = batch.rewards[:-1] + future[..., None] * best[1:]
            team_target = batch.rewards[:-1].sum(-1) + future * self.target_mixer(best, target_hidden, carry)[1:]
        # The step after an episode that ran out of time belongs to another world, and says nothing.
        known = batch.finished[:-1] | ~batch.began[1:]
        team_error = (team[:-1] - team_target).square() / self.recipe.drones
        own_error = (chosen[:-1] - own_target).square().mean(-1)
        return ((team_error + self.recipe.individual_loss * own_error) * known).mean()

    def update(self, generator: torch.Generator) -> float:
        recipe = self.recipe
        self.optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - 0.95 * self.updates / recipe.updates)
        loss = self.loss(self.replay.sample(recipe.batch, recipe.window + 1, generator))
        if not loss.isfinite():
            raise CheckError("Training diverged. Lower `learning_rate`, and train into a new folder.")
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.online.parameters(), 10.0)
        self.optimiser.step()
        with torch.no_grad():
            for target, online in zip(self.target.parameters(), self.online.parameters(), strict=True):
                target.lerp_(online, recipe.target_rate)
        self.updates += 1
        return loss.item()

    def exploration(self) -> float:
        return max(self.recipe.min_exploration, 1 - 5 * self.updates / self.recipe.updates)

    def state(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.model_dump(mode="json"),
            "updates": self.updates,
            "history": self.history,
            "agent": self.agent.state_dict(),
            "mixer": self.mixer.state_dict(),
            "target": self.target.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "replay": (list(self.replay.steps), self.replay.added),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.updates, self.history = state["updates"], state["history"]
        for name in ("agent", "mixer", "target", "optimiser"):
            getattr(self, name).load_state_dict(state[name])
        self.replay.steps, self.replay.added = Steps(*state["replay"][0]), state["replay"][1]


def _resumed(recipe: Recipe, folder: Path) -> Learner:
    learner = Learner(recipe)
    if (folder / FILE_NAME).exists():
        state = load_checkpoint(folder)
        earlier = Recipe.model_validate(state["recipe"])
        changed = [key for key, value in recipe if key != "updates" and getattr(earlier, key) != value]
        if changed:
            raise InputError(
                f"{folder}: holds a run with another {', '.join(changed)}. Choose a new folder with --out."
            )
        learner.restore(state)
    return learner


def train(recipe: Recipe, folder: Path, report: Callable[[Learner], None] = lambda learner: None) -> Learner:
    """Train, or go on from the checkpoint in `folder`. `report` is called after every update.

    Each stretch between checkpoints draws fresh worlds from its own seed, so a run that is killed and
    resumed ends with the very weights of one that was not.
    """
    torch.set_num_threads(1)  # the tensors are small: more threads are slower, and change the sums' order
    learner = _resumed(recipe, folder)
    fitted = fit_intent(recipe.seed, recipe.encounters) if learner.updates < recipe.updates else {}
    intent = {name: torch.from_numpy(array) for name, array in fitted.items()}
    while learner.updates < recipe.updates:
        rng = np.random.default_rng([recipe.seed, 0, learner.updates])
        generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
        collector, losses = Collector(recipe, rng), []
        for _ in range(min(recipe.checkpoint_every, recipe.updates - learner.updates)):
            for _ in range(max(1, 2 * recipe.window - learner.replay.added)):
                learner.replay.add(collector.step(learner.agent, learner.exploration()))
            losses.append(learner.update(generator))
            report(learner)
        maps = np.random.default_rng([recipe.seed, 1])
        worlds = [random_world(recipe.test_world, TEST_DRONES, maps) for _ in range(recipe.test_maps)]
        success = success_rate(learner.agent, worlds)
        learner.history.append({"updates": learner.updates, "loss": float(np.mean(losses)), "success": success})
        save_checkpoint(folder, learner.state() | {"intent": intent})
        report(learner)
    return learner
