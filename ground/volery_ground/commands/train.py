"""`volery train`"""

import shlex
from pathlib import Path
from time import monotonic

from volery_ground.options import Device, Ray, WorkerCount
from volery_ground.terminal import Json, note, progress_bar, show
from volery_sim.workers import Workers
from volery_trainer import algorithms
from volery_trainer.run import LOG_FOLDER, Learner, device_named


def train(
    recipe: Path,
    /,
    *,
    out: Path | None = None,
    device: Device = "cpu",
    workers: WorkerCount = None,
    ray: Ray = None,
    json: Json = False,
) -> None:
    """Train a route policy or an actor. Run it again to go on from the last checkpoint.

    The workers fly an actor's flights. A route policy has no use for them.

    Parameters
    ----------
    recipe
        The recipe's YAML file.
    out
        The folder for the checkpoint. By default, runs/ and the recipe's name.
    """
    settings, out, began = algorithms.load_recipe(recipe), out or Path("runs", recipe.stem), monotonic()
    processor = device_named(device)
    out.mkdir(parents=True, exist_ok=True)
    with Workers(workers, ray) as pool, progress_bar() as bar:
        task = bar.add_task("Training", total=settings.updates, status="")

        def report(learner: Learner) -> None:
            tested = learner.history[-1] if learner.history else {}
            status = f"{tested['success']:.1%} succeed after {tested['updates']} updates" if tested else ""
            bar.update(task, completed=learner.updates, status=status)
            if bar.disable and tested.get("updates") == learner.updates:
                note(status)

        learner = algorithms.train(settings, out, report, processor, pool)
    success, seconds = learner.history[-1]["success"], round(monotonic() - began, 1)
    result = {"checkpoint": str(out), "updates": learner.updates, "success": success, "seconds": seconds}
    rows = [
        ("Updates", f"{learner.updates}, in {seconds} s"),
        ("Success", f"{success:.1%} of the last test"),
        ("Checkpoint", str(out)),
        ("Curves", shlex.join(["tensorboard", "--logdir", str(out / LOG_FOLDER)])),
    ]
    show(result | {"history": learner.history}, rows, json)
