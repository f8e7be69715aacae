"""Steps many grid worlds at once, through the runtime's own observation and shield kernels."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from volery.numeric.records import Array
from volery.route.observation import MOVE_COUNT, OBSERVATION_SIZE
from volery_sim.grid.random_worlds import random_world
from volery_sim.grid.talks import Shield
from volery_sim.grid.world import GridWorld
from volery_trainer.route.networks import RouteAgent, best_moves
from volery_trainer.route.recipe import RouteRecipe
from volery_trainer.route.replay import Steps
from volery_trainer.route.reward import Weights, assess


class Episodes:
    """Parallel worlds, and the agent's state in each. Arrays are over [world, drone], padded to the largest swarm."""

    def __init__(self, recipe: RouteRecipe, counts: list[int]) -> None:
        self._weights, self._counts = Weights(**recipe.reward.model_dump(), prior=recipe.prior), counts
        self._present = np.arange(max(counts)) < np.array(counts)[:, None]
        self.observations = np.zeros((*self._present.shape, OBSERVATION_SIZE), np.float32)
        self.states = np.zeros((2, *self._present.shape, recipe.hidden), np.float32)
        self._potentials = np.zeros(self._present.shape)

    def begin(self, index: int, world: GridWorld) -> None:
        self.states[:, index] = 0.0
        self.look(index, world)

    def look(self, index: int, world: GridWorld) -> Array:
        """Observe, and return each drone's reward for the step just made."""
        rewards = np.zeros(max(self._counts), np.float32)
        world.observe(self.states[0, index], self.observations[index])
        assess(self._weights, world.board, world.walkers, world.views, self._potentials[index], rewards)
        return rewards

    def end(self, index: int) -> None:
        self._present[index] = False

    @torch.no_grad()
    def think(self, agent: RouteAgent) -> Tensor:
        """Advance every drone's state, and return its values."""
        device, values = agent.head.weight.device, np.zeros((*self._present.shape, MOVE_COUNT), np.float32)
        inputs = self.observations[self._present], *self.states[:, self._present]
        outputs = agent(*(torch.from_numpy(part).to(device) for part in inputs))
        for whole, part in zip((values, *self.states), outputs, strict=True):
            whole[self._present] = part.cpu().numpy()
        return torch.from_numpy(values)


class Collector:
    def __init__(self, recipe: RouteRecipe, rng: np.random.Generator) -> None:
        self._recipe, self._rng, self._episodes = recipe, rng, Episodes(recipe, recipe.counts)
        self._kinds = recipe.kinds
        self._worlds = [self._new_world(index) for index in range(recipe.parallel_worlds)]

    def _new_world(self, index: int) -> tuple[GridWorld, Shield | None]:
        recipe, rng, kind = self._recipe, self._rng, self._kinds[index]
        world = random_world(kind, kind.drones or recipe.drones, rng)
        reception, means = world.reception, np.array([recipe.late, recipe.missing])
        reception.late, reception.missing = means + np.minimum(means, 1 - means) * rng.uniform(-1, 1, 2)
        reception.dice.state = int(rng.integers(2**62))
        shield = Shield(world, int(rng.integers(2**62))) if kind.shield else None
        if shield:
            shield.listen()
        self._episodes.begin(index, world)
        return world, shield

    def step(self, agent: RouteAgent, explore: Callable[[Tensor], Tensor]) -> Steps:
        """One move in every world. `explore` disturbs the agent's values, and the best of them is taken."""
        episodes = self._episodes
        observations, states = torch.tensor(episodes.observations), torch.tensor(episodes.states)
        values = explore(episodes.think(agent))
        moves, rewards = best_moves(values, observations).numpy(), np.zeros(observations.shape[:2], np.float32)
        began, finished = [world.steps == 0 for world, _ in self._worlds], []
        for index, (world, shield) in enumerate(self._worlds):
            if shield:
                moves[index, : len(world.walkers)] = shield.negotiate(values[index].numpy())
            world.step(moves[index])
            if shield:
                shield.listen()
            rewards[index] = episodes.look(index, world)
            finished.append(bool(world.parked.all()))
            if finished[-1] or world.steps >= (self._recipe.episode_steps or 2 * world.shortest.max() + 10):
                self._worlds[index] = self._new_world(index)
        return Steps(observations, states.transpose(0, 1), *map(torch.tensor, (moves, rewards, began, finished)))
