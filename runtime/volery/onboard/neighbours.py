"""The other drones, as their beacons show them, and how often each is sent this drone's packets."""

import math
from collections.abc import Iterator

import numpy as np

from volery.fleet import EDGE_OF_RANGE, Fleet
from volery.limits import stopping_spread, usual_spacing_m
from volery.numeric.records import Array, column
from volery.onboard.messages import Beacon
from volery.stages.state import Drone

BEACON_PERIOD_S, FAR_PERIOD_S = 0.5, 1.0
FRESH_S = 2.0


class Neighbours:
    """Drones are named by their place in the fleet. Times are on the monotonic clock."""

    def __init__(self, fleet: Fleet, me: int) -> None:
        self._fleet, self._me, limits = fleet, me, fleet.limits
        self.beacons: dict[int, Beacon] = {}
        self.places, self._dated_s = fleet.starts.copy(), np.full(len(fleet.ids), -math.inf)
        self._others, self._far_s = np.arange(len(fleet.ids)) != me, -math.inf
        self._covered = limits.range_m == math.inf
        # With no edge to the radio, near is the range that would be needed for no speed cap.
        self._near_m = (
            usual_spacing_m(limits) + stopping_spread(limits.top_speed, 0, limits) if self._covered else limits.range_m
        )

    def take(self, place: int, beacon: Beacon, now_s: float, fleet_s: float | None) -> None:
        """TCP turns loss into delay, so a beacon is dated by its sender's stamp where both have fleet time."""
        age_s = 0.0 if None in (fleet_s, beacon.time_s) else max(fleet_s - beacon.time_s, 0.0)  # type: ignore[operator]
        self.beacons[place], self._dated_s[place] = beacon, now_s - age_s
        if beacon.position:
            self.places[place] = beacon.position

    def is_fresh(self, place: int, now_s: float) -> bool:
        return now_s - self._dated_s[place] < FRESH_S

    def heard(self, now_s: float) -> list[int]:
        return np.flatnonzero(now_s - self._dated_s < FRESH_S).tolist()

    def expected(self, position: Array) -> list[int]:
        """Those that the radio must reach, by their last known places."""
        near = np.linalg.norm(self.places - position, axis=1) < EDGE_OF_RANGE * self._fleet.limits.range_m
        return np.flatnonzero(near & self._others).tolist()

    def sharing(self, tops: Array, within_m: float) -> Iterator[int]:
        """Those whose columns are this near to ours."""
        level_m = np.linalg.norm(tops[:, :2] - tops[self._me, :2], axis=1)
        yield from np.flatnonzero((level_m < within_m) & self._others).tolist()

    def audience(self, drone: Drone, now_s: float) -> list[int]:
        """Who is sent this packet: every near peer and witness, and now and then the far ones.

        A peer counts as near while it could be, so one whose beacons have stopped soon does.
        """
        top_speed = self._fleet.limits.top_speed
        strayed_m = top_speed * (now_s - self._dated_s + 2 * FAR_PERIOD_S)
        chosen = np.linalg.norm(self.places - drone.body.position, axis=1) - strayed_m < self._near_m
        chosen |= (column(drone.peers, "witnesses") == self._me).any(axis=1) & column(drone.peers, "tracked")
        for roll in (drone.contact.roll, drone.contact.old_roll):
            chosen[roll.witnesses[roll.witnesses < len(chosen)]] = True
        if self._covered and now_s - self._far_s >= FAR_PERIOD_S:
            chosen[:], self._far_s = True, now_s
        return np.flatnonzero(chosen & self._others).tolist()
