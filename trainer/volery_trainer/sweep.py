"""Trains many recipes side by side. A cluster's nodes need not share a disk: each run's folder travels with it."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from volery_sim.workers import Workers
from volery_trainer.algorithms import Recipe, train
from volery_trainer.run import Figures, device_named

Files = dict[str, bytes]


def _packed(folder: Path) -> Files:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _unpack(files: Files, folder: Path) -> None:
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{name}.partial"
        partial.write_bytes(contents)
        partial.replace(folder / name)


def _train(job: tuple[Recipe, str, Path | Files]) -> tuple[list[Figures], Files]:
    recipe, device, run = job
    if isinstance(run, Path):
        return train(recipe, run, device=device_named(device)).history, {}
    with tempfile.TemporaryDirectory() as folder:
        _unpack(run, Path(folder))
        return train(recipe, Path(folder), device=device_named(device)).history, _packed(Path(folder))


def sweep(runs: Sequence[tuple[Recipe, Path]], workers: Workers, device: str = "cpu") -> Iterator[list[Figures]]:
    """Each run's history, once its checkpoint is in its folder. Runs that were begun go on."""
    jobs = ((recipe, device, folder if workers.ray is None else _packed(folder)) for recipe, folder in runs)
    for (_, folder), (history, files) in zip(runs, workers.map(_train, jobs), strict=True):
        _unpack(files, folder)
        yield history
