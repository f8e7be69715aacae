"""`volery train`"""

from pathlib import Path
from time import monotonic

from volery_ground.terminal import Json, note, progress_bar, show
from volery_trainer import pgl_qmix
from volery_trainer.recipe import load_recipe


def train(recipe: Path, /, *, out: Path | None = None, json: Json = False) -> None:
    """Train the route policy with PGL-QMIX. Run it again to go on from the last checkpoint.

    Parameters
    ----------
    recipe
        The recipe's YAML file.
    out
        The folder for the checkpoint. By default, runs/ and the recipe's name.
    """
    settings, out, began = load_recipe(recipe), out or Path("runs", recipe.stem), monotonic()
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as bar:
        task = bar.add_task("Training", total=settings.updates, status="")

        def report(learner: pgl_qmix.Learner) -> None:
            tested = learner.history[-1] if learner.history else {}
            status = f"{tested['success']:.1%} succeed after {tested['updates']} updates" if tested else ""
            bar.update(task, completed=learner.updates, status=status)
            if bar.disable and tested.get("updates") == learner.updates:
                note(status)

        learner = pgl_qmix.train(settings, out, report)
    success, seconds = learner.history[-1]["success"], round(monotonic() - began, 1)
    result = {"checkpoint": str(out), "updates": learner.updates, "success": success, "seconds": seconds}
    rows = [
        ("Updates", f"{learner.updates}, in {seconds} s"),
        ("Success", f"{success:.1%} of {settings.test_maps} test maps, without the shield"),
        ("Checkpoint", str(out)),
    ]
    show(result | {"history": learner.history}, rows, json)
