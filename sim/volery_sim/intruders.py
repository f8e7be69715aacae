"""Things that fly through the swarm, and neither broadcast nor yield."""

import math

import numpy as np

from volery.mission.conditions import Intruder
from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, norm, put, unit, vec
from volery.perception.tracks import CRUISE, HOVER, MANOEUVRES, PURSUE, TURN

_THRUST = 3.0
_PURSUIT_S = 15.0
_TURN_RATE = 0.15


@kernel
def steer(state: Array, manoeuvre: int, speed: float, turn_rate: float, quarry: Vec, step_s: float) -> None:
    """Advance an intruder's position and velocity."""
    position, velocity = vec(state[0]), vec(state[1])
    wanted = (unit(velocity) if norm(velocity) > 0.0 else Vec(1.0, 0.0, 0.0)) * speed
    if manoeuvre == HOVER:
        wanted = Vec(0.0, 0.0, 0.0)
    elif manoeuvre == PURSUE:
        wanted = unit(quarry - position) * speed
    after = velocity + at_most(wanted - velocity, _THRUST * step_s)
    if manoeuvre == TURN:
        cosine, sine = math.cos(turn_rate * step_s), math.sin(turn_rate * step_s)
        after = Vec(after.x * cosine - after.y * sine, after.x * sine + after.y * cosine, after.z)
    put(state[0], position + (velocity + after) * (0.5 * step_s))
    put(state[1], after)


class Intruders:
    def __init__(self, mission: Mission, rng: np.random.Generator) -> None:
        self._kinds, self._rng, self._step_s = mission.sim.intruders, rng, 1 / mission.control.rate_hz
        self.states = np.full((len(self._kinds), 2, 3), np.nan)  # NaN until it appears
        self.radii = np.array([kind.radius for kind in self._kinds])
        self._quarries = rng.integers(len(mission.drones), size=len(self._kinds))

    def _aimed(self, kind: Intruder, position: Array, velocity: Array, meeting_s: float) -> Array:
        """A state that meets a drone after `meeting_s`, if that drone flies straight on."""
        off_head_on = (
            self._rng.uniform(-0.2, 0.2) + (kind.manoeuvre != "cruise") * self._rng.choice([-1, 1]) * np.pi / 2
        )
        heading = math.atan2(velocity[1], velocity[0]) + np.pi + off_head_on
        state = np.array([position + velocity * meeting_s, [-math.cos(heading), -math.sin(heading), 0.0]])
        state[1] *= kind.speed * (kind.manoeuvre != "hover")
        for _ in range(round(meeting_s / self._step_s) * (kind.manoeuvre != "hover")):  # flown backwards
            steer(
                state, TURN if kind.manoeuvre == "turn" else CRUISE, kind.speed, -_TURN_RATE, Vec(0, 0, 0), self._step_s
            )
        return state * [[1], [-1]]

    def _appear(self, index: int, positions: Array, velocities: Array) -> None:
        kind, quarry = self._kinds[index], self._quarries[index]
        for meeting_s in np.arange(2, 120, 0.5):
            self.states[index] = self._aimed(kind, positions[quarry], velocities[quarry], meeting_s)
            distances = np.linalg.norm(positions - self.states[index, 0], axis=1)
            if distances.min() >= kind.distance:
                return
        self.states[index, 0, 0] = positions[:, 0].max() + kind.distance  # a hovering drone has no place to be met

    def advance(self, time_s: float, positions: Array, velocities: Array) -> None:
        for index, kind in enumerate(self._kinds):
            if time_s >= kind.appears and np.isnan(self.states[index, 0, 0]):
                self._appear(index, positions, velocities)
            elif time_s >= kind.appears:
                tired = kind.manoeuvre == "pursue" and time_s > kind.appears + _PURSUIT_S
                manoeuvre = CRUISE if tired else MANOEUVRES.index(kind.manoeuvre)
                steer(
                    self.states[index],
                    manoeuvre,
                    kind.speed,
                    _TURN_RATE,
                    Vec(*positions[self._quarries[index]]),
                    self._step_s,
                )
