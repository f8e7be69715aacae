"""Missions: the schema, and the checks that a mission can be flown."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

from volery.documents import Document, Place
from volery.mission.schema import Mission

__all__ = ["Mission", "load_mission"]


def load_mission(
    path: str | PathLike[str], also: Callable[[Mission], Iterable[tuple[Place, str]]] | None = None
) -> Mission:
    """Read a mission and check that it can be flown. Raises `InputError`, naming the line and the mend.

    `also` finds further problems, in a mission that has no others.
    """
    from volery.mission.checks import find_problems  # it needs the map, which needs the schema
    from volery.survey.expansion import Expansion

    document = Document(Path(path))
    Expansion(document).apply()
    mission = document.read(Mission)
    if problems := find_problems(mission) or list(also(mission) if also else ()):
        raise document.error(problems)
    return mission
