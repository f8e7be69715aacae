"""How a drone follows its path, and how long that takes. The command and the game's forecasts share it."""

import math

from volery.limits import Limits, speed_limit
from volery.numeric.jit import kernel
from volery.numeric.records import Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, norm, unit, vec
from volery.stages.state import Node

_TURNING_SHARE = 0.4
_APPROACH_SHARE = 0.97  # of the thrust, planned for slowing down


@kernel
def corner_speed(thrust: float, slack_m: float, before: Vec, after: Vec) -> float:
    """The speed at which a turn between two unit directions can be rounded within the slack."""
    cosine = math.sqrt(max(0.5 * (1.0 + before @ after), 0.0))  # of half the turn
    return math.sqrt(thrust * max(slack_m, 0.0) * cosine / max(1.0 - cosine, TINY))


@kernel
def path_velocity(
    limits: Limits, path: Table[Node], target: int, point: Vec, velocity: Vec, speed_share: float, lag_s: float
) -> Vec:
    """The velocity that heads for a node, slow enough to make what lies past it after a lag of `lag_s`."""
    node = path[target]
    offset = vec(node.point) - point
    heading, passing = unit(offset), 0.0
    if target < len(path) - 1:
        onward = unit(vec(path[node.next_corner].point) - vec(node.point))
        rounding = corner_speed(limits.thrust, node.slack_m, heading, onward)
        passing = min(node.speed, max(rounding, 2.0 * limits.creep_speed))
    # Thrust that goes into turning does not slow the drone.
    along = heading @ velocity
    room_m = norm(offset) - _TURNING_SHARE * max(along, 0.0) * norm(velocity - heading * along) / limits.thrust
    room_m = max(room_m, 0.5 * norm(offset))
    slowing = _APPROACH_SHARE * limits.thrust
    speed = math.sqrt((slowing * lag_s + passing) ** 2 + 2.0 * slowing * room_m) - slowing * lag_s
    return heading * min(speed, speed_share * speed_limit(limits, heading))


@kernel
def time_to_go_s(limits: Limits, node: Node, point: Vec, velocity: Vec, speed_share: float) -> float:
    """The least time to stop at the end of the path by way of a node, and a charge for sideways speed."""
    offset = vec(node.point) - point
    heading, distance_m, thrust = unit(offset), norm(offset) + node.remaining_m, limits.thrust
    top, along = speed_share * speed_limit(limits, heading), heading @ velocity
    overshoot_m = 0.5 * along * along / thrust - distance_m
    if along > 0.0 and overshoot_m > 0.0:
        straight_s = along / thrust + 2.0 * math.sqrt(overshoot_m / thrust)
    else:
        peak = max(min(top, math.sqrt(thrust * distance_m + 0.5 * along * along)), TINY)
        change_m = 0.5 * abs(peak - along) * (peak + along) / thrust  # flown while reaching the peak
        cruise_m = max(distance_m - change_m - 0.5 * peak * peak / thrust, 0.0)
        straight_s = (abs(peak - along) + peak) / thrust + cruise_m / peak
    return straight_s + 0.5 * max(velocity @ velocity - along * along, 0.0) / (thrust * limits.top_speed)
