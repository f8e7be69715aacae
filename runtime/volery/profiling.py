"""Times the decision cycle, whole and stage by stage."""

import gc
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from volery.pacing import Pacer
from volery.pilot import STAGES, Pilot
from volery.samples import Sample

WARM_UP_CYCLES = 10

Cycles = Sequence[tuple[float, list[Sample], list[bytes]]]  # the arguments of `Pilot.step`


def percentiles_us(seconds: Sequence[float]) -> dict[str, float]:
    figures = 1e6 * np.percentile(seconds[WARM_UP_CYCLES:], [50, 99, 100])
    return dict(zip(("p50", "p99", "max"), figures.round(1).tolist(), strict=True))


def time_cycles(step: Callable[..., object], cycles: Cycles, rate_hz: float | None) -> tuple[list[float], int]:
    """The seconds that each cycle took, and the deadlines missed. With no rate, cycles run back to back."""
    pacer, seconds = Pacer(rate_hz) if rate_hz else None, []
    gc.collect()
    for cycle in cycles:
        start = perf_counter()
        step(*cycle)
        seconds.append(perf_counter() - start)
        if pacer and len(seconds) == WARM_UP_CYCLES:
            pacer = Pacer(rate_hz or 1)
        elif pacer and len(seconds) > WARM_UP_CYCLES:
            pacer.wait()
    return seconds, pacer.missed if pacer else 0


def _probed(run: Callable[..., Any], seconds: list[float]) -> Callable[..., Any]:
    def probe(*arguments: Any) -> Any:
        start = perf_counter()
        result = run(*arguments)
        seconds.append(perf_counter() - start)
        return result

    return probe


def profile(pilot: Pilot, cycles: Cycles, rate_hz: float | None) -> dict[str, Any]:
    """The cycle's time includes the probes around its stages."""
    stages: dict[str, list[float]] = {name: [] for name in STAGES}
    for name, seconds in stages.items():
        stage = getattr(pilot, name)
        stage.run = _probed(stage.run, seconds)
    whole, missed = time_cycles(pilot.step, cycles, rate_hz)
    return {
        "cycles": len(whole) - WARM_UP_CYCLES,
        "cycle_us": percentiles_us(whole),
        "stages_us": {name: percentiles_us(seconds) for name, seconds in stages.items()},
        "missed_deadlines": missed,
    }
