"""A second policy, which is shown a flight and says what it would have done at each moment of it."""

from volery.command import Command
from volery.mission.schema import Mission
from volery.numeric.records import column
from volery.pilot import Pilot
from volery.policy.bundle import Bundle
from volery.record.entries import Inputs
from volery.samples import Vector


def give_orders(pilot: Pilot, inputs: Inputs) -> None:
    for goal in inputs.goals:
        pilot.set_goal(goal)
    if inputs.landing:
        pilot.land()
    pilot.hold(inputs.held)


class Shadow:
    def __init__(self, mission: Mission, drone_id: int, bundle: Bundle | None) -> None:
        """With no bundle, it is the classical layers."""
        policy = mission.policy.model_copy(update={"mode": "learned" if bundle else "classical"})
        self.pilot = Pilot(mission.model_copy(update={"policy": policy}), drone_id, bundle)
        self._setpoint = column(self.pilot.drone.body, "setpoint")

    def step(self, inputs: Inputs, velocity: Vector, acceleration: Vector) -> Command:
        """It is then told what was really flown, since its next estimate depends on that."""
        give_orders(self.pilot, inputs)
        command = self.pilot.step(inputs.now_s, inputs.samples, inputs.packets)
        self._setpoint[:] = velocity, acceleration
        return command
