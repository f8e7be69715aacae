"""PGL-QMIX's agent: the network that flies."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from volery.route.observation import (
    FIELD_AT,
    MOVE_COUNT,
    MOVE_FEATURES,
    MOVES,
    OBSERVATION_SIZE,
    OFF_PRIOR_AT,
    OWN_AT,
)

_MOVE_UNITS = 16
_GAINS = slice(1, OWN_AT, MOVE_FEATURES)

Cell = Callable[[Tensor, tuple[Tensor, Tensor]], tuple[Tensor, Tensor]]


class Forgetful(nn.Linear):
    """A dense layer that can stand in for an LSTM cell."""

    def forward(self, inputs: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        return torch.tanh(super().forward(inputs)), (state[0] + state[1]) * 0.0


class WithoutPrior(nn.Module):
    """Blanks what A* gave. A move's gain becomes that of a world with no obstacles."""

    kept: Tensor
    goal_to_gains: Tensor

    def __init__(self) -> None:
        super().__init__()
        kept, goal_to_gains = torch.ones(OBSERVATION_SIZE), torch.zeros(OBSERVATION_SIZE, OBSERVATION_SIZE)
        kept[_GAINS] = kept[OFF_PRIOR_AT:FIELD_AT] = 0.0
        goal_to_gains[OWN_AT : OWN_AT + 3, _GAINS] = torch.tensor(MOVES.T)
        self.register_buffer("kept", kept, persistent=False)
        self.register_buffer("goal_to_gains", goal_to_gains, persistent=False)

    def forward(self, observation: Tensor) -> Tensor:
        return observation * self.kept + (observation @ self.goal_to_gains).sign()


class RouteAgent(nn.Module):
    """The individual LSTM. All drones share its weights.

    A move's value has a part from the LSTM and a part from that move's own features, through weights that
    all seven moves share: what is learned about going east also holds for going up.
    """

    def __init__(self, hidden: int, *, prior: bool = True, memory: bool = True) -> None:
        super().__init__()
        self.units, self.sight = hidden, nn.Identity() if prior else WithoutPrior()
        self.encoder = nn.Sequential(nn.Linear(OBSERVATION_SIZE, hidden), nn.ReLU())
        self.lstm = (nn.LSTMCell if memory else Forgetful)(hidden, hidden)
        self.head = nn.Linear(hidden, MOVE_COUNT)
        self.context = nn.Linear(hidden, _MOVE_UNITS)
        self.move_encoder = nn.Linear(MOVE_FEATURES, _MOVE_UNITS)
        self.move_head = nn.Linear(_MOVE_UNITS, 1, bias=False)

    def values(self, observation: Tensor, hidden: Tensor) -> Tensor:
        moves = observation[..., : MOVE_COUNT * MOVE_FEATURES].unflatten(-1, (MOVE_COUNT, MOVE_FEATURES))
        units = torch.relu(self.move_encoder(moves) + self.context(hidden).unsqueeze(-2))
        return self.head(hidden) + self.move_head(units).squeeze(-1)

    def forward(self, observation: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One step: the Q-values of the 7 moves, and the next hidden and cell states."""
        observation = self.sight(observation)
        hidden, cell = self.lstm(self.encoder(observation), (hidden, cell))
        return self.values(observation, hidden), hidden, cell

    def unroll(self, observations: Tensor, state: Tensor, carry: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Q-values and hidden states over [step, window, drone]. `carry` is 0 where an episode begins.

        `present` lists the places of [window x drone] that hold a drone. The others give zeros, at no cost.
        """
        seen = self.sight(observations.flatten(1, 2)[:, present])
        keep = carry[:, present // observations.shape[2]]
        hidden = unroll(self.lstm, self.encoder(seen), state.flatten(1, 2)[:, present], keep)
        found = torch.cat([self.values(seen, hidden), hidden], -1)
        spread = found.new_zeros(len(found), observations.shape[1:3].numel(), found.shape[-1]).index_copy(
            1, present, found
        )
        spread = spread.unflatten(1, observations.shape[1:3])
        return spread[..., :MOVE_COUNT], spread[..., MOVE_COUNT:]


def unroll(lstm: Cell, inputs: Tensor, state: Tensor, carry: Tensor) -> Tensor:
    hidden, cell = state
    outputs = []
    for step, keep in zip(inputs, carry.unsqueeze(-1), strict=True):
        hidden, cell = lstm(step, (hidden * keep, cell * keep))
        outputs.append(hidden)
    return torch.stack(outputs)


def allowed(values: Tensor, observations: Tensor) -> Tensor:
    """The values, with those of the moves that the map forbids made hopeless."""
    return values.masked_fill(observations[..., :OWN_AT:MOVE_FEATURES] <= 0, -1e9)


def best_moves(values: Tensor, observations: Tensor) -> Tensor:
    return allowed(values, observations).argmax(-1)
