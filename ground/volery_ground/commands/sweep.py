"""`volery sweep`"""

from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Annotated

from cyclopts import Parameter, validators

from volery.errors import InputError
from volery_ground.options import Device, Ray, WorkerCount
from volery_ground.report.learning import curves_figure
from volery_ground.report.page import write_page
from volery_ground.terminal import Json, progress_bar, show
from volery_sim.workers import Workers
from volery_trainer import sweep as sweeps
from volery_trainer.algorithms import load_recipe
from volery_trainer.run import Figures


def sweep(
    recipes: list[Path],
    /,
    *,
    seeds: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=1000))] = 3,
    workers: WorkerCount = None,
    ray: Ray = None,
    device: Device = "cpu",
    out: Path = Path("runs/sweep"),
    json: Json = False,
) -> None:
    """Train several recipes on several seeds, and plot their curves. Run it again to go on.

    Parameters
    ----------
    recipes
        The recipes' YAML files.
    seeds
        Runs of each. Their seeds count up from the recipe's own.
    out
        The folder for the report, and for a folder NAME/seed-N for each run.
    """
    if twice := [name for name, count in Counter(path.stem for path in recipes).items() if count > 1]:
        raise InputError(f"Two recipes are named {twice[0]}, and would share a folder. Rename one.")
    runs = [
        (recipe.model_copy(update={"seed": seed}), out / name / f"seed-{seed}")
        for name, recipe in [(path.stem, load_recipe(path)) for path in recipes]
        for seed in range(recipe.seed, recipe.seed + seeds)
    ]
    out.mkdir(parents=True, exist_ok=True)
    histories: dict[str, list[list[Figures]]] = {path.stem: [] for path in recipes}
    with Workers(workers, ray, gpu=device.lower() != "cpu") as pool, progress_bar() as bar:
        task = bar.add_task("Training", total=len(runs), status="")
        for (_, folder), history in zip(runs, sweeps.sweep(runs, pool, device), strict=True):
            histories[folder.parent.name].append(history)
            bar.advance(task)
    rows = []
    for name, each in histories.items():
        last = [history[-1]["success"] for history in each]
        rows.append((name, f"{fmean(last):.1%} succeed at the end ({min(last):.1%} to {max(last):.1%})"))
    figures = {key.capitalize(): [curves_figure(histories, key)] for key in ("success", "reward")}
    report = write_page(out, "Training sweep", None, rows, figures)
    result = {"runs": [str(folder) for _, folder in runs], "histories": histories, "report": str(report)}
    show(result, [*rows, ("Report", report)], json)
