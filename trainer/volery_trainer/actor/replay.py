"""AG-DRL's priority channel (equation 14): decisions are replayed by their TD error and their stake in the game."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from volery_trainer.actor.flights import Experience
from volery_trainer.actor.recipe import ActorRecipe

_LEAST_ERROR = 0.05
_CORRECTION = 0.5  # the power of the importance weights
_CANDIDATES = 8  # a batch is drawn by priority from this many times its size, drawn evenly


class Decisions(NamedTuple):
    glimpses: Tensor
    swarm: Tensor
    actions: Tensor
    returns: Tensor  # the discounted rewards up to a later decision
    future: Tensor  # the discount of that decision's value, or 0 if the flight was won by then
    responses: Tensor
    rows: Tensor
    stakes: Tensor
    swerves: Tensor


class Batch(NamedTuple):
    places: Tensor
    now: Decisions
    later: Decisions
    weights: Tensor


class Replay:
    """A ring. Each drone's flight lies in one run, so a decision's successor is a few places on."""

    def __init__(self, recipe: ActorRecipe) -> None:
        self._recipe, self.added = recipe, 0
        self._rings: list[Tensor] = []
        self._ahead, self.priorities = torch.zeros(recipe.replay, dtype=torch.int64), torch.zeros(recipe.replay)

    def _priority(self, errors: Tensor, stakes: Tensor) -> Tensor:
        recipe = self._recipe
        return (errors + _LEAST_ERROR) ** recipe.error_priority * (stakes.clamp(0, 10) + 1) ** recipe.payoff_priority

    def add(self, flown: Experience) -> None:
        steps, drones = flown.rewards.shape
        discount, left = self._recipe.discount, torch.arange(steps - 1, -1, -1)
        ahead, returns = left.clamp(max=self._recipe.lookahead), torch.zeros(steps, drones)
        for step in range(min(self._recipe.lookahead, steps - 1)):
            returns[: steps - 1 - step] += discount**step * flown.rewards[step:-1]
        future = (discount**ahead * ~((ahead == left) & flown.won))[:, None].expand(-1, drones)
        decisions = Decisions(*flown[:3], returns, future, flown.responses, flown.rows, flown.stakes, flown.swerves)
        rows = [part.transpose(0, 1).flatten(0, 1)[-len(self._ahead) :] for part in decisions]
        self._rings = self._rings or [
            torch.zeros(len(self._ahead), *row.shape[1:], dtype=torch.float16) for row in rows
        ]
        places = (self.added + torch.arange(len(rows[0]))) % len(self._ahead)
        for ring, row in zip(self._rings, rows, strict=True):
            ring[places] = row.clamp(-1e4, 1e4).half()
        self._ahead[places] = ahead.repeat(drones)[-len(places) :]
        self.priorities[places] = self._priority(torch.ones(len(places)), Decisions(*rows).stakes)
        self.added += len(places)

    def _at(self, places: Tensor, device: torch.device) -> Decisions:
        return Decisions(*(ring[places].to(device).float() for ring in self._rings))

    def sample(self, device: torch.device) -> Batch:
        """The time that it takes does not grow with the ring."""
        size = self._recipe.batch
        candidates = torch.randint(min(self.added, len(self._ahead)), (_CANDIDATES * size,))
        flown = self._ahead[candidates] > 0
        places = candidates[torch.multinomial(self.priorities[candidates] * flown + 1e-20, size, replacement=True)]
        weights = self.priorities[places] ** -_CORRECTION
        later = (places + self._ahead[places]) % len(self._ahead)
        return Batch(places, self._at(places, device), self._at(later, device), (weights / weights.mean()).to(device))

    def reprioritise(self, batch: Batch, errors: Tensor) -> None:
        self.priorities[batch.places] = self._priority(errors, batch.now.stakes).cpu()

    def state_dict(self) -> tuple[Any, ...]:
        return self._rings, self._ahead, self.priorities, self.added

    def load_state_dict(self, state: tuple[Any, ...]) -> None:
        self._rings, self._ahead, self.priorities, self.added = state
