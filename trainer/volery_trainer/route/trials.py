"""Tests an agent as PGL-QMIX does: four drones, no shield, and a collision is a failure."""

import numpy as np
import torch

from volery.numeric.records import column
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_trainer.route.experience import Episodes
from volery_trainer.route.networks import RouteAgent, best_moves
from volery_trainer.route.recipe import TEST_DRONES, RouteRecipe
from volery_trainer.run import Figures

_MAX_STEPS = 200
_PAIRS = np.triu_indices(TEST_DRONES, 1)


def try_out(agent: RouteAgent, recipe: RouteRecipe, kind: WorldKind, maps: int, rng: np.random.Generator) -> Figures:
    """Means over the maps. Lengths and distances are over those where it succeeds, if there are any."""
    worlds = [random_world(kind, TEST_DRONES, rng) for _ in range(maps)]
    episodes, running = Episodes(recipe, [TEST_DRONES] * maps), dict(enumerate(worlds))
    places = np.full((_MAX_STEPS, maps, TEST_DRONES, 3), np.nan)
    obstacles, lengths, reward = places[..., 0].copy(), np.zeros((maps, TEST_DRONES)), 0.0
    for index, world in running.items():
        episodes.begin(index, world)
    for step in range(_MAX_STEPS):
        moves = best_moves(episodes.think(agent), torch.from_numpy(episodes.observations)).numpy()
        for index, world in list(running.items()):
            world.step(moves[index])
            reward += float(episodes.look(index, world).sum())
            lengths[index] += moves[index] != 0
            places[step, index], obstacles[step, index] = world.positions, column(world.views, "obstacle_distance")
            if world.parked.all() or world.collided.any():
                episodes.end(index)
                del running[index]
        if not running:
            break
    won = np.array([world.parked.all() and not world.collided.any() for world in worlds])
    figures = {"success": won.mean(), "reward": reward / maps}
    if won.any():
        apart = np.linalg.norm(places[:, won][:, :, _PAIRS[0]] - places[:, won][:, :, _PAIRS[1]], axis=-1)
        figures |= {
            "mean_path": lengths[won].mean(),
            "longest_path": lengths[won].max(axis=1).mean(),
            "least_obstacle_distance": np.nanmin(obstacles[:, won], axis=(0, 2)).mean(),
            "mean_obstacle_distance": np.nanmean(obstacles[:, won]),
            "least_drone_distance": np.nanmin(apart, axis=(0, 2)).mean(),
        }
    return {name: float(value) for name, value in figures.items()}
