"""When a drone may leave its goal for the floor, and the floor for the ground."""

import math

import numpy as np

from volery.limits import map_margin_m, peer_margin_m
from volery.numeric.records import Array
from volery.onboard.columns import Columns, free_spot
from volery.onboard.messages import Phase
from volery.onboard.neighbours import Neighbours
from volery.stages.state import Drone

_SETTLE_S, _MOST_SETTLE_S = 1.0, 10.0
_BLOCKED_AFTER_S = 6.0
_TAKEN_PADS = 0.5
_SPACING_SHARE = 0.8  # of the barrier's margin, so that two drones that it holds apart do not wait for each other


class Descent:
    def __init__(self, drone: Drone, columns: Columns, neighbours: Neighbours) -> None:
        self._drone, self._columns, self._neighbours, self._limits = drone, columns, neighbours, drone.limits
        self._arrived_s = self._settling_s = self._progress_s = math.inf
        self._lowest_m, self._bottom = math.inf, columns.landing[drone.place]

    @property
    def _spacing_m(self) -> float:
        sigma_m = self._drone.body.sigma_m
        return self._limits.separation_m + _SPACING_SHARE * peer_margin_m(self._limits, sigma_m, sigma_m)

    @property
    def _hover_m(self) -> float:
        """The lowest that the barrier lets a drone rest."""
        run_on_m = self._limits.thrust * (self._limits.run_on_s + self._limits.cycle_s) ** 2
        return self._columns.floor_m + 1.35 * (map_margin_m(self._limits, self._drone.body.sigma_m) + run_on_m)

    def _standing(self) -> Array:
        return self._neighbours.places[
            [place for place, beacon in self._neighbours.beacons.items() if not beacon.airborne]
        ]

    def _is_taken(self, point: Array) -> bool:
        return bool(
            (np.linalg.norm(self._standing()[:, :2] - point[:2], axis=1) < _TAKEN_PADS * self._columns.pad_m).any()
        )

    def choose_bottom(self) -> Array:
        """Of its own column, or beside it if another drone stands on its pad."""
        top = self._columns.landing[self._drone.place]
        top = free_spot(top, self._standing(), self._columns.pad_m) if self._is_taken(top) else top
        self._bottom = np.array([*top[:2], min(self._hover_m, top[2])])
        return self._bottom

    def may_leave_goal(self, now_s: float) -> bool:
        """Once it has settled there. In a shared column, the lowest goes first."""
        body, limits, tops, me = self._drone.body, self._limits, self._columns.landing, self._drone.place
        self._arrived_s = min(self._arrived_s, now_s)
        there = (
            self._drone.course.remaining_m < 0.6 * limits.arrival_m
            and np.linalg.norm(body.velocity) < 0.05 * limits.max_speed
        )
        self._settling_s = min(self._settling_s, now_s) if there else math.inf
        if now_s - self._settling_s < _SETTLE_S and now_s - self._arrived_s < _MOST_SETTLE_S:
            return False
        return not any(
            (tops[place, 2], place) < (tops[me, 2], me)
            and self._neighbours.is_fresh(place, now_s)
            and self._neighbours.beacons[place].airborne
            and self._neighbours.beacons[place].phase is not Phase.RELEASED
            for place in self._neighbours.sharing(tops, self._spacing_m)
        )

    def _is_clear_below(self) -> bool:
        """Of every drone in the air, wherever it is between its last state and the end of braking from it."""
        drone, limits, here = self._drone, self._limits, self._drone.body.position
        for place, beacon in self._neighbours.beacons.items():
            peer = drone.peers[place]
            start, velocity = (
                (peer.position, peer.velocity)
                if peer.heard and peer.tracked
                else (self._neighbours.places[place], 0 * here)
            )
            span = velocity * (
                peer.lease_s + limits.run_on_s + limits.lag_s + np.linalg.norm(velocity) / (2 * limits.braking)
            )
            along = np.clip((here - start)[:2] @ span[:2] / max(span[:2] @ span[:2], 1e-12), 0, 1)
            lower = min(start[2], start[2] + span[2]) < here[2] + limits.tracking_m
            if beacon.airborne and lower and math.dist((start + along * span)[:2], here[:2]) < self._spacing_m:
                return False
        return True

    def may_touch_down(self, now_s: float, *, in_own_column: bool) -> bool:
        """At the floor. Also higher, if the barrier will not let it down and nothing known is in the way."""
        body, limits = self._drone.body, self._limits
        if body.position[2] < self._lowest_m - 0.1 * limits.separation_m:
            self._lowest_m, self._progress_s = body.position[2], now_s
        at_floor = body.position[2] < self._hover_m + 0.5 * limits.arrival_m
        off_pad = (
            in_own_column
            and math.dist(body.position[:2], self._bottom[:2]) > 0.25 * self._columns.pad_m + 2 * body.sigma_m
        )
        if not ((at_floor and not off_pad) or now_s - self._progress_s > _BLOCKED_AFTER_S):
            return False
        still = np.linalg.norm(body.velocity[:2]) < 2 * limits.creep_speed
        return (
            bool(still)
            and self._is_clear_below()
            and not (self._is_taken(body.position) or self._columns.blocker(body.position))
        )

    def begin(self, now_s: float) -> None:
        self._lowest_m, self._progress_s = math.inf, now_s
