"""Boids (the paper's equations 1 to 3) and the consensus protocol (4 and 5): sums of forces."""

from typing import NamedTuple

from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, cross, norm, unit, vec
from volery.policy.bundle import Bundle
from volery.stages.game import direct_velocity
from volery.stages.state import Memory, Node, Own
from volery_trainer.baselines.pilot import PEER, SURFACE, Baseline, Surroundings, fly_at


class Gains(NamedTuple):
    speed: float  # as a share of the top speed
    repulsion: float  # in top speeds, at the distance that must be kept
    reach: float  # separations past that distance, at which repulsion begins
    foresight: float  # repulsion is from where things will be, within this share of the time that stopping takes
    swirl: float  # the part of it that is turned to the right, which breaks up head-on meetings
    obstacle: float  # the repulsion of the map, over that of drones
    alignment: float
    cohesion: float  # Boids: towards the neighbours. Consensus: towards the offsets wanted from them


@kernel
def repulsion(own: Own, near: Surroundings, gains: Gains, kinds: int) -> Vec:
    """An inverse square, as in equation 1. `kinds` has a bit for each kind of thing that repels."""
    limits, velocity, total = own.limits, vec(own.body.lead_velocity), Vec(0.0, 0.0, 0.0)
    for index in range(near.count):
        thing = near.things[index]
        offset, closing = vec(thing.direction) * thing.distance_m, vec(thing.velocity) - velocity
        most_s = gains.foresight * (norm(closing) / limits.thrust + limits.lag_s)
        if thing.kind == SURFACE:
            gap_m = thing.distance_m + min(closing @ vec(thing.direction), 0.0) * most_s
            away, reach_m = -vec(thing.direction) * gains.obstacle, 0.3 * gains.reach * limits.clearance_m
        else:
            miss = offset + closing * clamp(-(offset @ closing) / max(closing @ closing, TINY), 0.0, most_s)
            gap_m, away, reach_m = norm(miss) - thing.needed_m, -unit(miss + offset * 0.1), gains.reach * thing.needed_m
            away += cross(vec(thing.direction), Vec(0.0, 0.0, 1.0)) * (gains.swirl * (closing @ offset < 0.0))
        if kinds >> thing.kind & 1 and gap_m < reach_m:
            total += away * ((2.0 / (1.0 + max(gap_m / reach_m, -0.5))) ** 2 - 1.0)
    return total * (gains.repulsion * limits.top_speed / 3.0)


@kernel
def _steer(memory: Memory, tables: Table[Surroundings], path: Table[Node], gains: Gains, slots: Array) -> None:
    """With no slots, it is Boids."""
    own, near = memory[0], tables[0]
    limits, velocity, own.course.speed_share = own.limits, vec(own.body.lead_velocity), gains.speed
    matching, drawing, count = Vec(0.0, 0.0, 0.0), Vec(0.0, 0.0, 0.0), 0
    for index in range(near.count):
        thing = near.things[index]
        if thing.kind == PEER:
            matching, count = matching + vec(thing.velocity) - velocity, count + 1
            if len(slots):
                wanted = vec(slots[thing.place]) - vec(slots[own.contact.me])
                drawing += (vec(thing.direction) * thing.distance_m - wanted) * (1.0 / limits.separation_m)
            else:
                drawing += vec(thing.direction)
    flocking = (matching * gains.alignment + drawing * (gains.cohesion * limits.top_speed)) * (1.0 / max(count, 1))
    flocking = flocking * clamp(own.course.remaining_m / (2.0 * limits.separation_m) - 1.0, 0.0, 1.0)
    fly_at(own, direct_velocity(limits, own.body, own.course, path) + flocking + repulsion(own, near, gains, -1))


class Boids(Baseline):
    def __init__(self, mission: Mission, drone_id: int, bundle: Bundle | None, gains: Gains) -> None:
        self._gains = gains
        super().__init__(mission, drone_id, bundle)

    def _slots(self) -> Array:
        return self.drone.fleet.offsets[:0]

    def steer(self) -> None:
        _steer(self.drone.memory, self.surroundings, self.drone.path, self._gains, self._slots())


class Consensus(Boids):
    """Without a formation there are no offsets to agree on, and only the velocities converge."""

    def __init__(self, mission: Mission, drone_id: int, bundle: Bundle | None, gains: Gains) -> None:
        super().__init__(mission, drone_id, bundle, gains if mission.formation else gains._replace(cohesion=0.0))

    def _slots(self) -> Array:
        return self.drone.fleet.offsets
