"""PGL-QMIX's tables and curves: its seven algorithms on equal budgets. Run it again to go on after a stop."""

from pathlib import Path

import numpy as np
import torch
from cyclopts import run

from common import ROOT, figure, print_heading, print_row, workers
from volery_sim.grid.random_worlds import WorldKind
from volery_trainer.algorithms import load_recipe, recipe_of
from volery_trainer.checkpoint import load_checkpoint
from volery_trainer.route.learner import make_agent
from volery_trainer.route.trials import try_out
from volery_trainer.run import Figures
from volery_trainer.sweep import sweep

NAMES = {
    "pgl-qmix": "PGL-QMIX",
    "no-prior": "No-Prior",
    "no-ilstm": "No-iLSTM",
    "no-slstm": "No-sLSTM",
    "mappo": "MAPPO",
    "qmix": "QMIX",
    "vdn": "VDN",
}
SIZES, SEEDS, MAPS, TEST_SEED = (20, 30, 40), 3, 128, 61_000
STEADY_SHARE = 0.2  # of the run, at its end


def final_tests(folder: Path) -> list[Figures]:
    torch.set_num_threads(1)
    state = load_checkpoint(folder)
    recipe = recipe_of(state)
    agent = make_agent(recipe)
    agent.load_state_dict(state["agent"])
    kinds = [WorldKind(size=size, layout="corners") for size in SIZES]
    return [try_out(agent, recipe, kind, MAPS, np.random.default_rng(TEST_SEED)) for kind in kinds]


def spread(values: np.ndarray, form: str) -> str:
    return f"{values.mean():{form}} ({values.min():{form}} to {values.max():{form}})"


def convergence(curves: dict[str, np.ndarray]) -> None:
    print_heading(
        "Algorithm", "Mean reward over the run", "Steady reward", "Updates to 80 %", "Steady success, %", "Best, %"
    )
    for name, runs in curves.items():
        updates, success, reward = runs.transpose(2, 0, 1)
        steady = slice(-round(STEADY_SHARE * updates.shape[1]), None)
        first = np.array(
            [when[rate >= 0.8][0] for when, rate in zip(updates, success, strict=True) if rate.max() >= 0.8]
        )
        reached = spread(first, ".0f") if len(first) == len(runs) else f"{len(runs) - len(first)} seeds never"
        late = spread(100 * success[:, steady].mean(axis=1), ".1f")
        print_row(
            name, f"{reward.mean():.1f}", f"{reward[:, steady].mean():.1f}", reached, late, f"{100 * success.max():.0f}"
        )


def paths(tests: dict[str, list[list[Figures]]]) -> None:
    sizes = ", ".join(map(str, SIZES))
    columns = {
        f"Success at {sizes}, %": ("success", 100, 1),
        "Mean path": ("mean_path", 1, 1),
        "Longest path": ("longest_path", 1, 1),
        "Mean distance to an obstacle": ("mean_obstacle_distance", 1, 2),
        "Closest pair": ("least_drone_distance", 1, 1),
    }
    print_heading("Algorithm", *columns)
    for name, runs in tests.items():
        cells = []
        for key, scale, digits in columns.values():
            found = [[test[key] for test in by_seed if key in test] for by_seed in zip(*runs, strict=True)]
            cells.append(", ".join(f"{scale * np.mean(values):.{digits}f}" if values else "-" for values in found))
        print_row(name, *cells)


def draw(curves: dict[str, np.ndarray]) -> None:
    with figure("pgl-qmix", 1, 3) as axes:
        panels = (1, "Success on 20^3", None), (1, "Success, enlarged", (0.85, 1.005)), (2, "Team reward", None)
        for each, (column, label, limits) in zip(axes, panels, strict=True):
            for name, runs in curves.items():
                each.plot(runs[0, :, 0], runs[:, :, column].mean(axis=0), label=name)
                each.fill_between(
                    runs[0, :, 0], runs[:, :, column].min(axis=0), runs[:, :, column].max(axis=0), alpha=0.12
                )
            each.set(xlabel="Updates", title=label, ylim=limits)


def main(*, out: Path = ROOT / "runs" / "comparisons") -> None:
    recipes = {stem: load_recipe(ROOT / "configs/recipes/comparisons" / f"{stem}.yaml") for stem in NAMES}
    runs = [
        (recipe.model_copy(update={"seed": seed}), out / stem / f"seed-{seed}")
        for stem, recipe in recipes.items()
        for seed in range(SEEDS)
    ]
    logged = [
        [[test[key] for key in ("updates", "success", "reward")] for test in history]
        for history in sweep(runs, workers())
    ]
    tested = [final_tests(folder) for _, folder in runs]
    curves = dict(zip(NAMES.values(), np.split(np.array(logged), len(NAMES)), strict=True))
    convergence(curves)
    paths({name: tested[SEEDS * index :][:SEEDS] for index, name in enumerate(NAMES.values())})
    draw(curves)


if __name__ == "__main__":
    run(main)
