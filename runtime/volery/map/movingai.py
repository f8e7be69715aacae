"""Readers for the Moving AI benchmark formats: 3D voxel maps, 2D grid maps and their scenarios."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from volery.documents import read_text
from volery.errors import InputError
from volery.map.astar import MAX_SIDE, Cell
from volery.numeric.records import Array

MAX_FILE_BYTES = 256 << 20
MAX_VOXELS = 1 << 29

_PASSABLE, _IMPASSABLE = ".GS", "@OTW"


class VoxelMap(NamedTuple):
    shape: Cell
    blocked: Array  # rows of x, y, z


class Scenario(NamedTuple):
    start: Cell
    goal: Cell
    line: int


def _rows(path: Path) -> list[tuple[int, str]]:
    lines = read_text(path, MAX_FILE_BYTES).splitlines()
    rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if not rows:
        raise InputError(f"{path}: the file is empty.")
    return rows


def _integers(path: Path, number: int, fields: list[str], count: int, meaning: str) -> list[int]:
    if len(fields) != count or not all(re.fullmatch(r"\d{1,9}", field, re.ASCII) for field in fields):
        raise InputError(f"{path}:{number}: expected {meaning}, as whole numbers from 0 up.")
    return [int(field) for field in fields]


def _checked_shape(path: Path, x: int, y: int, z: int) -> Cell:
    if not 0 < x * y * z <= MAX_VOXELS or max(x, y, z) >= MAX_SIDE:
        raise InputError(f"{path}: a map has from 1 to {MAX_VOXELS:,} voxels, and this is {x} x {y} x {z}.")
    return x, y, z


def read_map(path: Path) -> VoxelMap:
    """A `.3dmap`, or a `.map` as one layer of voxels."""
    rows = _rows(path)
    kind = rows[0][1].split()[0].lower()
    if kind not in ("voxel", "type"):
        raise InputError(f"{path}:{rows[0][0]}: a Moving AI map opens with `voxel X Y Z` or `type octile`.")
    return _voxel_map(path, rows) if kind == "voxel" else _grid_map(path, rows)


def _voxel_map(path: Path, rows: list[tuple[int, str]]) -> VoxelMap:
    (number, header), body = rows[0], rows[1:]
    shape = _checked_shape(path, *_integers(path, number, header.split()[1:], 3, "`voxel X Y Z`"))
    voxel = re.compile(r"\d{1,9}\s+\d{1,9}\s+\d{1,9}", re.ASCII)
    for number, line in body:
        if not voxel.fullmatch(line):
            raise InputError(f"{path}:{number}: expected a voxel's `x y z`, as whole numbers from 0 up.")
    blocked = np.fromstring(" ".join(line for _, line in body), np.int64, sep=" ").reshape(-1, 3)
    for index in np.flatnonzero((blocked >= shape).any(axis=1)):
        raise InputError(f"{path}:{body[index][0]}: this voxel is outside the map's size of {shape}.")
    return VoxelMap(shape, blocked)


def _grid_map(path: Path, rows: list[tuple[int, str]]) -> VoxelMap:
    header = {line.split()[0].lower(): (number, line.split()[1:]) for number, line in rows[:4]}
    if set(header) != {"type", "height", "width", "map"}:
        raise InputError(f"{path}: the first four lines must be `type`, `height`, `width` and `map`.")
    width, height = (_integers(path, *header[key], 1, f"`{key} N`")[0] for key in ("width", "height"))
    shape, body = _checked_shape(path, width, height, 1), rows[4:]
    if len(body) != height:
        raise InputError(f"{path}: the header says {height} rows, and there are {len(body)}.")
    for number, line in body:
        if len(line) != width or line.upper().strip(_PASSABLE + _IMPASSABLE):
            raise InputError(f"{path}:{number}: expected {width} characters, each of `{_PASSABLE}{_IMPASSABLE}`.")
    marks = np.frombuffer("".join(line for _, line in body).upper().encode(), np.uint8).reshape(height, width)
    return VoxelMap(shape, np.argwhere(np.isin(marks.T[:, :, None], list(_IMPASSABLE.encode()))))


def read_scenarios(path: Path, voxels: VoxelMap) -> list[Scenario]:
    """A `.3dscen` or `.scen`, checked against its map."""
    rows = _rows(path)
    if rows[0][1].split()[0].lower() != "version":
        raise InputError(f"{path}:{rows[0][0]}: a Moving AI scenario file opens with `version 1`.")
    names_map = len(rows) > 1 and not all(field.isdigit() for field in rows[1][1].split()[-5:-2] or ["name"])
    scenarios = [_scenario(path, number, line.split()) for number, line in rows[1 + names_map :]]
    if not scenarios:
        raise InputError(f"{path}: there is no scenario after the header.")
    ends = np.array([(scenario.start, scenario.goal) for scenario in scenarios])
    blocked = np.isin(
        np.ravel_multi_index(tuple(ends.T), voxels.shape, mode="clip").T,
        np.ravel_multi_index(tuple(voxels.blocked.T), voxels.shape),
    )
    for fault, wrong in (("outside the map", (ends >= voxels.shape).any(axis=2)), ("blocked", blocked)):
        for index, end in np.argwhere(wrong):
            raise InputError(
                f"{path}:{scenarios[index].line}: the {('start', 'goal')[end]} is {fault}. "
                "Check that these scenarios belong to this map."
            )
    return scenarios


def _scenario(path: Path, number: int, fields: list[str]) -> Scenario:
    if len(fields) >= 9:
        x, y, to_x, to_y = _integers(path, number, fields[-5:-1], 4, "start x y and goal x y before the length")
        return Scenario((x, y, 0), (to_x, to_y, 0), number)
    x, y, z, to_x, to_y, to_z = _integers(path, number, fields[:6], 6, "start x y z and goal x y z")
    return Scenario((x, y, z), (to_x, to_y, to_z), number)
