"""What a stand-in's commands act on: a point mass with drag, or RotorPy's rigid body."""

import math
from typing import Literal

import numpy as np

from volery.numeric.records import Array
from volery.samples import GRAVITY

Physics = Literal["simple", "rotorpy"]

_DRAG = 0.01  # per metre, as on RotorPy's quadrotor of 1 kg
_ROTORPY_STEPS = 2  # to each of the rig's, for its attitude loop


class Airframe:
    """It stands on the ground at its first height, until it is asked to accelerate upwards."""

    def __init__(self, position: Array, lag_s: float) -> None:
        self.position, self.velocity, self.acceleration = np.array(position, float), np.zeros(3), np.zeros(3)
        self.ground_m, self.grounded, self.touchdown_speed = float(position[2]), True, 0.0
        self._lag_s, self._thrust = max(lag_s, 1e-3), np.zeros(3)

    def _fly(self, command: Array, wind: Array, step_s: float) -> None:
        self._thrust += (command - self._thrust) * -math.expm1(-step_s / self._lag_s)
        air = wind - self.velocity
        gained = (self._thrust + _DRAG * np.linalg.norm(air) * air) * step_s
        self.position, self.velocity = self.position + (self.velocity + gained / 2) * step_s, self.velocity + gained

    def advance(self, command: Array | None, wind: Array, step_s: float) -> None:
        """`command` is an acceleration, or None with the motors off."""
        before = self.velocity
        if not self.grounded or (command is not None and command[2] > 0):
            self._fly(np.array([0, 0, -GRAVITY]) if command is None else command, wind, step_s)
            self.grounded = False
        if not self.grounded and self.position[2] <= self.ground_m and self.velocity[2] <= 0:
            self.touchdown_speed = max(self.touchdown_speed, float(np.linalg.norm(self.velocity)))
            self.position[2], self.velocity, self.grounded = self.ground_m, np.zeros(3), True
            self._settle()
        self.acceleration = (self.velocity - before) / step_s

    def _settle(self) -> None:
        self._thrust[:] = 0.0


class RigidBody(Airframe):
    """RotorPy's model of PX4's simulated quadrotor. It has its own lag, and always faces east."""

    def __init__(self, position: Array, lag_s: float) -> None:
        from rotorpy.vehicles.multirotor import Multirotor
        from rotorpy.vehicles.px4_sihsim_quadx_params import quad_params

        super().__init__(position, lag_s)
        # With the library's own attitude gains, this airframe does not hold its height.
        self._model = Multirotor(quad_params | {"kp_att": 100, "kd_att": 16}, control_abstraction="cmd_acc")
        self._hover = math.sqrt(quad_params["mass"] * GRAVITY / (4 * quad_params["k_eta"]))
        self._settle()

    def _settle(self) -> None:
        self._state = {"q": np.array([0.0, 0, 0, 1]), "w": np.zeros(3), "rotor_speeds": np.full(4, self._hover)}

    def _fly(self, command: Array, wind: Array, step_s: float) -> None:
        state = self._state | {"x": self.position, "v": self.velocity, "wind": wind}
        thrust = {"cmd_acc": command + np.array([0, 0, GRAVITY + 1e-3])}
        for _ in range(_ROTORPY_STEPS):
            state = self._model.step(state, thrust, step_s / _ROTORPY_STEPS)
        self._state, self.position, self.velocity = state, state["x"].copy(), state["v"].copy()


def make_airframe(physics: Physics, position: Array, lag_s: float) -> Airframe:
    return (RigidBody if physics == "rotorpy" else Airframe)(position, lag_s)
