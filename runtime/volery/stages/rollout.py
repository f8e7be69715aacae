"""Flies a manoeuvre forward in coarse steps, and says what it would cost."""

from typing import NamedTuple

from volery.limits import PLAN_STEPS, Limits, map_margin_m, stopping_offset
from volery.map.field import SiteField, bounds_slack, slack
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, clamp, put, vec
from volery.stages.course import can_see
from volery.stages.evasion import Threats, exposure
from volery.stages.rivals import Rivals, nearness, segment_of
from volery.stages.state import Body, Course, Node
from volery.stages.steering import path_velocity, time_to_go_s
from volery.stages.utility import Utility

_NEARLY_THERE_STEPS = 2.0
_OUT_OF_SIGHT_STEPS = 3.0  # charged for ending a manoeuvre where the path cannot be seen
_LINGERING = 0.02  # of the time to go, charged at each step: it brings a parked drone back


class Situation(NamedTuple):
    limits: Limits
    utility: Utility
    body: Body
    course: Course
    path: Table[Node]
    site: SiteField
    rivals: Rivals
    threats: Threats


@kernel
def _intrusion(now: Situation, before: Vec, lead: Vec, velocity: Vec, allowed_m: float) -> float:
    """How far a step and its stopping segment go into the map's margin, in separations."""
    stop = lead + stopping_offset(now.limits, velocity)
    room_m = min(slack(now.site, before, stop, allowed_m), bounds_slack(now.site, stop))
    return (allowed_m - room_m) / now.limits.separation_m if room_m < allowed_m else 0.0


@kernel
def _rejoin(now: Situation, point: Vec, allowed_m: float) -> int:
    """The node to head for from the end of a manoeuvre, or -1 if none is in sight."""
    course, path = now.course, now.path
    farthest, tried = min(course.nearest + course.lookahead, len(path) - 1), -1
    for node in (farthest, min(path[course.target].next_corner, farthest), course.target, course.nearest):
        if node != tried and can_see(now.site, point, path[node], allowed_m):
            return node
        tried = node
    return -1


@kernel
def _passed(path: Table[Node], target: int, before: Vec, after: Vec) -> bool:
    node = vec(path[target].point)
    return target < len(path) - 1 and (node - after) @ (after - before) < 0.5 * ((after - before) @ (after - before))


@kernel
def roll_out(now: Situation, wanted: Vec, duration_s: float, worst_s: float, plan: Array) -> tuple[float, float]:
    """The cost of a manoeuvre and the part of it due to rivals. It gives up once the cost passes `worst_s`."""
    limits, utility, path, share = now.limits, now.utility, now.path, now.course.speed_share
    step_s, target = limits.plan_step_s, now.course.target
    lead, velocity = vec(now.body.lead), vec(now.body.lead_velocity)
    allowed_m = 1.3 * map_margin_m(limits, now.body.sigma_m)
    near_s = _NEARLY_THERE_STEPS * step_s
    to_go_s = time_to_go_s(limits, path[target], lead, velocity, share)
    arrival_s = conflict_s = other_s = 0.0
    weight = utility.nearness * step_s
    for step in range(PLAN_STEPS):
        manoeuvring = clamp(duration_s / step_s - step, 0.0, 1.0)
        following = (
            wanted
            if manoeuvring == 1.0
            else path_velocity(limits, path, target, lead + velocity * (0.5 * step_s), velocity, share, 0.5 * step_s)
        )
        change = at_most(following + (wanted - following) * manoeuvring - velocity, limits.thrust * step_s)
        before, lead, velocity = lead, lead + (velocity + change * 0.5) * step_s, velocity + change
        put(plan[step], velocity)
        if manoeuvring > 0.0:
            other_s += utility.obstacle * step_s * _intrusion(now, before, lead, velocity, allowed_m)
            if duration_s <= (step + 1) * step_s or step == PLAN_STEPS - 1:
                rejoined = _rejoin(now, lead, allowed_m)
                target, other_s = (
                    (rejoined, other_s) if rejoined >= 0 else (target, other_s + _OUT_OF_SIGHT_STEPS * step_s)
                )
        elif _passed(path, target, before, lead):
            target = path[target].next_corner

        start, span, swell_m = segment_of(limits, now.rivals.age_s, now.rivals.stretch_s, lead, velocity)
        conflict_s += weight * nearness(now.rivals, step, start, span, swell_m)
        if now.threats.count:
            trailing = (velocity - change) * limits.lag_s, velocity * limits.lag_s
            exposed = exposure(now.threats, step, before - trailing[0], lead - trailing[1])
            conflict_s += utility.intruder * step_s * exposed * (1.0 - 0.5 * step / PLAN_STEPS)
        weight *= utility.discount
        earlier_s, to_go_s = to_go_s, time_to_go_s(limits, path[target], lead, velocity, share)
        other_s += _LINGERING * min(to_go_s, near_s)
        if to_go_s > near_s:
            arrival_s = (step + 1) * step_s + to_go_s - near_s
        elif earlier_s > near_s:
            arrival_s = (step + (earlier_s - near_s) / (earlier_s - to_go_s)) * step_s
        if conflict_s + other_s + 0.8 * arrival_s > worst_s:
            break
    return arrival_s + conflict_s + other_s, conflict_s
