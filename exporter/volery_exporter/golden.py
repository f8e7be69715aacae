"""Golden vectors: what a network sees in simulated flights, and what PyTorch makes of it."""

import numpy as np
import torch

from volery.numeric.records import Array
from volery.policy.bundle import Bundle
from volery.route.observation import OBSERVATION_SIZE
from volery_sim.drills import drill
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_trainer.actor.flights import fly_actor
from volery_trainer.actor.learner import Greedy
from volery_trainer.actor.networks import Actor, ports_of
from volery_trainer.actor.recipe import Costs
from volery_trainer.route.networks import RouteAgent, best_moves

CHECKED_STEPS = 300
_EPISODE_STEPS = 25
_GLIMPSES_A_FLIGHT = 24


@torch.no_grad()
def route_vectors(agent: RouteAgent) -> tuple[Array, Array]:
    """What one drone sees and outputs in worlds that are in turn empty and crowded. Its state is never reset."""
    rng, (hidden, cell) = np.random.default_rng(0), torch.zeros(2, 8, agent.units)
    seen, outputs = [], []
    for episode in range(CHECKED_STEPS // _EPISODE_STEPS):
        world = random_world(WorldKind(size=5 if episode % 2 else 14), 8 if episode % 2 else 1, rng)
        observations = torch.zeros(8, OBSERVATION_SIZE)
        for _ in range(_EPISODE_STEPS):
            world.observe(hidden.nan_to_num().numpy(), observations.numpy())
            values, hidden, cell = agent(observations, hidden, cell)
            world.step(best_moves(values, observations).numpy())
            seen.append(observations[0].clone())
            outputs.append(torch.cat([values[0], hidden[0]]))
    return torch.stack(seen).numpy(), torch.stack(outputs).numpy()


@torch.no_grad()
def actor_vectors(actor: Actor, route: Bundle) -> tuple[Array, Array]:
    """Glimpses from a crowd, from a field with intruders, and from a drone with nothing near."""
    rng, crowd = np.random.default_rng(0), drill("crowd", 0.3, np.random.default_rng(0))
    seen = []
    for mission in (crowd, drill("field", 0.4, rng), crowd.model_copy(update={"drones": crowd.drones[:1]})):
        flown = fly_actor(mission, 0, route, Greedy(actor), Costs())
        glimpses = flown.glimpses.flatten(0, 1)
        seen.append(glimpses[rng.permutation(len(glimpses))[:_GLIMPSES_A_FLIGHT]])
    glimpses = torch.cat(seen).half()  # which halves the file
    return glimpses.numpy(), torch.cat([part.flatten(1) for part in actor(*ports_of(glimpses.float()))], 1).numpy()
