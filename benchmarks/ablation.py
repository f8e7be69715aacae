"""What learning adds: the shipped bundle beside the classical layers, and beside itself with nothing shared.

All three fly the same seeds, which nothing was trained or tuned on. Intervals are paired, at 95 %.
"""

from functools import partial

import numpy as np
from cyclopts import run

from common import ROOT, fly_seeds, plus_or_minus, print_heading, print_row, workers
from volery import load_bundle, load_mission
from volery.mission.schema import Policy
from volery_sim.campaign import bootstrapped_mean, reduction
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_sim.grid.swarm import fly_grid

FIRST_SEED = 70_000
ARMS = {"bundle": Policy(), "classical": Policy(mode="classical"), "zeroed": Policy(share_hidden=False)}
RUNS = {"dense": 4000, "doorway-thin": 40, "doorway-thick": 40, "doorway-tunnel": 20, "intruders": 60}

Outcome = tuple[float, int, int]  # the excess time as a share of the best alone, the drones that failed, and all


def fly_dense(policy: Policy, seed: int) -> Outcome:
    world = random_world(WorldKind(size=8), 24, np.random.default_rng(seed))
    world.reception.missing = not policy.share_hidden
    flight = fly_grid(world, load_bundle() if policy.mode == "learned" else None, 200, seed=seed)
    return flight.costs.sum() / world.shortest.sum() - 1, int((~world.parked).sum()) + flight.collisions, 24


def outcomes(name: str, policy: Policy, seeds: range) -> list[Outcome]:
    if name == "dense":
        return list(workers().map(partial(fly_dense, policy), seeds))
    mission = load_mission(ROOT / "configs/benchmarks" / f"{name}.yaml").model_copy(update={"policy": policy})
    return [(each["capped_slowdown"] - 1, each["failed_drones"], each["drones"]) for each in fly_seeds(mission, seeds)]


def main(*names: str, runs: int | None = None, first_seed: int = FIRST_SEED) -> None:
    """Give scenario names to fly only those."""
    print_heading(
        "Scenario",
        "Runs",
        *(f"Excess, {arm} (%)" for arm in ARMS),
        "Saved by learning",
        "Saved by sharing",
        "Drones that fail",
    )
    for name in names or RUNS:
        seeds = range(first_seed, first_seed + (runs or RUNS[name]))
        excess, failed, drones = np.array([outcomes(name, policy, seeds) for policy in ARMS.values()]).transpose(
            2, 0, 1
        )
        means = [plus_or_minus(bootstrapped_mean(list(100 * arm)), 2 if arm.mean() < 0.1 else 1) for arm in excess]
        saved = ["{mean:.1%} ({low:.1%} to {high:.1%})".format(**reduction(excess[0], arm)) for arm in excess[1:]]
        failures = ", ".join(f"{arm.sum():.0f}" for arm in failed) + f" of {drones[0].sum():,.0f}"
        print_row(name, f"{len(seeds):,}", *means, *saved, failures)


if __name__ == "__main__":
    run(main)
