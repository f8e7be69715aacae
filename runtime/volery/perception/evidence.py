"""Dempster-Shafer fusion of two sensors' evidence that something is there (AG-DRL equations 21 and 22)."""

from typing import NamedTuple

from volery.numeric.jit import kernel

HIGH_CONFLICT = 0.7


class Mass(NamedTuple):
    """What is left over is undecided."""

    present: float
    absent: float


@kernel
def fuse(first: Mass, second: Mass) -> tuple[Mass, float]:
    """The fused mass, and the conflict. Above HIGH_CONFLICT, Yager's rule leaves the conflict undecided."""
    first_open, second_open = 1.0 - first.present - first.absent, 1.0 - second.present - second.absent
    present = first.present * (second.present + second_open) + first_open * second.present
    absent = first.absent * (second.absent + second_open) + first_open * second.absent
    conflict = first.present * second.absent + first.absent * second.present
    scale = 1.0 if conflict > HIGH_CONFLICT else 1.0 / (1.0 - conflict)
    return Mass(present * scale, absent * scale), conflict
