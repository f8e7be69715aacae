"""Flies a trajectory that a central planner made before the flight. It also sidesteps the intruders that it sees."""

from typing import NamedTuple

import numpy as np

from volery.errors import InputError
from volery.mission.itinerary import itineraries
from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table
from volery.numeric.vectors import at_most, vec
from volery.policy.bundle import Bundle
from volery.stages.state import Memory
from volery_trainer.baselines.forces import Gains, repulsion
from volery_trainer.baselines.pilot import INTRUDER, Baseline, Surroundings, fly_at

_SIDESTEP = Gains(1.0, repulsion=1.0, reach=1.0, foresight=1.0, swirl=0.2, obstacle=1.0, alignment=0.0, cohesion=0.0)
_CATCH_UP_RATE = 0.8  # 1/s


class Timetable(NamedTuple):
    step_s: float
    positions: Array  # [drone in the mission's order, step, axis]
    velocities: Array  # between steps, the acceleration is constant


def ends_of(mission: Mission) -> tuple[Array, Array]:
    routes = itineraries(mission)
    if any(len(route) > 2 for route in routes):
        raise InputError("The ant colony and MILP plan from start to goal only. Take the waypoints out of the mission.")
    return np.array([route[0] for route in routes]), np.array([route[1] for route in routes])


@kernel
def _steer(memory: Memory, tables: Table[Surroundings], step_s: float, positions: Array, velocities: Array) -> None:
    own = memory[0]
    limits, time_s = own.limits, max(own.body.time_s, 0.0)
    step = min(int(time_s / step_s), len(positions) - 2)
    since_s = min(time_s - step * step_s, step_s)
    acceleration = (vec(velocities[step + 1]) - vec(velocities[step])) * ((since_s < step_s) / step_s)
    velocity = vec(velocities[step]) + (vec(velocities[step + 1]) - vec(velocities[step])) * (since_s / step_s)
    behind = vec(positions[step]) + (vec(velocities[step]) + velocity) * (0.5 * since_s) - vec(own.body.lead)
    catch_up = at_most(behind * _CATCH_UP_RATE, (limits.thrust * (behind @ behind) ** 0.5) ** 0.5)
    dodge = repulsion(own, tables[0], _SIDESTEP, 1 << INTRUDER)
    if dodge @ dodge > 0.0 or behind @ behind > (0.3 * limits.separation_m) ** 2:  # off the plan, nothing is promised
        dodge = repulsion(own, tables[0], _SIDESTEP, -1)
    fly_at(own, velocity + acceleration * limits.settle_s + catch_up + dodge)


class Planned(Baseline):
    def __init__(self, mission: Mission, drone_id: int, bundle: Bundle | None, timetable: Timetable) -> None:
        index = [drone.id for drone in mission.drones].index(drone_id)
        self._plan = timetable.step_s, timetable.positions[index], timetable.velocities[index]
        super().__init__(mission, drone_id, bundle)

    def steer(self) -> None:
        _steer(self.drone.memory, self.surroundings, *self._plan)
