"""A ring of recent steps from parallel worlds, sampled as short windows."""

from typing import NamedTuple

import torch
from torch import Tensor

from volery.route.observation import OBSERVATION_SIZE


class Steps(NamedTuple):
    """Tensors over [step, world, ...]."""

    observations: Tensor
    states: Tensor  # each drone's LSTM state before the step, so that a window can start anywhere
    moves: Tensor
    rewards: Tensor
    began: Tensor  # the first step of an episode
    finished: Tensor  # every drone is at its goal after this step

    def to(self, device: torch.device) -> "Steps":
        return Steps(*(part.to(device) for part in self))

    @property
    def known(self) -> Tensor:
        """For all but the last step. The step after an episode that ran out of time is of another world."""
        return self.finished[:-1] | ~self.began[1:]


class Replay:
    def __init__(self, capacity: int, worlds: int, drones: int, hidden: int) -> None:
        self.steps = Steps(
            observations=torch.zeros(capacity, worlds, drones, OBSERVATION_SIZE),
            states=torch.zeros(capacity, worlds, 2, drones, hidden),
            moves=torch.zeros(capacity, worlds, drones, dtype=torch.int64),
            rewards=torch.zeros(capacity, worlds, drones),
            began=torch.zeros(capacity, worlds, dtype=torch.bool),
            finished=torch.zeros(capacity, worlds, dtype=torch.bool),
        )
        self.added = 0

    def add(self, step: Steps) -> None:
        for ring, value in zip(self.steps, step, strict=True):
            ring[self.added % len(ring)] = value
        self.added += 1

    def state_dict(self) -> tuple[list[Tensor], int]:
        return list(self.steps), self.added

    def load_state_dict(self, state: tuple[list[Tensor], int]) -> None:
        self.steps, self.added = Steps(*state[0]), state[1]

    def sample(self, windows: int, length: int) -> tuple[Steps, Tensor]:
        """The windows, and the world of each."""
        capacity, worlds = self.steps.began.shape
        first = torch.randint(max(0, self.added - capacity), self.added - length + 1, (windows,))
        rows = (first + torch.arange(length)[:, None]) % capacity
        columns = torch.randint(worlds, (windows,))
        return Steps(*(ring[rows, columns] for ring in self.steps)), columns
