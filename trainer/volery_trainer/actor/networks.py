"""AG-DRL's actor, which flies, and the critic, which only trains it."""

import math

import torch
from torch import Tensor, nn

from volery.policy.actor_ports import ACTIONS, NODE_FEATURES, OWN_FEATURES
from volery.policy.manifest import ACTOR_GRAPH
from volery.route.observation import SHARED_SIZE

_CHANNELS, HEADS, _UNITS = 16, 2, 64
_SQUEEZE = 4  # the paper's 16 would leave one unit
_CRITIC_UNITS = 128
_PORT_SIZES = [math.prod(port.shape) for port in ACTOR_GRAPH.inputs]
GLIMPSE_SIZE = sum(_PORT_SIZES)


def ports_of(glimpses: Tensor) -> list[Tensor]:
    """Rows of the runtime's buffer, as the graph's inputs."""
    parts = zip(glimpses.split(_PORT_SIZES, 1), ACTOR_GRAPH.inputs, strict=True)
    return [part.unflatten(1, port.shape[1:]) for part, port in parts]


def _pointwise(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 1)


class Actor(nn.Module):
    """Node features are over [batch, channel, frame, node]."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Sequential(_pointwise(NODE_FEATURES, _CHANNELS), nn.ReLU())
        self.convolve = nn.Sequential(nn.Conv2d(2 * _CHANNELS, _CHANNELS, (2, 1)), nn.ReLU())
        narrow = _CHANNELS // _SQUEEZE
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            _pointwise(_CHANNELS, narrow),
            nn.ReLU(),
            _pointwise(narrow, _CHANNELS),
            nn.Sigmoid(),
        )
        self.gru = nn.GRU(_CHANNELS, _CHANNELS, bidirectional=True)
        self.queries, self.keys = nn.Linear(OWN_FEATURES, 2 * _CHANNELS), nn.Linear(2 * _CHANNELS, 2 * _CHANNELS)
        self.trunk = nn.Sequential(
            nn.Linear(2 * _CHANNELS + OWN_FEATURES + SHARED_SIZE, _UNITS),
            nn.ReLU(),
            nn.Linear(_UNITS, _UNITS),
            nn.ReLU(),
        )
        self.action_head, self.margin_head = nn.Linear(_UNITS, ACTIONS - 1), nn.Linear(SHARED_SIZE, 1)
        self.swerve_head = nn.Conv2d(_CHANNELS, 3, (3, 1))
        for head in (self.action_head, self.margin_head):  # at first it leaves the game alone
            nn.init.zeros_(head.weight), nn.init.zeros_(head.bias)

    def _attend(self, own: Tensor, moments: Tensor) -> Tensor:
        """Equation 18 over [frame, batch, unit]: the drone's own state asks which moments matter."""
        width = moments.shape[-1] // HEADS
        scores = (self.keys(moments) * self.queries(own)).unflatten(-1, (HEADS, width)).sum(-1, keepdim=True)
        shares = torch.softmax(scores / math.sqrt(width), 0)
        return (shares * moments.unflatten(-1, (HEADS, width))).sum(0).flatten(1)

    def forward(self, nodes: Tensor, adjacency: Tensor, own: Tensor, shared: Tensor) -> tuple[Tensor, Tensor]:
        """The action, and each node's swerve."""
        alone = self.embed(nodes)
        mixed = self.convolve(torch.cat([alone, alone @ adjacency[:, None]], 1))  # equations 11 and 12
        mixed = mixed * self.excite(mixed)  # 16 and 17
        moments, _ = self.gru(mixed[..., 0].permute(2, 0, 1))  # 24 and 25, at the drone's own node, over the past
        units = self.trunk(torch.cat([self._attend(own, moments), own, shared], 1))
        return torch.cat([self.action_head(units), self.margin_head(shared)], 1).tanh(), self.swerve_head(mixed)


class Critic(nn.Module):
    """Several value functions side by side. They see the present frame, and how the whole swarm is doing."""

    def __init__(self, count: int, extra_inputs: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(NODE_FEATURES, 2 * _CHANNELS), nn.ReLU())
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(4 * _CHANNELS + OWN_FEATURES + extra_inputs, _CRITIC_UNITS),
                nn.LayerNorm(_CRITIC_UNITS),
                nn.ReLU(),
                nn.Linear(_CRITIC_UNITS, _CRITIC_UNITS),
                nn.ReLU(),
                nn.Linear(_CRITIC_UNITS, 1),
            )
            for _ in range(count)
        )

    def forward(self, glimpses: Tensor, *extras: Tensor) -> Tensor:
        """Over [batch, value function]."""
        nodes, _, own, _ = ports_of(glimpses)
        others = self.embed(nodes[:, :, -1, 1:].transpose(1, 2))
        inputs = torch.cat([others.mean(1), others.amax(1), own, *extras], 1)
        return torch.cat([head(inputs) for head in self.heads], 1)
