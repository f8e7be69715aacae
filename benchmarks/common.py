"""What the benchmarks share: workers, seeded flights, and the tables and figures of the manual."""

import atexit
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from volery import Mission, load_bundle
from volery_sim.campaign import Summary
from volery_sim.workers import Workers
from volery_trainer.baselines.methods import Method

ROOT = Path(__file__).resolve().parent.parent
FIGURES = ROOT / "docs" / "figures"


@cache
def workers() -> Workers:
    """All the cores, or the Ray cluster at VOLERY_RAY."""
    pool = Workers(ray=os.environ.get("VOLERY_RAY")).__enter__()
    atexit.register(pool.__exit__, None)
    return pool


def fly_seeds(mission: Mission, seeds: range, method: Method | None = None) -> list[Summary]:
    method = method or Method("volery", load_bundle())
    method.prepare(mission)
    return list(workers().map(partial(method.fly, mission, timed=True), seeds))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def plus_or_minus(estimate: dict[str, float] | None, digits: int) -> str:
    if not estimate:
        return ""
    return f"{estimate['mean']:.{digits}f} ± {(estimate['high'] - estimate['low']) / 2:.{digits}f}"


@contextmanager
def figure(name: str, rows: int, columns: int) -> Iterator[Iterable[Any]]:
    """Axes to draw on, saved in docs/figures with the first one's legend."""
    from matplotlib.figure import Figure

    drawing = Figure(figsize=(3.6 * columns, 2.8 * rows + 0.5), layout="constrained")
    axes = drawing.subplots(rows, columns, squeeze=False)
    yield axes.flat
    for each in axes.flat:
        each.grid(alpha=0.3)
    drawing.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=8 if columns > 2 else 4)
    FIGURES.mkdir(exist_ok=True)
    drawing.savefig(FIGURES / f"{name}.png", dpi=90, metadata={"Software": None})
