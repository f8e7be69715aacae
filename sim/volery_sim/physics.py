"""Point-mass vehicles under an autopilot's velocity loop. They share no model code with the runtime."""

import math

import numpy as np

from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, one
from volery.numeric.vectors import at_most, put, vec

SUBSTEPS = 5


class Airframe(Record):
    step_s: float
    gain: float
    lag_s: float
    max_accel: float
    max_jerk: float


class Vehicles:
    """The true state of every drone, in the mission's order."""

    def __init__(self, mission: Mission) -> None:
        vehicle, count = mission.vehicle, len(mission.drones)
        self._airframe = one(
            Airframe,
            step_s=1 / (mission.control.rate_hz * SUBSTEPS),
            gain=mission.sim.velocity_gain,
            lag_s=max(vehicle.response_time, 1e-9),
            max_accel=vehicle.max_accel,
            max_jerk=vehicle.max_jerk or math.inf,
        )
        self.state = np.zeros((3, count, 3))
        self.position, self.velocity, self.acceleration = self.state
        self.position[:] = [drone.start for drone in mission.drones]
        self.setpoints = np.zeros((count, 2, 3))  # velocity and acceleration
        self.yaws = np.zeros(count)
        self._tracks = np.zeros((2, SUBSTEPS + 1, count, 3))
        self.track, self.velocities = self._tracks  # positions and velocities through the last cycle

    def advance(self) -> None:
        """Fly the setpoints for one cycle."""
        _advance(self._airframe, self.state, self.setpoints, self._tracks)


@kernel
def _advance(airframe: Airframe, state: Array, setpoints: Array, tracks: Array) -> None:
    step_s = airframe.step_s
    closed = -math.expm1(-step_s / airframe.lag_s)
    mean_share = 1.0 / closed - airframe.lag_s / step_s  # of a step's change in acceleration, over the step
    for drone in range(state.shape[1]):
        position, velocity, acceleration = vec(state[0, drone]), vec(state[1, drone]), vec(state[2, drone])
        put(tracks[0, 0, drone], position)
        put(tracks[1, 0, drone], velocity)
        for step in range(SUBSTEPS):
            wanted = vec(setpoints[drone, 1]) + (vec(setpoints[drone, 0]) - velocity) * airframe.gain
            change = at_most((at_most(wanted, airframe.max_accel) - acceleration) * closed, airframe.max_jerk * step_s)
            gained = (acceleration + change * mean_share) * step_s
            position, velocity = position + (velocity + gained * 0.5) * step_s, velocity + gained
            acceleration += change
            put(tracks[0, step + 1, drone], position)
            put(tracks[1, step + 1, drone], velocity)
        put(state[0, drone], position)
        put(state[1, drone], velocity)
        put(state[2, drone], acceleration)
