"""Starts and goals from a CSV file, as people and spreadsheets save them."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from volery.documents import read_text
from volery.errors import InputError
from volery.mission.schema import MAX_DRONES

_AXES = {
    "x": "east",
    "y": "north",
    "z": "up",
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "long": "longitude",
}
_REMARKS = {"", "note", "notes", "comment", "comments", "remarks"}  # a bare number in one has spilt over
_LOCAL, _GEOGRAPHIC = ("east", "north", "up"), ("latitude", "longitude", "up")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_HEADING = "id, start_east, start_north, start_up, goal_east, goal_north and goal_up"

Row = tuple[int, list[str]]


def _name(cell: str) -> str:
    words = [
        word
        for word in re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower())
        if word not in ("m", "deg")
    ]
    return "id" if words in (["drone"], ["drone", "id"]) else "_".join(_AXES.get(word, word) for word in words)


def _is_read(name: str) -> bool:
    """A column that looks like a place must be understood. Any other is the user's own."""
    return name == "id" or name.startswith(("start", "goal", "waypoint"))


def _table(path: Path) -> tuple[str, list[Row]]:
    """The separator, and the rows from the heading on. The heading is the first row with an `id` and a start."""
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
        except csv.Error:
            continue
        for index, (_, cells) in enumerate(rows[:50]):
            if "id" in (names := list(map(_name, cells))) and any(name.startswith("start") for name in names):
                return separator, rows[index:]
    raise InputError(f"{path}: no row names the columns. Add one, with {_HEADING}.")


def _columns(path: Path, heading: Row) -> dict[str, tuple[str, str, str]]:
    """The axes of the start, and of the goal if there is one."""
    names, where = [name for name in map(_name, heading[1]) if _is_read(name)], f"{path}:{heading[0]}"
    ends = [end for end in ("start", "goal") if any(name.startswith(end) for name in names)]
    axes = {end: _GEOGRAPHIC if f"{end}_latitude" in names or f"{end}_longitude" in names else _LOCAL for end in ends}
    wanted = ["id", *(f"{end}_{axis}" for end in ends for axis in axes[end])]
    for name in names:
        if name not in wanted or names.count(name) > 1:
            mend = (
                "`up` is metres above the site's origin, and `latitude` and `longitude` can replace `east` and `north`"
            )
            raise InputError(f"{where}: the column `{name}` is unknown, or there twice. Use {_HEADING}. {mend}.")
    if missing := [name for name in wanted if name not in names]:
        raise InputError(f"{where}: the column `{missing[0]}` is missing. Add it.")
    return axes


def _number(where: str, cell: str, decimal_mark: str | None) -> float:
    text = cell.replace("\N{MINUS SIGN}", "-").removesuffix("\N{DEGREE SIGN}")
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{where} is {cell[:40]!r}. Write a plain number, with no unit and no mark between thousands.")
    if _THOUSANDS.fullmatch(text) and text[-4] != decimal_mark:
        raise InputError(
            f"{where} is {cell!r}, which may be thousands or a fraction. Add a fourth decimal, or take the mark out."
        )
    return float(text.replace(",", "."))


def read_drones(path: Path) -> list[dict[str, Any]]:
    """As a mission would list them."""
    separator, (heading, *rows) = _table(path)
    axes, names = _columns(path, heading), list(map(_name, heading[1]))
    if not 0 < len(rows) <= MAX_DRONES:
        raise InputError(f"{path}: a mission has from 1 to {MAX_DRONES:,} drones, and this has {len(rows):,} rows.")
    cells = [cell for _, row in rows for name, cell in zip(names, row, strict=False) if _is_read(name)]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)]
    last = max(index for index, name in enumerate(names) if _is_read(name))
    marks = {mark for mark in ".," if any(mark in cell for cell in numbers)} or ({"."} if separator == "," else set())
    decimal_mark, drones = marks.pop() if len(marks) == 1 else None, list[dict[str, Any]]()
    for line, cells in rows:
        spilt = (
            separator == "," and [*names, ""][last + 1] in _REMARKS and "".join(cells[last + 1 : last + 2]).isdecimal()
        )
        if spilt or any(cells[len(names) :]):
            raise InputError(
                f"{path}:{line}: this row has more cells of numbers than it should. With decimal commas, use `;`."
            )
        given = dict(zip(names, cells + [""] * len(names), strict=False))
        values = {
            name: _number(f"{path}:{line}: `{name}`", cell, decimal_mark)
            for name, cell in given.items()
            if _is_read(name)
        }
        if values["id"] % 1 or not 0 <= values["id"] < 2**31 or any(drone["id"] == values["id"] for drone in drones):
            raise InputError(
                f"{path}:{line}: the id {given['id']} is not a whole number of its own. Give each drone one."
            )
        drone: dict[str, Any] = {"id": int(values["id"])}
        for end, each in axes.items():
            point = {axis: values[f"{end}_{axis}"] for axis in each}
            if abs(point.get("latitude", 0)) > 90 or abs(point.get("longitude", 0)) > 180:
                raise InputError(f"{path}:{line}: the {end} is at no place on Earth. Check its latitude and longitude.")
            drone[end] = point if each is _GEOGRAPHIC else list(point.values())
        drones.append(drone)
    return drones
