"""Prior: keeps the A* path, replans it within a budget, and shows the route policy the part in range."""

import math
from collections import deque

import numpy as np

from volery.errors import InputError
from volery.failsafe import Action, Cause
from volery.limits import PLAN_STEPS, Limits, map_margin_m
from volery.map.atlas import PathSearch
from volery.map.field import SiteField, bounds_slack, slack
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Table, column
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import clamp, norm, put, vec
from volery.route.observation import MOVE_COUNT, MOVES, SENSING_RADIUS
from volery.route.prior import extract_prior
from volery.stages.course import AT_END, OFF_PATH, STALLED, TRESPASSING, follow, is_blocked, make_path
from volery.stages.diversions import immovable_peers, landing_path, rehearse_diversions
from volery.stages.state import Drone, Memory, Node

EXPANSIONS_A_CYCLE = 2000
_DETOUR_LOOKAHEAD = 2  # nodes; a longer shortcut could run through what the detour avoids
SPEED_SHARES = {Action.RETURN: 0.2, Action.CAUTION: 0.5}
_REPLAN_STEPS = 0.5  # plan steps between two replans for a blocked path
_STUCK, _FENCE_BREACH = Cause.STUCK.value, Cause.FENCE_BREACH.value


@kernel
def _obstacle_moves(limits: Limits, site: SiteField, point: Vec) -> float:
    """The distance to the map as a grid would give it, where a drone beside a wall is one move from it."""
    room_m = min(slack(site, point, point, (SENSING_RADIUS - 1.0) * limits.separation_m), bounds_slack(site, point))
    return 1.0 + max(room_m, 0.0) / limits.separation_m


@kernel
def _survey(memory: Memory, site: SiteField, watchful: bool, hurried: bool, path: Table[Node], points: Array) -> int:
    limits, body, course, view = memory[0].limits, memory[0].body, memory[0].course, memory[0].sight
    events = follow(limits, site, body, course, path)
    if watchful and is_blocked(limits, site, body, course, path):
        events |= OFF_PATH
    position, move_m, target = vec(body.position), limits.separation_m, vec(path[course.target].point)
    if hurried and course.target <= course.nearest + 1 < len(path) - 1 and norm(target - position) > 2.0 * move_m:
        # It has swerved to the other side of something, and a formation will not wait for its return.
        events |= OFF_PATH
    view.obstacle_distance = _obstacle_moves(limits, site, position)
    for move in range(MOVE_COUNT):
        end = position + vec(MOVES[move]) * move_m
        clear = view.obstacle_distance >= 2.0 or min(slack(site, position, end, 0.0), bounds_slack(site, end)) >= 0.0
        view.free[move] = clear or move == 0
        view.gain[move] = (
            clamp((norm(target - position) - norm(target - end)) / move_m, -1.0, 1.0) if view.free[move] else -1.0
        )
    put(view.goal, (vec(path[len(path) - 1].point) - position) * (1.0 / move_m))
    put(view.motion, vec(body.velocity) * (1.0 / limits.top_speed))
    extract_prior(view, points[course.nearest : course.nearest + 8], position, move_m)
    for index in range(view.node_count):
        node = view.nodes[index]
        node.obstacle_distance = _obstacle_moves(limits, site, position + vec(node.offset) * move_m)
    return events


class PriorStage:
    def __init__(self, drone: Drone) -> None:
        self._drone = drone
        self._survey = bound(
            _survey,
            drone.memory,
            drone.site,
            bool(drone.local_map),
            bool(drone.mission.formation),
            then=(drone.path, np.empty((0, 3))),
        )
        stops = drone.fleet.itineraries[drone.place]
        self._legs: deque[Array] = deque()
        for start, goal in zip(stops, stops[1:], strict=False):
            corners = drone.atlas.find_path(start, goal)
            if corners is None:
                raise InputError(
                    f"Drone {drone.fleet.ids[drone.place]} has no path to {goal.tolist()}. Move that place."
                )
            self._legs.append(corners)
        drone.atlas.rehearse()
        rehearse_diversions(drone)
        self._search: PathSearch | None = None
        self._action, self._replanned_s, self._detour, self._no_path = Action.FLY, -math.inf, False, False
        self._next_leg()

    def _next_leg(self) -> None:
        corners = self._legs.popleft()
        self.goal = corners[-1]
        self._set_path(corners)

    def _set_path(self, corners: Array, *, detour: bool = False) -> None:
        drone, course = self._drone, self._drone.course
        drone.path = make_path(drone.limits, drone.atlas, corners)
        self._points = column(drone.path, "point").copy()
        course.nearest, course.target = 0, 1 if detour else drone.path[0].next_corner
        course.lookahead = _DETOUR_LOOKAHEAD if detour else len(drone.path)
        course.best_remaining_m = drone.path[0].remaining_m
        self._search = None

    def set_goal(self, goal: Array) -> None:
        self._legs.clear()
        self.goal, self._drone.course.arrived, self._drone.course.stalled_s = goal, False, 0.0
        if self._action not in (Action.LAND, Action.RETURN):
            self._restart()

    def _restart(self) -> None:
        """Stop, until a path from here to the goal is found."""
        self._set_path(np.array([self._drone.body.stop] * 2))
        self._replan([])

    def _replan(self, avoid: list[tuple[Array, float]]) -> None:
        drone, start = self._drone, self._drone.body.stop.copy()
        self._replanned_s, self._detour = drone.body.time_s, bool(avoid)
        if not avoid and drone.atlas.is_open(start, self.goal):
            self._set_path(np.array([start, self.goal]))
        else:
            least_berth_m = map_margin_m(drone.limits, drone.body.sigma_m)
            self._search = PathSearch(drone.atlas, start, self.goal, least_berth_m, avoid)

    def _divert(self, action: Action) -> None:
        """A failsafe takes the path over, or gives it back."""
        drone = self._drone
        if action is Action.LAND:
            self._set_path(landing_path(drone))
        elif action is Action.RETURN:
            self._set_path(np.array([drone.course.last_inside] * 2))
        elif self._action in (Action.LAND, Action.RETURN):
            self._restart()
        drone.course.speed_share = SPEED_SHARES.get(action, 1.0)
        self._action = action

    def run(self, action: Action, resting: int = 0) -> int:
        """While it is `resting`, the drone is not meant to be getting anywhere, and may be off the path."""
        if resting:
            return 0
        if action is not self._action and action < Action.HOLD:
            self._divert(action)
        if self._search and self._search.advance(EXPANSIONS_A_CYCLE):
            corners, self._search = self._search.path, None
            self._no_path = self._drone.course.search_failed = corners is None
            if corners is not None:
                self._set_path(corners, detour=self._detour)
        events = self._survey(self._drone.path, self._points)
        return self._react(events) if events else 0

    def _has_rested(self, plan_steps: float) -> bool:
        return abs(self._drone.body.time_s - self._replanned_s) > plan_steps * self._drone.limits.plan_step_s

    def _react(self, events: int) -> int:
        drone, causes = self._drone, _FENCE_BREACH if events & TRESPASSING else 0
        if self._action is Action.LAND and events & (STALLED | OFF_PATH) and self._has_rested(PLAN_STEPS):
            self._replanned_s = drone.body.time_s
            self._set_path(landing_path(drone))
        if self._action in (Action.LAND, Action.RETURN):
            return causes
        if events & AT_END and not np.array_equal(self._points[-1], self.goal):
            events = STALLED if self._no_path else 0  # it is waiting for a path
        if events & AT_END and self._legs:
            self._next_leg()
        elif events & AT_END:
            drone.course.arrived = True
        rested = self._has_rested(_REPLAN_STEPS if events & OFF_PATH and not self._no_path else PLAN_STEPS)
        if events & (OFF_PATH | STALLED) and self._search is None and rested:
            self._replan(immovable_peers(drone, self.goal) if events & STALLED else [])
        return causes | (_STUCK if events & STALLED else 0)
