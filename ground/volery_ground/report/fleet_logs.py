"""The logs of one flight by a fleet, read into columns."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from volery.errors import InputError
from volery.failsafe import RULES, Cause
from volery.numeric.records import Array
from volery.record.entries import Decision
from volery.record.reader import Log
from volery.record.shelf import logs_in
from volery_ground.report.digests import LINK_COLUMNS, health_of
from volery_ground.report.story import Health

_RESTART_WITHIN_S = 300.0
_MEANINGS = {cause.name: rule.meaning for cause, rule in RULES.items()}
_RELEASED = Cause.NOT_IN_CONTROL.name
_MEANINGS[_RELEASED] = "It stopped steering: it left the landing to the autopilot, or was taken over"


class Leg:
    """One log. Times are the fleet's."""

    def __init__(self, log: Log) -> None:
        self.log, self.events, self.arrived = log, list[tuple[float, str]](), False
        rows, timings, seen, self._timed = [], [], set[str](), list[str]()
        steering = False
        for decision in log.decisions():
            time_s, link, stages = decision["time_s"], decision["link"], decision["stages_us"]
            state = *decision["position"], *decision["velocity"], decision["airborne"]
            rows.append((time_s, *(link[name] for name in LINK_COLUMNS[1:]), *state))
            timings.append((*stages.values(), decision["cycle_us"], decision.get("loop_us"), decision.get("late_us")))
            self._timed = self._timed or [*stages, "cycle", "loop, with its I/O", "late in waking"]
            self.arrived |= decision.get("arrived", False)
            was_steering, steering = steering, _RELEASED not in decision["causes"]
            if steering or was_steering:  # or what is usual on the ground would hide its first time in the air
                fresh = [cause for cause in decision["causes"] if cause not in seen]
                self.events += [(time_s, _MEANINGS.get(cause, cause)) for cause in fresh]
                seen.update(fresh)
        if not rows:
            raise InputError(f"{log.path}: the log ends before its first cycle. Give another.")
        table = np.array(rows, float)
        jumps = np.flatnonzero(abs(np.diff(table[:, 0])) > _RESTART_WITHIN_S)  # its clock was set
        first = jumps[-1] + 1 if len(jumps) else 0
        self.lost_aloft = bool(table[:first, -1].any())
        self.link, self.state = np.hsplit(table[first:], [len(LINK_COLUMNS)])
        self.times_s, self._timings_us = self.link[:, 0], np.array(timings, float)[first:]
        self.start_s, self.end_s, self.ends_aloft = self.times_s.min(), self.times_s.max(), bool(self.state[-1, 6])

    @property
    def timings_us(self) -> dict[str, Array]:
        return dict(zip(self._timed, self._timings_us.T, strict=True))

    def decision_at(self, time_s: float) -> Decision:
        return min(self.log.decisions(), key=lambda decision: abs(decision["time_s"] - time_s))


def _latest_legs(paths: Sequence[Path], stack: contextlib.ExitStack, unreadable: list[Path]) -> list[Leg]:
    """Of one drone: its newest log, and those before it that a restart in the air cut off."""
    legs: list[Leg] = []
    for path in reversed(paths):
        try:
            leg = Leg(stack.enter_context(Log(path)))
        except InputError:
            unreadable.append(path)
            continue
        if legs and not (leg.ends_aloft and 0 <= legs[-1].start_s - leg.end_s < _RESTART_WITHIN_S):
            break
        legs.append(leg)
    return legs


def _by_drone(folder: Path) -> list[list[Path]]:
    found = defaultdict[tuple[Path, str], list[Path]](list)
    for each in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        for path in logs_in(each):
            if path.suffix == ".mcap":
                found[each, path.stem.rpartition("-")[0]].append(path)
    return list(found.values())


def _are_together(leg: Leg, other: Leg) -> bool:
    first, second = sorted((leg, other), key=lambda each: each.start_s)
    restarted = first.log.drone_id == second.log.drone_id and first.ends_aloft
    near = second.start_s - first.end_s <= _RESTART_WITHIN_S * restarted
    return near and leg.log.metadata["mission"] == other.log.metadata["mission"]


class FleetLogs:
    """Of a folder, only each drone's latest flight is read. Logs that are not of the main flight are `left_out`."""

    def __init__(self, paths: Sequence[Path], stack: contextlib.ExitStack) -> None:
        found, self.unreadable = list[Leg](), list[Path]()
        for path in dict.fromkeys(paths):
            if path.is_dir():
                found += [leg for own in _by_drone(path) for leg in _latest_legs(own, stack, self.unreadable)]
            else:
                found += _latest_legs([path], stack, self.unreadable)
        if not found:
            for path in self.unreadable:
                Leg(stack.enter_context(Log(path)))  # which says why not
            raise InputError(f"{paths[0]}: it holds no flight. Give the output folder of `volery sim`, or one of logs.")

        def beside(leg: Leg) -> list[Leg]:
            return [other for other in found if _are_together(leg, other)]

        main = max(found, key=lambda leg: (len({other.log.drone_id for other in beside(leg)}), leg.end_s))
        joined = {other for leg in beside(main) for other in beside(leg)}
        self.legs = sorted(joined, key=lambda leg: (leg.log.drone_id, leg.start_s))
        self.left_out = [leg.log.path for leg in found if leg not in joined]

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
