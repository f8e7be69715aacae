"""Times the decision cycle, whole and stage by stage."""

import gc
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from volery.numeric.records import Array
from volery.pacing import Pacer
from volery.pilot import STAGES, Pilot

WARM_UP_CYCLES = 10
PERCENTILES = {"p50": 50, "p99": 99, "p99.9": 99.9, "max": 100}

Figures = dict[str, float]


def percentiles_us(seconds: Iterable[float] | Array) -> Figures:
    figures = 1e6 * np.percentile(np.asarray(seconds), list(PERCENTILES.values()))
    return dict(zip(PERCENTILES, figures.round(1).tolist(), strict=True))


def _probed(run: Callable[..., Any], stamp: Callable[[float], None]) -> Callable[..., Any]:
    def probe(*arguments: Any) -> Any:
        stamp(perf_counter())
        result = run(*arguments)
        stamp(perf_counter())
        return result

    return probe


def probe_stages(pilot: Pilot) -> list[float]:
    """From now on, each stage adds the times at which it begins and ends to the list that is returned."""
    stamps_s: list[float] = []
    for name in STAGES:
        stage = getattr(pilot, name)
        stage.run = _probed(stage.run, stamps_s.append)
    return stamps_s


class Timing(NamedTuple):
    """Of the cycles after the first `WARM_UP_CYCLES`."""

    stamps_s: Array  # a row for each cycle
    late_s: Array  # how long after its deadline each woke
    missed: int

    @property
    def seconds(self) -> Array:
        return self.stamps_s[:, -1] - self.stamps_s[:, 0]


def time_cycles(cycle: Callable[[Any], Iterable[float]], inputs: Iterable[Any], rate_hz: float | None) -> Timing:
    """`cycle` runs one, and returns the times that it took down. With no rate, cycles run back to back."""
    pacer, stamps_s, late_s, count = None, list[float](), [], 0
    gc.collect()
    gc.freeze()  # as in flight
    try:
        for count, each in enumerate(inputs, 1):
            if rate_hz and count > WARM_UP_CYCLES:
                pacer = pacer or Pacer(rate_hz)
                pacer.wait()
                late_s.append(pacer.late_s)
            stamps_s += cycle(each)
    finally:
        gc.unfreeze()
    rows = np.reshape(stamps_s, (count, -1))[WARM_UP_CYCLES:]
    return Timing(rows, np.array(late_s), pacer.missed if pacer else 0)
