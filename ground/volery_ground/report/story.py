"""All that a flight's report shows, as plain data. It is saved beside the page, which can be made again from it."""

import gzip
import zlib
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from volery.errors import InputError

FILE_NAME, FORMAT_VERSION = "flight.json.gz", 1
MAX_BYTES = 256 << 20

Verdict = Literal["passed", "failed", "no breach", "breach", "incomplete"]
Point = list[float | None]  # None where it is not known
Series = tuple[list[float], list[float | None]]  # times and values


class Scenery(BaseModel):
    solids: list[tuple[Literal["sphere", "cylinder", "cube"], list[float], list[float]]]
    outlines: list[tuple[Literal["bounds", "inclusion", "exclusion"], list[list[float]]]]


class Motion(BaseModel):
    ids: list[int]
    times_s: list[float]
    drones: list[list[Point]]  # at each time
    intruders: list[list[Point]]


class Approach(BaseModel):
    time_s: float
    ids: tuple[int, int]
    distance_m: float
    positions: tuple[list[float], list[float]]
    knowledge: dict[int, dict[str, Any]]  # each one's decision, where it is known


class Health(BaseModel):
    ages: dict[str, Series]
    latencies: dict[str, Series]
    links: list[list[str]]  # tables, with their headings
    stages: list[list[str]] = []


class Story(BaseModel):
    version: int = FORMAT_VERSION
    title: str
    verdict: Verdict
    rows: list[tuple[str, str]]
    scenery: Scenery
    motion: Motion
    required_m: float
    separations: Series
    approach: Approach | None
    health: Health | None
    events: list[tuple[float, int | None, str]]

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        motion = self.motion
        if not self.scenery.outlines or np.array(motion.drones).shape != (len(motion.times_s), len(motion.ids), 3):
            raise ValueError
        return self

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_bytes(gzip.compress(self.model_dump_json().encode(), 3, mtime=0))


class _Versioned(BaseModel):
    version: int


def load_story(path: Path) -> Story:
    try:
        with gzip.open(path) as file:
            text = file.read(MAX_BYTES)
        if _Versioned.model_validate_json(text).version > FORMAT_VERSION:
            raise InputError(f"{path}: a newer Volery wrote this. Upgrade Volery.")
        return Story.model_validate_json(text)
    except (OSError, EOFError, zlib.error, ValidationError):
        raise InputError(f"{path}: this is not a flight that Volery saved, or it is damaged. Copy it again.") from None
