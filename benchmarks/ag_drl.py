"""AG-DRL's comparison of flight methods, with 1 to 30 drones, and ORCA beside Volery on the ring.

Each baseline flies with the settings that NSGA-II found best for it in that scenario, on other seeds.
"""

import json
from collections.abc import Callable
from pathlib import Path

from cyclopts import run

import scenarios
from common import ROOT, figure, fly_seeds, plus_or_minus, print_heading, print_row, workers
from volery import Mission, load_bundle
from volery_sim.campaign import Summary, digest
from volery_trainer.baselines.methods import Method, Name
from volery_trainer.tuning import front_of, safest, search

TUNED = Path(__file__).with_name("baseline_settings.json")
LABELS: dict[Name, str] = {
    "volery": "Volery",
    "game": "Game only",
    "ippo": "Independent PPO",
    "boids": "Boids",
    "consensus": "Consensus",
    "orca": "ORCA",
    "ant-colony": "Ant colony",
    "milp": "MILP",
}
SCENARIOS: dict[str, Callable[[int], scenarios.Keys]] = {
    "two-rectangles": scenarios.two_rectangles,
    "intruders": scenarios.intruders,
    "swap": lambda count: scenarios.swap("swap", count, 48),
}
COUNTS, MOST_FOR_MILP, FIRST_SEED = (1, 3, 10, 20, 30), 3, 52_000
# For each scenario, the methods tuned on it, with the drones and the seeds that a candidate flies.
TUNING: dict[str, dict[Name, tuple[int, int]]] = {
    "two-rectangles": {"boids": (30, 2), "consensus": (30, 2), "orca": (30, 2), "ant-colony": (12, 1)},
    "intruders": {"boids": (20, 2), "consensus": (20, 2), "orca": (20, 2), "ant-colony": (12, 1)},
    "swap": {"orca": (30, 3)},
}
COLUMNS = {
    "mean_travel_s": ("Time (s)", 1),
    "mean_path_m": ("Mean path (m)", 0),
    "longest_path_m": ("Longest (m)", 0),
    "energy": ("Energy", 0),
    "formation_error_m": ("Formation error (m)", 2),
    "reform_s": ("Re-forms in (s)", 1),
    "barrier_offset_m": ("Barrier's offset (m)", 2),
    "cycle_us": ("Cycle (us)", 0),
    "planning_s": ("Planning (s)", 1),
}


def mission_of(scenario: str, count: int) -> Mission:
    return Mission.model_validate(SCENARIOS[scenario](count))


def retune() -> None:
    """Of the settings with the fewest failures, each baseline gets the fastest."""
    tuned: dict[str, dict[str, dict[str, float]]] = {}
    for scenario, methods in TUNING.items():
        for name, (count, seeds) in methods.items():
            trials = [(mission_of(scenario, count), 1000 + seed) for seed in range(seeds)]
            tried = search(Method(name, load_bundle()), trials, workers(), population=12, generations=6, seed=0)
            best = safest(front_of(tried))[0]
            tuned.setdefault(scenario, {})[name] = best.settings
            print(scenario, name, "from", tried[0].objectives, "to", best, flush=True)
    TUNED.write_text(json.dumps(tuned, indent=1) + "\n")


def measure(scenario: str, name: Name, count: int, runs: int, ippo: Path) -> Summary:
    settings = json.loads(TUNED.read_text())[scenario].get(name, {})
    method = Method(name, load_bundle(ippo if name == "ippo" else None), settings)
    seeds = range(FIRST_SEED, FIRST_SEED + (min(runs, 5) if name == "milp" else runs))
    result = digest(fly_seeds(mission_of(scenario, count), seeds, method))
    return result | {"drone_success": {"mean": 100 * (1 - result["failed_drones"] / result["drones"])}}


def tabulate(scenario: str, results: dict[Name, dict[int, Summary]]) -> None:
    keys = [key for key in COLUMNS if any(key in result for each in results.values() for result in each.values())]
    print_heading(scenario, "Drones", "Flights passed", "Drones that succeed", *(COLUMNS[key][0] for key in keys))
    for count in (max(COUNTS), MOST_FOR_MILP):
        for name, each in results.items():
            if (result := each.get(count)) and (count == max(COUNTS) or name in ("volery", "milp")):
                cells = [f"{result[key]['mean']:.{COLUMNS[key][1]}f}" if key in result else "" for key in keys]
                passed, succeed = f"{result['passed']} of {result['runs']}", f"{result['drone_success']['mean']:.1f} %"
                print_row(LABELS[name], count, passed, succeed, *cells)


def draw(scenario: str, results: dict[Name, dict[int, Summary]]) -> None:
    titles = {"drone_success": "Drones that succeed (%)"} | {key: title for key, (title, _) in COLUMNS.items()}
    keys = [key for key in titles if key != "planning_s" and key in results["volery"][max(COUNTS)]]
    keys = keys if len(keys) % 3 == 0 else [key for key in keys if key != "longest_path_m"]
    with figure(scenario, len(keys) // 3, 3) as axes:
        for each, key in zip(axes, keys, strict=True):
            for index, (name, by_count) in enumerate(results.items()):
                known = {count: result[key]["mean"] for count, result in by_count.items() if key in result}
                each.plot(list(known), list(known.values()), "o-", color=f"C{index}", markersize=3, label=LABELS[name])
            each.set(title=titles[key], xlabel="Drones")


def main(*, runs: int = 10, tune: bool = False, ippo: Path = ROOT / "runs/ippo/bundle") -> None:
    """With --tune, search the baselines' settings again, and fly nothing else."""
    if tune:
        return retune()
    for scenario in ("two-rectangles", "intruders"):
        results = {
            name: {
                count: measure(scenario, name, count, runs, ippo)
                for count in COUNTS
                if name != "milp" or count <= MOST_FOR_MILP
            }
            for name in LABELS
        }
        tabulate(scenario, results)
        draw(scenario, results)
    print_heading("swap-30", "Flights passed", "Breaches", "Closest pair (m)", "Slowdown")
    for name in ("volery", "orca"):
        result = measure("swap", name, 30, 3 * runs, ippo)
        figures = result["breaches"], f"{result['min_separation_m']:.2f}", plus_or_minus(result["slowdown"], 3)
        print_row(LABELS[name], f"{result['passed']} of {result['runs']}", *figures)
    return None


if __name__ == "__main__":
    run(main)
