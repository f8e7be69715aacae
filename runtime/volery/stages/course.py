"""Progress along the path: which node to head for, and whether the drone is getting anywhere."""

import math

import numpy as np

from volery.limits import PLAN_STEPS, Limits, map_margin_m
from volery.map.atlas import Atlas
from volery.map.field import SiteField, bounds_slack, has_slack, nearest_shape, slack
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table, column, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import cross, norm, put, square_to, unit, vec
from volery.stages.state import Body, Course, Node
from volery.stages.steering import corner_speed

AT_END, OFF_PATH, STALLED, TRESPASSING = 1, 2, 4, 8  # what `follow` reports
_SHORTCUT_SHARE = 0.8  # of the path's slack, that a shortcut must keep
_PROGRESS_SEPARATIONS = 0.3
_STUCK_HORIZONS = 2.0
_LOOKS_A_CYCLE = 3
_WATCHED_NODES = 8
_LANE_SEPARATIONS = 1.5


def make_path(limits: Limits, atlas: Atlas, corners: Array) -> Table[Node]:
    """Cut straight legs into nodes at most one move apart."""
    lengths = np.linalg.norm(np.diff(corners, axis=0), axis=1)
    counts = np.maximum(np.ceil(lengths / limits.separation_m), 1).astype(int)
    ends = np.concatenate([[0], counts.cumsum()])
    path, nodes = many(Node, ends[-1] + 1), np.arange(ends[-1] + 1)
    column(path, "point")[:] = np.column_stack([np.interp(nodes, ends, axis) for axis in corners.T])
    column(path, "remaining_m")[:] = lengths.sum() - np.interp(nodes, ends, np.concatenate([[0], lengths.cumsum()]))
    column(path, "next_corner")[:] = np.append(np.repeat(ends[1:], counts), ends[-1])
    slacks = np.repeat([atlas.slack_m(*leg) for leg in zip(corners, corners[1:], strict=False)], counts)
    column(path, "slack_m")[:] = np.minimum(np.append(slacks, np.inf), np.append(np.inf, slacks))
    _limit_speeds(limits, path)
    _find_narrows(limits, atlas.site, path)
    return path


@kernel
def _limit_speeds(limits: Limits, path: Table[Node]) -> None:
    """Backwards from the goal. A node's own turn is left to the flight, which may come at it from anywhere."""
    passing = 0.0
    for index in range(len(path) - 2, -1, -1):
        node, onward = path[index], vec(path[index + 1].point) - vec(path[index].point)
        node.speed = passing = math.sqrt(passing * passing + 2.0 * limits.braking * norm(onward))
        if index > 0:
            before = unit(vec(node.point) - vec(path[index - 1].point))
            passing = min(passing, corner_speed(limits.thrust, node.slack_m, before, unit(onward)))


@kernel
def _has_passing_lane(limits: Limits, site: SiteField, start: Vec, end: Vec) -> bool:
    heading = unit(end - start)
    right = square_to(heading)
    for turn in range(8):
        angle = turn * math.pi / 4.0
        aside = (right * math.cos(angle) + cross(right, heading) * math.sin(angle)) * (
            _LANE_SEPARATIONS * limits.separation_m
        )
        if (
            bounds_slack(site, start + aside) > 0.0
            and min(slack(site, start + aside, end + aside, 0.0), slack(site, start, start + aside, 0.0)) >= 0.0
        ):
            return True
    return False


@kernel
def _find_narrows(limits: Limits, site: SiteField, path: Table[Node]) -> None:
    path[len(path) - 1].to_narrows_m = math.inf
    for index in range(len(path) - 2, -1, -1):
        start, end = vec(path[index].point), vec(path[index + 1].point)
        wide = _has_passing_lane(limits, site, start, end)
        path[index].to_narrows_m = path[index + 1].to_narrows_m + norm(end - start) if wide else 0.0


@kernel
def can_see(site: SiteField, point: Vec, node: Node, room_m: float) -> bool:
    """Whether a straight line to the node keeps most of the slack that the path, or `room_m`, has."""
    needed_m = min(node.slack_m, room_m)
    needed_m = min(_SHORTCUT_SHARE * needed_m, needed_m - 1e-6)
    return has_slack(site, point, vec(node.point), needed_m)


@kernel
def _track_nearest(course: Course, path: Table[Node], point: Vec) -> None:
    for step in (1, -1):
        while 0 <= course.nearest + step <= course.target:
            if norm(vec(path[course.nearest + step].point) - point) >= norm(vec(path[course.nearest].point) - point):
                break
            course.nearest += step


@kernel
def _aim(site: SiteField, course: Course, path: Table[Node], point: Vec, room_m: float, margin_m: float) -> bool:
    """Move the target to the farthest node in sight. Return whether any is."""
    for _ in range(_LOOKS_A_CYCLE):
        if can_see(site, point, path[course.target], min(room_m, margin_m)):
            break
        if course.target <= max(course.nearest - _LOOKS_A_CYCLE, 0):
            return False
        course.target = (
            course.target - 1 if course.target <= course.nearest + 4 else (course.target + course.nearest) // 2
        )
    else:
        return True
    farthest = min(course.nearest + course.lookahead, len(path) - 1)
    for candidate in (farthest, path[course.target].next_corner, course.target + 1):
        if course.target < candidate <= farthest and can_see(site, point, path[candidate], room_m):
            course.target = candidate
            break
    if (
        course.target < len(path) - 1
        and norm(vec(path[course.target].point) - point) < 0.5 * path[course.target].slack_m
    ):
        course.target += 1
    return True


@kernel
def is_blocked(limits: Limits, site: SiteField, body: Body, course: Course, path: Table[Node]) -> bool:
    """Whether something seen since the path was planned lies on the next stretch of it."""
    needed_m = 0.5 * map_margin_m(limits, body.sigma_m)
    for index in range(course.target, min(course.target + _WATCHED_NODES, len(path) - 1)):
        least_m = min(needed_m, 0.5 * path[index].slack_m)
        if not has_slack(site, vec(path[index].point), vec(path[index + 1].point), least_m):
            return True
    return False


@kernel
def follow(limits: Limits, site: SiteField, body: Body, course: Course, path: Table[Node]) -> int:
    position, lead, margin_m = vec(body.position), vec(body.lead), map_margin_m(limits, body.sigma_m)
    shape, room_m, _ = nearest_shape(site, position, position, limits.separation_m)
    events = 0
    if bounds_slack(site, position) < 0.0 or (room_m < 0.0 and site.shapes[shape].is_fence):
        events |= TRESPASSING
    elif room_m > 0.5 * margin_m:
        put(course.last_inside, position)

    _track_nearest(course, path, position)
    if not _aim(site, course, path, lead, slack(site, lead, lead, limits.separation_m), margin_m):
        events |= OFF_PATH
    course.remaining_m = norm(vec(path[course.target].point) - position) + path[course.target].remaining_m
    if norm(vec(path[len(path) - 1].point) - position) < limits.arrival_m:
        events |= AT_END
    course.stalled_s += limits.cycle_s
    if events & AT_END or course.remaining_m < course.best_remaining_m - _PROGRESS_SEPARATIONS * limits.separation_m:
        course.best_remaining_m, course.stalled_s = course.remaining_m, 0.0
    elif course.remaining_m > course.best_remaining_m + limits.separation_m:  # pushed back: ground won again counts
        course.best_remaining_m = course.remaining_m - limits.separation_m
    if course.stalled_s > _STUCK_HORIZONS * PLAN_STEPS * limits.plan_step_s:
        events |= STALLED
    return events
