"""Flies a grid world with the route layer: each drone's ONNX policy, then the shield's rounds of messages."""

from typing import NamedTuple

import numpy as np

from volery.numeric.records import Array
from volery.policy.bundle import Bundle
from volery.route.observation import MOVE_COUNT, OBSERVATION_SIZE, SHARED_SIZE
from volery_sim.grid.talks import Shield
from volery_sim.grid.world import GridWorld


class GridFlight(NamedTuple):
    paths: Array  # [step, drone, axis]
    solved: bool
    collisions: int

    @property
    def costs(self) -> Array:
        """For each drone, the step from which it stays where it ends."""
        away = (self.paths != self.paths[-1]).any(axis=2)
        return np.where(away.any(axis=0), len(away) - away[::-1].argmax(axis=0), 0)


def fly_grid(
    world: GridWorld, bundle: Bundle | None, max_steps: int, *, seed: int = 0, shield: bool = True
) -> GridFlight:
    """With no bundle, moves are ranked by their cost-to-go alone."""
    count, talks = len(world.walkers), Shield(world, seed) if shield else None
    policies = [bundle.route_policy() for _ in range(count)] if bundle else []
    observations, values, hidden = (
        np.zeros((count, size), np.float32) for size in (OBSERVATION_SIZE, MOVE_COUNT, SHARED_SIZE)
    )
    paths, collisions = [world.positions.astype(np.int32)], 0
    while not world.parked.all() and world.steps < max_steps:
        if talks:
            talks.listen()
        world.observe(hidden, observations)
        for drone, policy in enumerate(policies):
            policy.observation[:] = observations[drone]
            policy.run()
            policy.advance()
            values[drone], hidden[drone, : len(policy.hidden)] = policy.values, policy.hidden[:SHARED_SIZE]
        free = np.asarray(world.views)["free"]
        world.step(talks.negotiate(values) if talks else np.where(free, values, -np.inf).argmax(axis=1))
        collisions += int(world.collided.sum())
        paths.append(world.positions.astype(np.int32))
    return GridFlight(np.array(paths), bool(world.parked.all()), collisions)
