"""The two formulas of proximal policy optimisation, which MAPPO and independent PPO share."""

import torch
from torch import Tensor

EPOCHS = 4
_TRACE, _CLIP = 0.95, 0.2


def advantages(rewards: Tensor, values: Tensor, future: Tensor, known: Tensor) -> Tensor:
    """Generalised advantage estimates over [step, ...]. `values` has one step more than the others.

    `future` is the discount, or 0 where an episode is won. `known` is 0 where one is cut short.
    """
    estimates, later = torch.zeros_like(rewards), torch.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        error = rewards[step] + future[step] * values[step + 1] - values[step]
        later = estimates[step] = (error + _TRACE * future[step] * later) * known[step]
    return estimates


def clipped_loss(log_chances: Tensor, old_log_chances: Tensor, advantage: Tensor) -> Tensor:
    """For each sample."""
    ratio = (log_chances - old_log_chances).exp()
    advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-6)
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
