"""Optimal reciprocal collision avoidance in three dimensions (van den Berg, Guy, Lin and Manocha).

Its linear program is the barrier's own solver. In its favour, it works on the drones' lead points, which
takes the lag out, and keeps to speeds from which it can brake short of the map.
"""

import math
from typing import NamedTuple

from volery.limits import stopping_speed
from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.qp import INFEASIBLE, Row, nearest_feasible
from volery.numeric.records import Table, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, cross, norm, put, square_to, unit, vec
from volery.policy.bundle import Bundle
from volery.stages.game import direct_velocity
from volery.stages.state import Memory, Node
from volery_trainer.baselines.pilot import MAX_THINGS, PEER, SURFACE, Baseline, Surroundings, fly_at

_RELAXATIONS = 12


class Settings(NamedTuple):
    speed: float  # as a share of the top speed
    radius: float  # over the distance that must be kept
    horizon: float  # over the time that stopping from top speed takes
    margin: float  # from the map, in clearances
    share: float  # of the avoidance, that each of two drones takes on. The paper's is a half
    swirl: float  # a turn to the right, which breaks the symmetry of a ring
    layer: float  # and one up or down, by the drone's place in the fleet


@kernel
def escape(offset: Vec, closing: Vec, radius_m: float, horizon_s: float, step_s: float) -> tuple[Vec, float]:
    """The outward normal of the velocity obstacle nearest to `closing`, and how far `closing` is inside it."""
    apart_m = norm(offset)
    if apart_m <= radius_m:
        beyond = closing - offset * (1.0 / step_s)
        return unit(beyond), radius_m / step_s - norm(beyond)
    beyond = closing - offset * (1.0 / horizon_s)
    if -(beyond @ offset) > radius_m * norm(beyond):  # nearest to the cone's cap
        return unit(beyond), radius_m / horizon_s - norm(beyond)
    axis, sine = offset * (1.0 / apart_m), radius_m / apart_m
    aside = closing - axis * (closing @ axis)
    aside = unit(aside) if norm(aside) > math.sqrt(TINY) else square_to(axis)
    normal = aside * math.sqrt(1.0 - sine * sine) - axis * sine
    return normal, -(normal @ closing)


@kernel
def _steer(
    memory: Memory, tables: Table[Surroundings], path: Table[Node], settings: Settings, rows: Table[Row]
) -> None:
    own, near, up = memory[0], tables[0], Vec(0.0, 0.0, 1.0)
    limits, velocity, own.course.speed_share = own.limits, vec(own.body.lead_velocity), settings.speed
    horizon_s, crowded = settings.horizon * limits.top_speed / limits.thrust, False
    wanted = direct_velocity(limits, own.body, own.course, path)
    for index in range(near.count):
        thing, row = near.things[index], rows[index]
        if thing.kind == SURFACE:
            room_m = thing.distance_m - settings.margin * limits.clearance_m
            put(row.normal, vec(thing.direction))
            row.limit = stopping_speed(0.8 * limits.braking, limits.lag_s + limits.settle_s, room_m) + min(room_m, 0.0)
            continue
        offset = vec(thing.direction) * thing.distance_m + (vec(thing.velocity) - vec(own.body.velocity)) * limits.lag_s
        radius_m = settings.radius * thing.needed_m
        normal, depth = escape(offset, velocity - vec(thing.velocity), radius_m, horizon_s, 4.0 * limits.settle_s)
        put(row.normal, -normal)
        row.limit = -(normal @ velocity) - depth * (
            settings.share if thing.kind == PEER and depth > 0.0 else 0.5 + 0.5 * (thing.kind != PEER)
        )
        crowded |= vec(row.normal) @ wanted > row.limit
    if crowded:
        layer = 2.0 * ((own.contact.me * 0.618) % 1.0) - 1.0
        wanted += cross(wanted, up) * settings.swirl + up * (norm(wanted) * settings.layer * layer)
    for attempt in range(_RELAXATIONS):  # with no safe velocity, break the moving things' rows as little as will do
        binding, safe = nearest_feasible(rows, near.count, limits.top_speed, wanted)
        if binding != INFEASIBLE:
            return fly_at(own, safe)
        for index in range(near.count):
            rows[index].limit += 0.004 * 1.6**attempt * limits.top_speed * (near.things[index].kind != SURFACE)
    return fly_at(own, Vec(0.0, 0.0, 0.0))


class Orca(Baseline):
    def __init__(self, mission: Mission, drone_id: int, bundle: Bundle | None, settings: Settings) -> None:
        self._settings, self._rows = settings, many(Row, MAX_THINGS)
        super().__init__(mission, drone_id, bundle)

    def steer(self) -> None:
        _steer(self.drone.memory, self.surroundings, self.drone.path, self._settings, self._rows)
