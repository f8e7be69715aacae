"""The networks again, for one drone, with their weights laid out so that each is a few plain matrix products.

At this size ONNX Runtime's time goes by the number of nodes, and not by the arithmetic. The export checks each of
these against the network that was trained.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from volery.policy.actor_ports import FRAMES, NODES
from volery.route.observation import MOVE_COUNT, MOVE_FEATURES
from volery_trainer.actor.networks import HEADS, Actor
from volery_trainer.route.networks import RouteAgent


class _Product(nn.Module):
    """`weight @ columns + bias`, as one node."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.clone())
        self.bias = nn.Parameter(torch.zeros(len(weight), 1) if bias is None else bias[:, None].clone())

    def forward(self, columns: Tensor, added: Tensor | None = None) -> Tensor:
        return torch.addmm(self.bias if added is None else added, self.weight, columns)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight))
    layer.weight, layer.bias = nn.Parameter(weight.clone()), nn.Parameter(bias.clone())
    return layer


class LeanRoute(nn.Module):
    def __init__(self, agent: RouteAgent, lstm: nn.LSTMCell) -> None:
        super().__init__()
        self.agent = agent
        weights = torch.cat([lstm.weight_ih, lstm.weight_hh], 1).chunk(4)  # input, forget, cell, output
        biases = (lstm.bias_ih + lstm.bias_hh).chunk(4)
        self.gates = _linear(*(torch.cat([parts[0], parts[1], parts[3]]) for parts in (weights, biases)))
        self.candidate = _linear(weights[2], biases[2])
        self.context = _linear(agent.context.weight, agent.context.bias + agent.move_encoder.bias)

    def forward(self, observation: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        agent, observation = self.agent, self.agent.sight(observation)
        both = torch.cat([agent.encoder(observation), hidden], 1)
        entering, kept, leaving = self.gates(both).sigmoid().chunk(3, 1)
        cell = kept * cell + entering * self.candidate(both).tanh()
        hidden = leaving * cell.tanh()
        moves = observation[:, : MOVE_COUNT * MOVE_FEATURES].reshape(MOVE_COUNT, MOVE_FEATURES)
        units = torch.addmm(self.context(hidden), moves, agent.move_encoder.weight.T).relu()
        return torch.addmm(agent.head(hidden), agent.move_head.weight, units.T), hidden, cell


def _over_frames(kernel: Tensor) -> Tensor:
    """A convolution over time, [out, in, tap], as a matrix from rows of (channel, frame) to (frame, channel)."""
    outs, ins, taps = kernel.shape
    matrix = torch.zeros(FRAMES - taps + 1, outs, ins, FRAMES)
    for frame in range(len(matrix)):
        matrix[frame, :, :, frame : frame + taps] = kernel
    return matrix.reshape(-1, ins * FRAMES)


class LeanActor(nn.Module):
    """Each node of the threat graph is a column."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        layers: Any = actor.embed[0], actor.convolve[0], actor.excite[1], actor.excite[3]
        embed, convolve, squeeze, excite = layers
        self.actor, self.frames = actor, FRAMES - 1
        self.embed = _Product(embed.weight[:, :, 0, 0], embed.bias)
        alone, together = (_over_frames(part) for part in convolve.weight[..., 0].chunk(2, 1))
        self.alone, self.together = _Product(alone, convolve.bias.repeat(self.frames)), _Product(together)
        self.squeeze = _Product(squeeze.weight[:, :, 0, 0].repeat(1, self.frames) / self.frames, squeeze.bias)
        self.excite = _Product(excite.weight[:, :, 0, 0].repeat(self.frames, 1), excite.bias.repeat(self.frames))
        self.swerves = _Product(actor.swerve_head.weight[..., 0].transpose(1, 2).flatten(1), actor.swerve_head.bias)
        width = actor.keys.out_features // HEADS
        self.by_head = nn.Parameter(torch.block_diag(*[torch.ones(width, width)] * HEADS) / math.sqrt(width))
        self.mean, self.first = nn.Parameter(torch.full((NODES, 1), 1 / NODES)), nn.Parameter(torch.eye(NODES, 1))
        self.total = nn.Parameter(torch.ones(1, self.frames))
        heads = actor.action_head, actor.margin_head
        self.heads = _linear(
            torch.block_diag(*(head.weight for head in heads)), torch.cat([head.bias for head in heads])
        )

    def forward(self, nodes: Tensor, adjacency: Tensor, own: Tensor, shared: Tensor) -> tuple[Tensor, Tensor]:
        actor = self.actor
        alone = self.embed(nodes.reshape(-1, FRAMES * NODES)).relu().reshape(-1, NODES)
        mixed = self.together(alone @ adjacency.reshape(NODES, NODES), self.alone(alone)).relu()
        mixed = mixed * self.excite(self.squeeze(mixed @ self.mean).relu()).sigmoid()
        moments = actor.gru((mixed @ self.first).reshape(self.frames, 1, -1))[0].reshape(self.frames, -1)
        shares = ((actor.keys(moments) * actor.queries(own)) @ self.by_head).softmax(0)
        units = actor.trunk(torch.cat([self.total @ (shares * moments), own, shared], 1))
        return self.heads(torch.cat([units, shared], 1)).tanh(), self.swerves(mixed).reshape(1, 3, 1, NODES)


@torch.no_grad()
def lean(network: RouteAgent | Actor) -> nn.Module:
    if isinstance(network, Actor):
        return LeanActor(network).eval()
    return LeanRoute(network, network.lstm).eval() if isinstance(network.lstm, nn.LSTMCell) else network
