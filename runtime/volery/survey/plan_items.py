"""The two files that ground stations save, each as a list of MAVLink mission items."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from volery.documents import read_text
from volery.errors import InputError

SUFFIXES = ".plan", ".waypoints", ".txt"
MAX_ITEMS = 20_000
WAYPOINT, RETURN, LAND, TAKE_OFF = 16, 20, 21, 22
BREACH_RETURN, INSIDE_POLYGON, OUTSIDE_POLYGON, INSIDE_CIRCLE, OUTSIDE_CIRCLE, RALLY = *range(5000, 5005), 5100


class Item(NamedTuple):
    where: str  # the file, and the place in it
    command: int
    frame: int
    first: float  # of its parameters
    latitude: float
    longitude: float
    altitude: float


def _item(where: str, command: Any, frame: Any, parameters: Any) -> Item:
    first, _, _, _, *place = (math.nan if value is None else float(value) for value in parameters)
    latitude, longitude, altitude = place
    return Item(where, int(command), int(frame), first, latitude, longitude, altitude)


def _marked(where: str, command: int, point: Any, first: Any = 0) -> Item:
    return _item(where, command, 3, [first, 0, 0, 0, point[0], point[1], 0])


def _entry_items(where: str, entry: Any) -> Iterator[Item]:
    if entry["type"] == "SimpleItem":
        yield _item(where, entry["command"], entry["frame"], entry["params"] + entry.get("coordinate", []))
    elif generated := entry.get("TransectStyleComplexItem", {}).get("Items"):
        for index, inner in enumerate(generated):
            yield from _entry_items(f"{where}, its item {index + 1}", inner)
    else:
        kind = str(entry.get("complexItemType"))[:40]
        raise InputError(f"{where}: a `{kind}` does not hold its waypoints. Replace it with plain ones.")


def _plan_items(path: Path, plan: Any) -> Iterator[Item]:
    where, fence = f"{path}: mission.plannedHomePosition", plan.get("geoFence") or {}
    try:
        yield _item(where, WAYPOINT, 0, [0, 0, 0, 0, *plan["mission"]["plannedHomePosition"]])
        for index, entry in enumerate(plan["mission"]["items"]):
            yield from _entry_items(where := f"{path}: mission.items[{index}]", entry)
        where = f"{path}: geoFence"
        for polygon in [*fence.get("polygons", ()), *([fence | {"inclusion": True}] if fence.get("polygon") else ())]:
            command = INSIDE_POLYGON if polygon["inclusion"] else OUTSIDE_POLYGON
            yield from (_marked(where, command, point, len(polygon["polygon"])) for point in polygon["polygon"])
        for each in fence.get("circles", ()):
            command = INSIDE_CIRCLE if each["inclusion"] else OUTSIDE_CIRCLE
            yield _marked(where, command, each["circle"]["center"], each["circle"]["radius"])
        if fence.get("breachReturn"):
            yield _marked(f"{where}.breachReturn", BREACH_RETURN, fence["breachReturn"])
        where = f"{path}: rallyPoints"
        yield from (_marked(where, RALLY, point) for point in (plan.get("rallyPoints") or {}).get("points", ()))
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        lacking = f"lacks {error}" if isinstance(error, KeyError) else "is not as QGroundControl writes it"
        raise InputError(f"{where}: this {lacking}. Open the plan there, and save it again.") from None


def _row_items(path: Path, rows: list[tuple[int, str]]) -> Iterator[Item]:
    for count, (number, line) in enumerate(rows):
        fields = line.split() if len(line.split()) == 12 else re.split(r"\s*[,;]\s*", line.strip())
        try:
            index, _, frame, command, *parameters, _ = (float(field.replace(",", ".")) for field in fields)
            item = _item(f"{path}:{number}", command, frame, parameters)
        except (ValueError, OverflowError):
            raise InputError(f"{path}:{number}: expected 12 numbers, with tabs between. Save the file again.") from None
        if index != count:
            raise InputError(
                f"{path}:{number}: expected item {count}, not {index:g}. Put back what is missing, or renumber."
            )
        yield item


def read_items(path: Path) -> list[Item]:
    """The first is home."""
    text = read_text(path)
    rows = [
        (number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip() and line.lstrip()[0] != "#"
    ]
    if rows and rows[0][1].upper().split()[:2] == ["QGC", "WPL"]:
        items = list(_row_items(path, rows[1:]))
    else:
        try:
            plan = json.loads(text)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise InputError(f"{path}:{line}: a plan is JSON, or opens with `QGC WPL 110`. Save it again.") from None
        if not isinstance(plan, dict) or str(plan.get("fileType")).lower() != "plan":
            raise InputError(f"{path}: its `fileType` is not `Plan`. Give a file that QGroundControl saved.")
        items = list(_plan_items(path, plan))
    if not 0 < len(items) <= MAX_ITEMS:
        raise InputError(f"{path}: a plan has its home and up to {MAX_ITEMS:,} items, and this has {len(items):,}.")
    return items
