"""Writes a fleet file and its keys."""

import os
from pathlib import Path
from typing import Any

import yaml

from volery.link.keys import GROUND, key_name
from volery.onboard.roster import FORMAT_VERSION, Roster

_HEADING = """\
# The drones that fly a mission. Replace each `address` with its own, and set how it reaches its autopilot.
# A drone's own keys override `defaults`. Copy a key_secret only to the machine that it names.
"""


def write_fleet_file(path: Path, mission: Path, drones: list[dict[str, Any]], **keys: Any) -> None:
    top = {
        "version": FORMAT_VERSION,
        "mission": os.path.relpath(mission.resolve(), path.parent.resolve()),
        **keys,
        "drones": drones,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        _HEADING + yaml.safe_dump(top, sort_keys=False, default_flow_style=None, width=200), encoding="utf-8"
    )


def make_keys(roster: Roster) -> list[str]:
    """Those that were missing. No key is ever replaced."""
    return [name for name in (GROUND, *map(key_name, roster.members)) if roster.keys.make(name)]
