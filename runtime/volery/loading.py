"""From a mission's file to a mission that can be flown."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

from volery.checks import Problem, find_problems
from volery.documents import Document
from volery.mission import Mission
from volery.mission.site import DEGREE_KEYS

_FROM_ELSEWHERE = {"file", "plan", *DEGREE_KEYS}


def _is_plain(document: Document) -> bool:
    keys = {place[-1] for place in document.places if place and place[:2] != ("site", "origin")}
    return not keys & _FROM_ELSEWHERE and not isinstance(document.data.get("drones"), str)


def load_mission(path: str | PathLike[str], also: Callable[[Mission], Iterable[Problem]] | None = None) -> Mission:
    """Read a mission and check that it can be flown. Raises `InputError`, naming the line and the mend.

    `also` finds further problems, in a mission that has no others.
    """
    document = Document(Path(path))
    if not _is_plain(document):
        from volery.survey.expansion import Expansion  # its libraries would slow every drone's start

        Expansion(document).apply()
    mission = document.read(Mission)
    if problems := find_problems(mission) or list(also(mission) if also else ()):
        raise document.error(problems)
    return mission
