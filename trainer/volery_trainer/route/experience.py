"""Steps many grid worlds at once, through the runtime's own observation kernels."""

import numpy as np
import torch

from volery.route.observation import MOVE_COUNT, OBSERVATION_SIZE
from volery_sim.grid.random_worlds import random_world
from volery_sim.grid.world import GridWorld
from volery_trainer.networks import RouteAgent, best_moves
from volery_trainer.recipe import Recipe
from volery_trainer.replay import Steps
from volery_trainer.reward import Weights, assess


class Collector:
    def __init__(self, recipe: Recipe, rng: np.random.Generator) -> None:
        self._recipe, self._rng = recipe, rng
        self._weights = Weights(**recipe.reward.model_dump())
        shape = (recipe.parallel_worlds, recipe.drones)
        self._observations = np.zeros((*shape, OBSERVATION_SIZE), np.float32)
        self._states = np.zeros((2, *shape, recipe.hidden), np.float32)
        self._potentials = np.zeros(shape)
        self._worlds = [self._new_world(index) for index in range(recipe.parallel_worlds)]

    def _new_world(self, index: int) -> GridWorld:
        kinds = self._recipe.worlds
        world = random_world(kinds[self._rng.integers(len(kinds))], self._recipe.drones, self._rng)
        self._states[:, index] = 0.0
        self._look(world, index, np.empty(self._recipe.drones, np.float32))
        return world

    def _look(self, world: GridWorld, index: int, rewards: np.ndarray) -> None:
        world.observe(self._states[0, index], self._observations[index])
        assess(self._weights, world.board, world.walkers, world.views, self._potentials[index], rewards)

    @torch.no_grad()
    def step(self, agent: RouteAgent, exploration: float) -> Steps:
        """One move in every world, without the shield: the agent has to learn to keep clear."""
        observations, states = torch.tensor(self._observations), torch.tensor(self._states)
        shape = observations.shape[:2]
        values, *after = agent(observations.flatten(0, 1), *states.flatten(1, 2))
        self._states[:] = torch.stack(after).unflatten(1, shape).numpy()
        explore = torch.from_numpy(self._rng.random((*shape, 1)) < exploration)
        dice = torch.from_numpy(self._rng.random((*shape, MOVE_COUNT), np.float32))
        moves = best_moves(torch.where(explore, dice, values.unflatten(0, shape)), observations)

        rewards = np.zeros(shape, np.float32)
        began, finished = [world.steps == 0 for world in self._worlds], []
        for index, (world, chosen) in enumerate(zip(self._worlds, moves.numpy(), strict=True)):
            world.step(chosen)
            self._look(world, index, rewards[index])
            finished.append(bool(world.parked.all()))
            if finished[-1] or world.steps > 2 * world.shortest.max() + 10:
                self._worlds[index] = self._new_world(index)
        return Steps(observations, states.transpose(0, 1), moves, *map(torch.tensor, (rewards, began, finished)))


@torch.no_grad()
def success_rate(agent: RouteAgent, worlds: list[GridWorld], max_steps: int = 200) -> float:
    """The share of worlds in which every drone arrives with no collision, with no shield."""
    drones = len(worlds[0].shortest)
    observations = torch.zeros(len(worlds), drones, OBSERVATION_SIZE)
    hidden, cell = torch.zeros(2, len(worlds) * drones, agent.lstm.hidden_size)
    running, successes = dict(enumerate(worlds)), 0
    while running:
        seen, shared = observations.numpy(), hidden.numpy().reshape(len(worlds), drones, -1)
        for index, world in running.items():
            world.observe(shared[index], seen[index])
        values, hidden, cell = agent(observations.flatten(0, 1), hidden, cell)
        moves = best_moves(values.unflatten(0, (-1, drones)), observations).numpy()
        for index, world in list(running.items()):
            world.step(moves[index])
            successes += bool(world.parked.all() and not world.collided.any())
            if world.parked.all() or world.collided.any() or world.steps >= max_steps:
                del running[index]
    return successes / len(worlds)
