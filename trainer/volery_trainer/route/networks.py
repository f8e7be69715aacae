"""PGL-QMIX's two networks: the agent, which flies, and the mixer, which only trains it."""

import torch
from torch import Tensor, nn

from volery.route.observation import MOVE_COUNT, MOVE_FEATURES, OBSERVATION_SIZE

_MOVE_UNITS = 16


class RouteAgent(nn.Module):
    """The individual LSTM. All drones share its weights.

    A move's value has a part from the LSTM and a part from that move's own features, through weights that
    all seven moves share: what is learned about going east also holds for going up.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(OBSERVATION_SIZE, hidden), nn.ReLU())
        self.lstm = nn.LSTMCell(hidden, hidden)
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
        hidden, cell = self.lstm(self.encoder(observation), (hidden, cell))
        return self.values(observation, hidden), hidden, cell

    def unroll(self, observations: Tensor, state: Tensor, carry: Tensor) -> tuple[Tensor, Tensor]:
        """Q-values and hidden states over [step, window, drone]. `carry` is 0 where an episode begins."""
        drones = observations.shape[2]
        inputs, keep = self.encoder(observations).flatten(1, 2), carry.repeat_interleave(drones, dim=1)
        hidden = _unroll(self.lstm, inputs, state.flatten(1, 2), keep).unflatten(1, (-1, drones))
        return self.values(observations, hidden), hidden


class Mixer(nn.Module):
    """The system-level LSTM over all hidden states. Softplus keeps the team's value monotonic in each drone's."""

    def __init__(self, drones: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(drones * hidden, hidden)
        self.weights = nn.Sequential(nn.Linear(hidden, drones), nn.Softplus())
        self.bias = nn.Linear(hidden, 1)

    def forward(self, chosen: Tensor, hidden: Tensor, carry: Tensor) -> Tensor:
        """The team's value over [step, window], from each drone's chosen Q-value and hidden state."""
        at_rest = hidden.new_zeros(2, hidden.shape[1], self.lstm.hidden_size)
        system = _unroll(self.lstm, hidden.flatten(2), at_rest, carry)
        return (self.weights(system) * chosen).sum(-1) + self.bias(system).squeeze(-1)


def _unroll(lstm: nn.LSTMCell, inputs: Tensor, state: Tensor, carry: Tensor) -> Tensor:
    hidden, cell = state
    outputs = []
    for step, keep in zip(inputs, carry.unsqueeze(-1), strict=True):
        hidden, cell = lstm(step, (hidden * keep, cell * keep))
        outputs.append(hidden)
    return torch.stack(outputs)


def best_moves(values: Tensor, observations: Tensor) -> Tensor:
    """The highest-valued move that the map allows."""
    free = observations[..., : MOVE_COUNT * MOVE_FEATURES : MOVE_FEATURES] > 0
    return values.masked_fill(~free, -torch.inf).argmax(-1)
