"""Many seeded flights on all cores, and what can be said of them with 95 % confidence."""

import math
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from volery.mission.schema import Mission
from volery.policy.bundle import load_bundle
from volery_sim.simulate import simulate

Job = TypeVar("Job")
Result = TypeVar("Result")
Summary = dict[str, Any]

_Z = 1.959964
_RESAMPLES = 4000
_MEANS = ("mean_travel_s", "slowdown", "formation_error_m")
_bundle_at = cache(load_bundle)


def on_all_cores(
    function: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None = None
) -> Iterator[Result]:
    """Results in the order of the jobs. Workers end with the caller, however it ends."""
    workers = workers or len(os.sched_getaffinity(0))
    if workers == 1:
        yield from map(function, jobs)
        return
    ignore_interrupts = signal.signal, (signal.SIGINT, signal.SIG_IGN)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), *ignore_interrupts) as pool:
        try:
            yield from pool.map(function, jobs)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _fly_one(mission: Mission, bundle: Path | None, seed: int) -> Summary:
    return simulate(mission, seed, _bundle_at(bundle) if bundle else None).summary()


def fly_seeds(
    mission: Mission, seeds: range, bundle: Path | None = None, workers: int | None = None
) -> Iterator[Summary]:
    return on_all_cores(partial(_fly_one, mission, bundle), seeds, 1 if len(seeds) == 1 else workers)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    centre = successes + _Z**2 / 2
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    return max((centre - half) / (trials + _Z**2), 0.0), min((centre + half) / (trials + _Z**2), 1.0)


def _estimate(value: float, interval: Iterable[float]) -> dict[str, float]:
    return {
        name: round(float(number), 4) for name, number in zip(("mean", "low", "high"), (value, *interval), strict=True)
    }


def bootstrapped_mean(values: list[float]) -> dict[str, float]:
    rng = np.random.default_rng(0)
    means = [rng.choice(values, len(values)).mean() for _ in range(_RESAMPLES)]
    return _estimate(float(np.mean(values)), np.percentile(means, [2.5, 97.5]))


def digest(flights: list[Summary]) -> Summary:
    def known(key: str) -> list[float]:
        return [flight[key] for flight in flights if flight.get(key) is not None]

    passed = sum(flight["passed"] for flight in flights)
    return {
        "runs": len(flights),
        "passed": passed,
        "success": _estimate(passed / len(flights), wilson_interval(passed, len(flights))),
        **{key: sum(known(key)) for key in ("drones", "arrived", "without_radio", "breaches")},
        **{key: min(known(key), default=None) for key in ("min_separation_m", "min_clearance_m")},
        **{key: bootstrapped_mean(known(key)) for key in _MEANS if known(key)},
        "failed_seeds": [flight["seed"] for flight in flights if not flight["passed"]],
    }
