"""The grid world as a PettingZoo environment, with the route policy's own observation and reward."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from volery.numeric.records import Array
from volery.route.observation import MOVE_COUNT, OBSERVATION_SIZE, SHARED_SIZE
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_trainer.route.recipe import Reward
from volery_trainer.route.reward import Weights, assess

ByAgent = dict[str, Any]


class GridEnv(ParallelEnv):
    """A move is 0 to stay, or 1 to 6 for +x, -x, +y, -y, +z and -z. There is no shield, and no hidden state is shared.

    A drone at its goal may still have to make way, so all end together: when every one is there, or after `steps`.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "volery_grid_v1", "render_modes": []}
    render_mode = None

    def __init__(self, drones: int = 4, steps: int = 200, **world: Any) -> None:
        """`world` has the keys of a route recipe's worlds. By default it is a random cube of 10 voxels a side."""
        self._kind, self._steps = WorldKind.model_validate({"size": 10} | world), steps
        self.possible_agents, self.agents = [f"drone_{index}" for index in range(drones)], list[str]()
        self.observation_spaces = {name: Box(-np.inf, np.inf, (OBSERVATION_SIZE,)) for name in self.possible_agents}
        self.action_spaces = {name: Discrete(MOVE_COUNT) for name in self.possible_agents}
        self._weights, self._rng = Weights(**Reward().model_dump(), prior=True), np.random.default_rng()
        self._potentials, self._hidden = np.zeros(drones), np.zeros((drones, SHARED_SIZE), np.float32)

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def _by_agent(self, values: Any) -> ByAgent:
        return dict(zip(self.possible_agents, values, strict=True))

    def _look(self) -> tuple[ByAgent, ByAgent, ByAgent]:
        world, count = self.world, len(self.possible_agents)
        observations, rewards = np.zeros((count, OBSERVATION_SIZE), np.float32), np.zeros(count, np.float32)
        world.observe(self._hidden, observations)
        assess(self._weights, world.board, world.walkers, world.views, self._potentials, rewards)
        views: Array = np.asarray(world.views)
        facts = zip(views["free"].astype(np.int8), views["gain"].copy(), world.collided.tolist(), strict=True)
        infos = [dict(zip(("action_mask", "gains", "collided"), each, strict=True)) for each in facts]
        return self._by_agent(observations), self._by_agent(rewards.tolist()), self._by_agent(infos)

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self.world = random_world(self._kind, len(self.possible_agents), self._rng)
        self.agents = self.possible_agents[:]
        observations, _, infos = self._look()
        return observations, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        moves = np.array([actions[name] for name in self.possible_agents], np.int64)
        if not ((moves >= 0) & (moves < MOVE_COUNT)).all():
            raise ValueError(f"A move is from 0 to {MOVE_COUNT - 1}, not {moves.tolist()}.")
        self.world.step(moves)
        observations, rewards, infos = self._look()
        solved = bool(self.world.parked.all())
        cut = not solved and self.world.steps >= self._steps
        self.agents = [] if solved or cut else self.agents
        return observations, rewards, dict.fromkeys(infos, solved), dict.fromkeys(infos, cut), infos
