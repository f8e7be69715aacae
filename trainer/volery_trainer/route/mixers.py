"""Ways to make a team's value from each drone's. All are monotonic, and none of them flies.

Each takes the chosen Q-values, hidden states and observations over [step, window, drone], and `carry`.
"""

import torch
from torch import Tensor, nn

from volery.route.observation import OFF_PRIOR_AT
from volery_trainer.route.networks import Forgetful, unroll

_MIXING_UNITS = 32


def team_state(observations: Tensor) -> Tensor:
    """What a centralised learner sees: every drone's surroundings and way to its goal."""
    return observations[..., :OFF_PRIOR_AT].flatten(-2)


class SystemMixer(nn.Module):
    """PGL-QMIX's system-level LSTM over all hidden states, with softplus weights."""

    def __init__(self, drones: int, hidden: int, *, memory: bool = True) -> None:
        super().__init__()
        self.lstm = (nn.LSTMCell if memory else Forgetful)(drones * hidden, hidden)
        self.weights = nn.Sequential(nn.Linear(hidden, drones), nn.Softplus())
        self.bias = nn.Linear(hidden, 1)

    def forward(self, chosen: Tensor, hidden: Tensor, observations: Tensor, carry: Tensor) -> Tensor:
        at_rest = hidden.new_zeros(2, hidden.shape[1], hidden.shape[3])
        system = unroll(self.lstm, hidden.flatten(2), at_rest, carry)
        return (self.weights(system) * chosen).sum(-1) + self.bias(system).squeeze(-1)


class HyperMixer(nn.Module):
    """QMIX (Rashid and others): two layers whose weights come from the team's state."""

    def __init__(self, drones: int, hidden: int) -> None:
        super().__init__()
        self._sizes = [drones * _MIXING_UNITS, _MIXING_UNITS, _MIXING_UNITS, 1]
        self.hyper = nn.Sequential(
            nn.Linear(drones * OFF_PRIOR_AT, hidden), nn.ReLU(), nn.Linear(hidden, sum(self._sizes))
        )

    def forward(self, chosen: Tensor, hidden: Tensor, observations: Tensor, carry: Tensor) -> Tensor:
        first, first_bias, second, second_bias = self.hyper(team_state(observations)).split(self._sizes, -1)
        mixed = (chosen[..., None] * first.abs().unflatten(-1, (-1, _MIXING_UNITS))).sum(-2)
        return (torch.nn.functional.elu(mixed + first_bias) * second.abs()).sum(-1) + second_bias.squeeze(-1)


class SumMixer(nn.Module):
    """VDN (Sunehag and others)."""

    def forward(self, chosen: Tensor, hidden: Tensor, observations: Tensor, carry: Tensor) -> Tensor:
        return chosen.sum(-1)


def make_mixer(name: str, drones: int, hidden: int) -> nn.Module:
    if name in ("lstm", "dense"):
        return SystemMixer(drones, hidden, memory=name == "lstm")
    return HyperMixer(drones, hidden) if name == "qmix" else SumMixer()
