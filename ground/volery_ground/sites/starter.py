"""A first mission, with its reasons as comments."""

import json
import math
import os
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from volery.map.compact import map_of
from volery.mission.site import Origin, Voxels
from volery.numeric.records import Array
from volery.survey.plan_items import BREACH_RETURN
from volery.survey.plans import Plan

SCHEMA_FILE = "mission.schema.json"
PresetName = Literal["micro", "small", "large"]


class Preset(NamedTuple):
    words: str
    max_speed: float
    max_accel: float
    response_time: float
    separation: float
    clearance: float
    range: float


PRESETS: dict[PresetName, Preset] = {
    "micro": Preset("a drone of 30 to 100 g indoors, with motion capture", 1, 2, 0.1, 0.5, 0.3, 30),
    "small": Preset("a quadcopter of 1 to 3 kg with RTK GPS", 5, 2, 0.25, 4, 2, 300),
    "large": Preset("a drone of 5 to 25 kg with RTK GPS", 10, 2, 0.35, 10, 6, 1000),
}
_SPACING, _ROOM = 2.5, 4.0  # between starts, and around everything, in separations

_TEMPLATE = """\
# yaml-language-server: $schema={schema}
# Metres and seconds. A point is [east, north, up], or {{latitude: ..., longitude: ..., up: ...}}.
version: 1
name: {name}

# For {preset.words}. The guarantee rests on these, so measure your own.
vehicle:
  max_speed: {preset.max_speed}
  max_accel: {preset.max_accel}  # what it can hold in every direction, with its payload, in wind
  response_time: {preset.response_time}  # the lag of its acceleration
safety:
  separation: {preset.separation}  # from centre to centre
  clearance: {preset.clearance}  # from its centre to any surface
link:
  range: {preset.range}  # within which the radios surely hear each other. A short one caps the speed

site:
  {origin}
  bounds: {{min: {low}, max: {high}}}  # no drone leaves this box
  obstacles:  # all other space is taken to be free
{obstacles}
  fences:
{fences}

# Each takes off under its start, and lands under its goal. This can also be the name of a CSV file.
drones:
{drones}
"""


def _point(point: Array) -> str:
    return "[{:g}, {:g}, {:g}]".format(*np.round(point, 2) + 0.0)


def _quoted(path: Path, mission: Path) -> str:
    return json.dumps(os.path.relpath(path.resolve(), mission.resolve().parent), ensure_ascii=False)


def _crossing(preset: Preset, count: int, extent: Array) -> tuple[Array, Array]:
    """Half of them on each side, to change places."""
    (west, south, low), (east, north, high) = extent
    places, gap_m = np.arange(count), _SPACING * preset.separation
    files = max(math.ceil(math.sqrt(count / 2)), min(int((north - south) / gap_m) + 1, math.ceil(count / 2)))
    (rank, file), side = np.divmod(places // 2, files), np.where(places % 2, 1, -1)
    out_m, middle = (east - west) / 2 + preset.clearance + gap_m * (1 + rank), (east + west) / 2
    across = (south + north) / 2 + gap_m * (file - (files - 1) / 2)
    up = np.full(count, max((low + high) / 2, 0) + 1.5 * preset.separation)
    return np.column_stack([middle + side * out_m, across, up]), np.column_stack([middle - side * out_m, across, up])


def mission_text(
    path: Path, name: PresetName, count: int, map_file: Path | None, plan: Plan | None, ceiling: float | None
) -> str:
    preset, origin = PRESETS[name], plan.origin if plan else None
    extent, room_m = np.array([[-2.0, -2, 0], [2, 2, 0]]) * preset.separation, _ROOM * preset.separation
    obstacles = (
        "    # - {shape: cylinder, base: [0, 0, 0], radius: 1, height: 20}\n    # - {shape: cloud, file: survey.laz}"
    )
    fences = (
        "    # - {kind: exclusion, polygon: [[0, 0], [5, 0], [5, 5], [0, 5]]}\n    # - {file: area.plan, ceiling: 120}"
    )
    if map_file:
        compact = map_of(Voxels(shape="voxels", file=map_file))
        extent, origin = compact.extent, compact.origin or origin
        obstacles = f"    - {{shape: voxels, file: {_quoted(map_file, path)}}}"
    if plan and origin:
        points = np.array(plan.stops(origin, 0.0))
        asides = sorted({item.command for item in plan.asides} - {BREACH_RETURN})
        ignored = f", ignore: {asides}}}  # Volery does not do these commands" if asides else "}"
        drones = f"  - id: 1\n    plan: {{file: {_quoted(plan.path, path)}{ignored}"
        if plan.fences:
            fences = f"    - {{file: {_quoted(plan.path, path)}, ceiling: {ceiling}, ignore: [{BREACH_RETURN}]}}"
    else:
        starts, goals = _crossing(preset, count, extent)
        rows = (
            f"  - {{id: {place + 1}, start: {_point(starts[place])}, goal: {_point(goals[place])}}}"
            for place in range(count)
        )
        points, drones = np.vstack([starts, goals]), "\n".join(rows)
    everything = np.vstack([points, extent]) if map_file else points
    low, high = everything.min(axis=0) - room_m, everything.max(axis=0) + np.multiply(room_m, (1, 1, 0.75))
    low[2] = min(preset.clearance, points[:, 2].min() / 2)
    fields = {
        "origin": _origin_line(origin),
        "low": _point(low),
        "high": _point(high),
        "obstacles": obstacles,
        "fences": fences,
    }
    return _TEMPLATE.format(
        schema=SCHEMA_FILE, name=json.dumps(path.stem[:200], ensure_ascii=False), preset=preset, drones=drones, **fields
    )


def _origin_line(origin: Origin | None) -> str:
    if origin is None:
        return (
            "# origin: {latitude: 47.397742, longitude: 8.545594, height: 488}  # of [0, 0, 0]. A real flight needs it"
        )
    return "origin: {{latitude: {latitude}, longitude: {longitude}, height: {height}, datum: {datum}}}".format(
        **dict(origin)
    )
