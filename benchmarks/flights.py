"""Flies every scenario in configs/benchmarks with the shipped bundle, and prints the rows of docs/results.md."""

import sys
from pathlib import Path

from cyclopts import run

from volery import load_mission
from volery.mission.schema import Policy
from volery_sim.campaign import Summary, digest, fly_seeds

FOLDER = Path(__file__).parent.parent / "configs" / "benchmarks"
FEWER_RUNS = {"swap-100": 5, "crowd-1024": 2, "crowd-128-delayed": 5}


def row(name: str, result: Summary) -> str:
    def mean(key: str, digits: int) -> str:
        figures = result.get(key)
        return f"{figures['mean']:.{digits}f} ± {(figures['high'] - figures['low']) / 2:.{digits}f}" if figures else ""

    cells = [
        name,
        f"{result['passed']} of {result['runs']}",
        f"{result['arrived']} of {result['drones'] - result['without_radio']}",
        result["breaches"],
        f"{result['min_separation_m']:.3g}",
        mean("mean_travel_s", 1),
        mean("slowdown", 3),
        mean("formation_error_m", 2),
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def late_deaths(first_seed: int) -> None:
    """outage-dead with the radios dying at other moments, some of which trap a drone or block its goal."""
    mission = load_mission(FOLDER / "outage-dead.yaml")
    for start_s in range(4, 10):
        faults = tuple(fault.model_copy(update={"start": start_s}) for fault in mission.sim.faults)
        moved = mission.model_copy(update={"sim": mission.sim.model_copy(update={"faults": faults})})
        print(
            row(f"outage-dead at {start_s} s", digest(list(fly_seeds(moved, range(first_seed, first_seed + 20))))),
            flush=True,
        )


def without_networks(first_seed: int) -> None:
    for name in ("swap-30", "doorway-thin"):
        mission = load_mission(FOLDER / f"{name}.yaml").model_copy(update={"policy": Policy(mode="classical")})
        print(
            row(f"{name}, classical", digest(list(fly_seeds(mission, range(first_seed, first_seed + 30))))), flush=True
        )


def main(*names: str, runs: int = 30, first_seed: int = 50_000) -> None:
    """Give scenario names, or the start of them, to fly only those. No weight was tuned on these seeds."""
    print("| Scenario | Passed | Arrived | Breaches | Closest pair (m) | Travel (s) | Slowdown | Formation (m) |")
    print("|---" * 8 + "|")
    failures = 0
    for path in sorted(FOLDER.glob("*.yaml")):
        if path.stem.startswith(names or ""):
            seeds = range(first_seed, first_seed + min(runs, FEWER_RUNS.get(path.stem, runs)))
            result = digest(list(fly_seeds(load_mission(path), seeds)))
            print(row(path.stem, result), *result["failed_seeds"], flush=True)
            failures += len(result["failed_seeds"])
    if "late-deaths".startswith(names or ""):
        late_deaths(first_seed)
    if "classical".startswith(names or ""):
        without_networks(first_seed)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    run(main)
