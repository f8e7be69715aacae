"""Turns a control into what the autopilot is sent."""

import math

from volery.limits import Limits, within_speed_limit
from volery.numeric.jit import kernel
from volery.numeric.motion import lagged
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import put, vec
from volery.stages.state import Body


@kernel
def set_point(limits: Limits, body: Body, control: Vec) -> None:
    """The velocity and acceleration that make the vehicle fly this control through the planned lag."""
    velocity, acceleration = vec(body.velocity), vec(body.acceleration)
    share = math.expm1(-limits.cycle_s / limits.lag_s) / math.expm1(-limits.cycle_s / limits.vehicle_lag_s)
    feed_forward = acceleration + (control - acceleration) * share
    _, midway, _ = lagged(
        vec(body.position), velocity, acceleration, feed_forward, limits.vehicle_lag_s, 0.5 * limits.cycle_s
    )
    put(body.setpoint[0], within_speed_limit(limits, midway + vec(body.shortfall), 1.0))
    put(body.setpoint[1], feed_forward)


@kernel
def face(limits: Limits, body: Body, wanted: Vec) -> None:
    """Turn the sensors the way that the drone is going or, at rest, wants to go."""
    going = vec(body.velocity) + wanted * 0.25
    if math.hypot(going.x, going.y) > 0.05 * limits.top_speed:
        body.yaw[0] = math.atan2(going.y, going.x)
