"""Which recipe and which learner go with each algorithm."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from volery.documents import Document
from volery_sim.workers import Workers
from volery_trainer.actor.ag_drl import AgDrl
from volery_trainer.actor.ippo import Ippo
from volery_trainer.actor.recipe import ActorRecipe
from volery_trainer.route.mappo import Mappo
from volery_trainer.route.pgl_qmix import PglQmix
from volery_trainer.route.recipe import RouteRecipe
from volery_trainer.run import CPU, Learner, run

Recipe = RouteRecipe | ActorRecipe

_ALGORITHMS: dict[str, tuple[type[Recipe], Callable[[Any, torch.device, Workers], Learner]]] = {
    "pgl-qmix": (RouteRecipe, PglQmix),
    "mappo": (RouteRecipe, Mappo),
    "ag-drl": (ActorRecipe, AgDrl),
    "ippo": (ActorRecipe, Ippo),
}


def load_recipe(path: Path) -> Recipe:
    document = Document(path)
    name = str(document.data.get("algorithm", "pgl-qmix")).strip().lower()
    if name not in _ALGORITHMS:
        raise document.error([(["algorithm"], f"expected one of {', '.join(_ALGORITHMS)}, not {name!r}.")])
    recipe: Recipe = document.read(_ALGORITHMS[name][0])
    if problems := recipe.problems():
        raise document.error(problems)
    return recipe


def recipe_of(checkpoint: dict[str, Any]) -> Recipe:
    return _ALGORITHMS[checkpoint["recipe"]["algorithm"]][0].model_validate(checkpoint["recipe"])


def make_learner(recipe: Recipe, device: torch.device = CPU, workers: Workers | None = None) -> Learner:
    return _ALGORITHMS[recipe.algorithm][1](recipe, device, workers or Workers(1))


def train(
    recipe: Recipe,
    folder: Path,
    report: Callable[[Learner], None] = lambda learner: None,
    device: torch.device = CPU,
    workers: Workers | None = None,
) -> Learner:
    learner = make_learner(recipe, device, workers)
    run(learner, folder, report)
    return learner
