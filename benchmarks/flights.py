"""Flies every scenario in configs/benchmarks with the shipped bundle, and prints the rows of docs/results.md."""

import sys
from pathlib import Path

from cyclopts import run

from common import fly_seeds, plus_or_minus
from volery import load_mission
from volery_sim.campaign import Summary, digest

FOLDER = Path(__file__).parent.parent / "configs" / "benchmarks"
FEWER_RUNS = {"swap-100": 5, "crowd-1024": 2, "crowd-128-delayed": 5, "two-rectangles": 5}
MOST_SHARE_NEAR_INTRUDERS = 0.01


def row(name: str, result: Summary) -> str:
    cells = [
        name,
        f"{result['passed']} of {result['runs']}",
        f"{result['arrived']} of {result['drones'] - result['without_radio']}",
        result["breaches"],
        f"{result['min_separation_m']:.3g}",
        plus_or_minus(result.get("mean_travel_s"), 1),
        plus_or_minus(result.get("slowdown"), 3),
        plus_or_minus(result.get("formation_error_m"), 2),
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def meets_target(result: Summary) -> bool:
    """Every flight passes, but for a few drones that come too near an intruder and still arrive."""
    allowed = 0 < result["breaches"] == result["intruder_breaches"] <= MOST_SHARE_NEAR_INTRUDERS * result["drones"]
    return not result["failed_seeds"] or (allowed and result["arrived"] == result["drones"])


def late_deaths(first_seed: int) -> None:
    """outage-dead with the radios dying at other moments, some of which trap a drone or block its goal."""
    mission = load_mission(FOLDER / "outage-dead.yaml")
    for start_s in range(4, 10):
        faults = tuple(fault.model_copy(update={"start": start_s}) for fault in mission.sim.faults)
        moved = mission.model_copy(update={"sim": mission.sim.model_copy(update={"faults": faults})})
        print(
            row(f"outage-dead at {start_s} s", digest(fly_seeds(moved, range(first_seed, first_seed + 20)))),
            flush=True,
        )


def main(*names: str, runs: int = 30, first_seed: int = 50_000) -> None:
    """Give scenario names, or the start of them, to fly only those. No weight was tuned on these seeds."""
    print("| Scenario | Passed | Arrived | Breaches | Closest pair (m) | Travel (s) | Slowdown | Formation (m) |")
    print("|---" * 8 + "|")
    failures = 0
    for path in sorted(FOLDER.glob("*.yaml")):
        if path.stem.startswith(names or ""):
            seeds = range(first_seed, first_seed + min(runs, FEWER_RUNS.get(path.stem, runs)))
            result = digest(fly_seeds(load_mission(path), seeds))
            print(row(path.stem, result), *result["failed_seeds"], flush=True)
            failures += not meets_target(result)
    if "late-deaths".startswith(names or ""):
        late_deaths(first_seed)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    run(main)
