"""The teacher that the actor first imitates: a linear rule on a few of its features, found by evolution strategies.

One drone's choice hardly moves the swarm's time, so a critic learns little from it. A change in the rule acts on
every drone for a whole flight, and two flights of one mission are enough to compare it with its opposite.
"""

import torch
from torch import Tensor, nn

from volery.policy.actor_ports import FIRST_INTRUDER, FIRST_PEER, NodeFeature, OwnFeature
from volery_trainer.actor.networks import ports_of

_RULES, _OUTPUTS = 17, 5  # a lean (3), caution and urge
_IN_THE_OPEN = slice(7, 16)
_LEAN = 0.3
_SPREAD = 0.25
_MOST_DIFFERENCE = 0.3  # between the logarithms of a pair's costs: a jam says no more than a slow flight
_DECAY = 0.003  # for each pair, towards leaving the game alone


def _features(glimpses: Tensor) -> Tensor:
    """Each is about 1 in size, and belongs to one of three situations: before a narrow place, in the open, parked."""
    nodes, _, own, _ = ports_of(glimpses)
    peers, intruders = nodes[:, :, -1, FIRST_PEER:FIRST_INTRUDER], nodes[:, :, -1, FIRST_INTRUDER:]
    narrows, parked = own[:, OwnFeature.NARROWS], own[:, OwnFeature.ARRIVED]
    queueing = (narrows > 0) * (1 - parked)
    one, speed, conflict = torch.ones_like(parked), own[:, OwnFeature.VELOCITY], own[:, OwnFeature.CONFLICT]
    outranked = (peers[:, NodeFeature.RANK] * (1 - peers[:, NodeFeature.PARKED])).sum(1) / 4
    oncoming = (peers[:, NodeFeature.INTENT] * peers[:, NodeFeature.NEARNESS]).sum(1)
    walled = own[:, OwnFeature.OBSTACLE : OwnFeature.OBSTACLE + 3].norm(dim=1)
    hunted = (intruders[:, NodeFeature.THREAT] * intruders[:, NodeFeature.INTRUDER]).amax(1)
    at_a_door = one, 4 * narrows - 2.2, 2.5 * speed - 0.3, 3 * conflict - 1.5, outranked, 2 * walled - 1, 2 * oncoming
    in_the_open = 2 * speed - 1, 2 * conflict - 0.5, outranked, 2 * hunted, 3 * own[:, OwnFeature.REMAINING] - 1
    heavy = (2 * own[:, OwnFeature.STOPPING]).clamp(max=1.0) ** 4  # a vehicle that stops at once has little to plan
    free = (1 - queueing - parked)[:, None]
    return torch.cat(
        [
            queueing[:, None] * torch.stack(at_a_door, 1),
            free * heavy[:, None] * torch.stack([one, *in_the_open, 4 * own[:, OwnFeature.AGE] - 2], 1),
            free * (1 - heavy[:, None]) * torch.stack([one, outranked], 1),
            parked[:, None],
        ],
        1,
    )


class Teacher(nn.Module):
    weights: Tensor
    searched: Tensor

    def __init__(self, weights: Tensor | None = None) -> None:
        """`weights` is the running mean of `searched`, which wanders."""
        super().__init__()
        self.register_buffer("weights", torch.zeros(_RULES, _OUTPUTS) if weights is None else weights)
        self.register_buffer("searched", self.weights.clone())

    def forward(self, glimpses: Tensor) -> Tensor:
        lean, others = (_features(glimpses) @ self.weights).split([3, 2], 1)
        weight = (_LEAN * lean.norm(dim=1, keepdim=True)).sqrt()
        return torch.cat([_LEAN * lean / weight.clamp(min=1e-6), weight, others, 0 * weight], 1).clamp(-1, 1)

    def trusted(self) -> "Teacher":
        """Without its rules for open air. The game is tuned for that, and the search only drifts there."""
        weights = self.weights.clone()
        weights[_IN_THE_OPEN] = 0.0
        return Teacher(weights)

    def opposites(self) -> tuple["Teacher", "Teacher"]:
        change, searched = _SPREAD * torch.randn(_RULES, _OUTPUTS), self.searched.cpu()
        return Teacher(searched + change), Teacher(searched - change)

    def compare(self, pair: tuple["Teacher", "Teacher"], costs: Tensor, glimpses: Tensor, rate: float) -> None:
        """Step towards the one that cost less. Only the rules that the flight used are moved."""
        used = (3 * _features(glimpses).abs().mean(0)).clamp(max=1.0)[:, None]
        difference = (costs[0] / costs[1]).log().clamp(-_MOST_DIFFERENCE, _MOST_DIFFERENCE)
        step = difference * (pair[0].weights - pair[1].weights) / 2 + _DECAY * self.searched.cpu()
        self.searched -= (rate * used * step).to(self.searched.device)
        self.weights.lerp_(self.searched, 0.01)
