"""Checkpoints: written whole or not at all, and read without running code from them."""

import pickle
from pathlib import Path
from typing import Any

import torch

from volery.errors import InputError
from volery.route.observation import OBSERVATION_VERSION

FORMAT_VERSION = 1
FILE_NAME = "checkpoint.pt"


def save_checkpoint(folder: Path, contents: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{FILE_NAME}.partial"
    torch.save({"format_version": FORMAT_VERSION, "observation_version": OBSERVATION_VERSION, **contents}, partial)
    partial.replace(folder / FILE_NAME)


def load_checkpoint(path: Path) -> dict[str, Any]:
    """`path` is a run's folder, or the checkpoint in it."""
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"{file}: there is no checkpoint here. Give the folder that `volery train` wrote.")
    try:
        contents = torch.load(file, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError):
        contents = None
    if not isinstance(contents, dict) or "format_version" not in contents:
        raise InputError(f"{file}: this is damaged, or is not a checkpoint from `volery train`. Train again.")
    if contents.get("observation_version") in range(OBSERVATION_VERSION):
        raise InputError(f"{file}: its networks read an observation that this Volery no longer makes. Train again.")
    if (contents["format_version"], contents.get("observation_version")) != (FORMAT_VERSION, OBSERVATION_VERSION):
        raise InputError(f"{file}: a newer Volery wrote this checkpoint. Upgrade Volery.")
    return contents
