"""What can be said of many seeded flights with 95 % confidence."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

Summary = dict[str, Any]

_Z = 1.959964
_RESAMPLES = 4000
_TOTALS = "drones", "arrived", "without_radio", "breaches", "intruder_breaches", "failed_drones"
MEANS = {
    "mean_travel_s": "Mean travel (s)",
    "slowdown": "Slowdown",
    "mean_path_m": "Mean path (m)",
    "longest_path_m": "Longest path (m)",
    "energy": "Energy (m2/s3)",
    "formation_error_m": "Formation error (m)",
    "reform_s": "Time to re-form (s)",
    "barrier_offset_m": "Barrier's offset (m)",
    "cycle_us": "Median cycle (us)",
    "planning_s": "Planning (s)",
}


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


def reduction(values: Sequence[float], baseline: Sequence[float]) -> dict[str, float]:
    """The share by which a total is below its baseline's. The two come from the same seeds, and are resampled so."""
    pairs, rng = np.array([values, baseline]), np.random.default_rng(0)
    totals = np.array([pairs[:, rng.integers(len(values), size=len(values))].sum(axis=1) for _ in range(_RESAMPLES)])
    shares = 1 - totals[:, 0] / np.maximum(totals[:, 1], 1e-12)
    return _estimate(1 - sum(values) / max(sum(baseline), 1e-12), np.percentile(shares, [2.5, 97.5]))


def digest(flights: list[Summary]) -> Summary:
    def known(key: str) -> list[float]:
        return [flight[key] for flight in flights if flight.get(key) is not None]

    passed = sum(flight["passed"] for flight in flights)
    return {
        "runs": len(flights),
        "passed": passed,
        "success": _estimate(passed / len(flights), wilson_interval(passed, len(flights))),
        **{key: sum(known(key)) for key in _TOTALS},
        **{key: min(known(key), default=None) for key in ("min_separation_m", "min_clearance_m")},
        **{key: bootstrapped_mean(known(key)) for key in MEANS if known(key)},
        "failed_seeds": [flight["seed"] for flight in flights if not flight["passed"]],
    }
