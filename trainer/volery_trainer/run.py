"""What every algorithm shares: stretches of learning, each followed by a test, a log entry and a checkpoint."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from volery.documents import Section
from volery.errors import CheckError, InputError
from volery_sim.workers import Workers
from volery_trainer.checkpoint import FILE_NAME, load_checkpoint, save_checkpoint

CPU = torch.device("cpu")
LOG_FOLDER = "tensorboard"
_LAST_RATE_SHARE = 0.05

Figures = dict[str, float]


class Schedule(Section):
    version: int = Field(default=1, ge=1, le=1)
    """The version of the recipe format."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The same recipe and seed give the same weights on the same processor."""
    updates: int = Field(default=1500, ge=1)
    """Gradient steps."""
    checkpoint_every: int = Field(default=500, ge=1)
    """Updates between tests, each followed by a checkpoint."""


class Saved(Protocol):
    def state_dict(self) -> Any: ...
    def load_state_dict(self, state: Any, /) -> Any: ...


class Learner(ABC):
    """`parts` is everything that a checkpoint holds, beside the recipe and the history."""

    parts: dict[str, Saved]

    def __init__(self, recipe: Schedule, device: torch.device, workers: Workers) -> None:
        torch.manual_seed(recipe.seed)
        self.schedule, self.device, self.workers, self.updates = recipe, device, workers, 0
        self.history: list[Figures] = []

    @abstractmethod
    def learn(self, rng: np.random.Generator) -> Iterator[Figures]:
        """One update for each item, without end. Only `parts` carries over from the last call."""

    @abstractmethod
    def test(self) -> Figures:
        """It holds `success`, from 0 to 1."""

    def attachments(self) -> dict[str, Any]:
        """What the export needs beside the networks."""
        return {}

    def descend(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> float:
        """One gradient step. The learning rate falls linearly over the run."""
        if not loss.isfinite():
            raise CheckError("Training diverged. Lower `learning_rate`, and train into a new folder.")
        (group,) = optimiser.param_groups
        group["lr"] = optimiser.defaults["lr"] * (1 - (1 - _LAST_RATE_SHARE) * self.updates / self.schedule.updates)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(group["params"], 10.0)
        optimiser.step()
        return loss.item()


def adam(network: nn.Module, rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(network.parameters(), rate, fused=True)


@torch.no_grad()
def follow(target: nn.Module, online: nn.Module, share: float) -> None:
    """The soft update of a target network."""
    for behind, ahead in zip(target.parameters(), online.parameters(), strict=True):
        behind.lerp_(ahead, share)


def device_named(name: str) -> torch.device:
    kind, colon, number = name.lower().partition(":")
    if name.lower() == "cpu":
        return CPU
    if kind != "cuda" or (colon and not number.isdecimal()):
        raise InputError(f"--device {name}: expected cpu, cuda, or a GPU's number as in cuda:1.")
    if int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"--device {name}: torch {torch.__version__} sees {torch.cuda.device_count()} GPUs here. "
            "Install a CUDA build of torch and NVIDIA's driver, or leave --device out."
        )
    return torch.device(kind, int(number or 0))


def _resume(learner: Learner, folder: Path) -> None:
    state, recipe = load_checkpoint(folder), learner.schedule
    now = recipe.model_dump(mode="json")
    same_kind = state["recipe"].get("algorithm") == now["algorithm"]
    before = type(recipe).model_validate(state["recipe"]).model_dump(mode="json") if same_kind else now
    changed = [key for key in now if key != "updates" and before[key] != now[key]] if same_kind else ["algorithm"]
    if changed:
        raise InputError(f"{folder}: holds a run with another {', '.join(changed)}. Choose a new folder with --out.")
    learner.updates, learner.history = state["updates"], state["history"]
    for name, part in learner.parts.items():
        part.load_state_dict(state[name])


def run(learner: Learner, folder: Path, report: Callable[[Learner], None] = lambda learner: None) -> None:
    """Train, or go on from the checkpoint in `folder`. `report` is called after every update and test.

    Each stretch between checkpoints draws fresh worlds from its own seed, so a run that is killed and
    resumed ends with the very weights of one that was not.
    """
    torch.set_num_threads(1)  # the tensors are small: more threads are slower, and change the sums' order
    recipe = learner.schedule
    if (folder / FILE_NAME).exists():
        _resume(learner, folder)
    if learner.updates >= recipe.updates:
        return
    constant = {"recipe": recipe.model_dump(mode="json"), **learner.attachments()}
    with SummaryWriter(str(folder / LOG_FOLDER), purge_step=learner.updates + 1) as log:
        while learner.updates < recipe.updates:
            rng, figures = np.random.default_rng([recipe.seed, 0, learner.updates]), []
            torch.manual_seed(int(rng.integers(2**62)))
            updates = learner.learn(rng)
            for _ in range(min(recipe.checkpoint_every, recipe.updates - learner.updates)):
                figures.append(next(updates))
                learner.updates += 1
                report(learner)
            names = dict.fromkeys(name for each in figures for name in each)
            means = {name: fmean(each[name] for each in figures if name in each) for name in names}
            tested = learner.test()
            for group, values in (("train", means), ("test", tested)):
                for name, value in values.items():
                    log.add_scalar(f"{group}/{name}", value, learner.updates)
            log.flush()
            learner.history.append({"updates": learner.updates, **means, **tested})
            states = {name: part.state_dict() for name, part in learner.parts.items()}
            save_checkpoint(folder, {**constant, "updates": learner.updates, "history": learner.history, **states})
            report(learner)
