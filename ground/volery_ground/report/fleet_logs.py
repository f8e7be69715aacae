"""The logs of one flight by a fleet, read into columns."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from volery.errors import InputError
from volery.failsafe import RULES
from volery.numeric.records import Array
from volery.record.entries import Decision
from volery.record.reader import Log
from volery.record.shelf import logs_in
from volery_ground.report.digests import LINK_COLUMNS, health_of
from volery_ground.report.story import Health

_RESTART_WITHIN_S = 300.0
_MEANINGS = {cause.name: rule.meaning for cause, rule in RULES.items()}


class Leg:
    """One log. Times are the fleet's."""

    def __init__(self, log: Log) -> None:
        self.log, self.events, self.arrived = log, list[tuple[float, str]](), False
        rows, timings, seen, self._timed = [], [], set[str](), list[str]()
        for decision in log.decisions():
            time_s, link, stages = decision["time_s"], decision["link"], decision["stages_us"]
            state = *decision["position"], *decision["velocity"], decision["airborne"]
            rows.append((time_s, *(link[name] for name in LINK_COLUMNS[1:]), *state))
            timings.append((*stages.values(), decision["cycle_us"], decision.get("loop_us"), decision.get("late_us")))
            self._timed = self._timed or [*stages, "cycle", "loop, with its I/O", "late in waking"]
            self.events += [(time_s, _MEANINGS.get(cause, cause)) for cause in decision["causes"] if cause not in seen]
            self.arrived |= decision["arrived"]
            seen.update(decision["causes"])
        if not rows:
            raise InputError(f"{log.path}: the log ends before its first cycle. Leave it out.")
        table = np.array(rows, float)
        jumps = np.flatnonzero(abs(np.diff(table[:, 0])) > _RESTART_WITHIN_S)  # its clock was set
        first = jumps[-1] + 1 if len(jumps) else 0
        self.link, self.state = np.hsplit(table[first:], [len(LINK_COLUMNS)])
        self.times_s, self._timings_us = self.link[:, 0], np.array(timings, float)[first:]
        self.start_s, self.end_s, self.ends_aloft = self.times_s.min(), self.times_s.max(), bool(self.state[-1, 6])

    @property
    def timings_us(self) -> dict[str, Array]:
        return dict(zip(self._timed, self._timings_us.T, strict=True))

    def decision_at(self, time_s: float) -> Decision:
        return min(self.log.decisions(), key=lambda decision: abs(decision["time_s"] - time_s))


def _latest_legs(paths: Sequence[Path], stack: contextlib.ExitStack) -> list[Leg]:
    """Of one drone: its newest log, and those before it that a restart in the air cut off."""
    legs: list[Leg] = []
    for path in reversed(paths):
        try:
            leg = Leg(stack.enter_context(Log(path)))
        except InputError:
            if not legs:
                raise
            break
        if legs and not (leg.ends_aloft and 0 <= legs[-1].start_s - leg.end_s < _RESTART_WITHIN_S):
            break
        legs.append(leg)
    return legs


def _legs_under(folder: Path, stack: contextlib.ExitStack) -> list[Leg]:
    by_drone = defaultdict[tuple[Path, str], list[Path]](list)
    for each in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        for path in logs_in(each):
            if path.suffix == ".mcap":
                by_drone[each, path.stem.rpartition("-")[0]].append(path)
    if not by_drone:
        raise InputError(f"{folder}: it holds no flight. Give the output folder of `volery sim`, or a folder of logs.")
    return [leg for paths in by_drone.values() for leg in _latest_legs(paths, stack)]


class FleetLogs:
    """Of a folder, only each drone's latest flight is read. Logs that are not of the main flight are `left_out`."""

    def __init__(self, paths: Iterable[Path], stack: contextlib.ExitStack) -> None:
        found = [
            leg
            for path in dict.fromkeys(paths)
            for leg in (_legs_under(path, stack) if path.is_dir() else [Leg(stack.enter_context(Log(path)))])
        ]

        def beside(leg: Leg) -> list[Leg]:
            same = [other for other in found if other.log.metadata["mission"] == leg.log.metadata["mission"]]
            return [other for other in same if other.start_s <= leg.end_s and leg.start_s <= other.end_s]

        main = max(found, key=lambda leg: (len({other.log.drone_id for other in beside(leg)}), leg.end_s))
        self.legs = sorted(
            {other for leg in beside(main) for other in beside(leg)}, key=lambda leg: (leg.log.drone_id, leg.start_s)
        )
        self.left_out = [leg.log.path for leg in found if leg not in self.legs]

    def knowledge(self, ids: Iterable[int], time_s: float) -> dict[int, Decision]:
        wanted = [
            leg for leg in self.legs if leg.log.drone_id in ids and leg.start_s - 0.1 <= time_s <= leg.end_s + 0.1
        ]
        return {leg.log.drone_id: leg.decision_at(time_s) for leg in wanted}

    def health(self, zero_s: float) -> Health:
        """With times counted from the fleet's `zero_s`."""
        links: dict[int, Array] = {}
        for leg in self.legs:
            link = leg.link - np.eye(len(LINK_COLUMNS))[0] * zero_s
            links[leg.log.drone_id] = np.vstack([links.get(leg.log.drone_id, link[:0]), link])
        timings = [leg.timings_us for leg in self.legs]
        shared = [name for name in timings[0] if all(name in each for each in timings)]
        times_s = np.concatenate([leg.times_s for leg in self.legs]) - zero_s
        return health_of(links, times_s, {name: np.concatenate([each[name] for each in timings]) for name in shared})
