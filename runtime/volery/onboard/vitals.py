"""Running figures for a drone's status, in bounded memory."""

from collections import deque

import numpy as np

from volery.numeric.records import column
from volery.stages.state import Drone

_AGE_EDGES_S = np.geomspace(1e-3, 100, 231)  # each a twentieth more than the last
_TIMED_CYCLES = 200


class Vitals:
    def __init__(self) -> None:
        self._ages, self._cycles_s = np.zeros(len(_AGE_EDGES_S), np.int64), deque[float](maxlen=_TIMED_CYCLES)
        self.missed_deadlines = self.sent_bytes = 0
        self.free_bytes: int | None = None
        self.is_being_updated = False
        self.log_problem: str | None = None

    def note_cycle(self, seconds: float) -> None:
        self._cycles_s.append(seconds)

    def note_ages(self, drone: Drone) -> None:
        """Of the newest state that the drone has of each peer: that is what its barrier works with."""
        ages_s = drone.body.time_s - column(drone.peers, "time_s")[drone.order[: drone.contact.count]]
        np.add.at(self._ages, np.searchsorted(_AGE_EDGES_S[:-1], ages_s), 1)

    @property
    def packet_age_s(self) -> tuple[float, float] | None:
        totals = self._ages.cumsum()
        median, tail = _AGE_EDGES_S[np.searchsorted(totals, totals[-1] * np.array([0.5, 0.99]))].round(3).tolist()
        return (median, tail) if totals[-1] else None

    @property
    def cycle_us(self) -> tuple[float, float] | None:
        ranked = sorted(self._cycles_s)
        return (round(1e6 * ranked[len(ranked) // 2]), round(1e6 * ranked[len(ranked) * 99 // 100])) if ranked else None
