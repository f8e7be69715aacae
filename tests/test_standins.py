"""The stand-ins refuse what the firmware refuses, so that the runtime's tests mean something."""

import math

import numpy as np
import pytest

from bench import Bench, swap
from volery.autopilot.codec import Codec, mavlink
from volery.onboard.plan import as_flown
from volery_sim.hil import arducopter, px4
from volery_sim.hil.airfield import RATE_HZ, Airfield

ALONE = swap(((0, 0, 5), (10, 0, 5)))
ARM, SET_MODE, TAKE_OFF = 400, 176, 22
ACCEPTED = mavlink.MAV_RESULT_ACCEPTED


class Client:
    def __init__(self, autopilot):
        self.airfield, self.codec = Airfield(as_flown(ALONE), {1: (autopilot, 1)}), Codec(1, 191)
        self.standin = self.airfield.standins[1]
        self.standin.parameters, self.airframe = dict(self.standin.DEFAULTS), self.standin.airframe

    def command(self, number, *parameters):
        self.codec.send.command_long_send(1, 1, number, 0, *parameters, *[0] * (7 - len(parameters)))
        self.standin.receive(self.codec.take(), self.airfield.time_s)
        return [each.result for each in self.codec.decode(self.standin.outgoing()) if each.get_type() == "COMMAND_ACK"][
            -1
        ]

    def run(self, seconds, velocity=None, mask=3527, frame=1):
        for _ in range(round(seconds * RATE_HZ)):
            if velocity:
                self.codec.send.set_position_target_local_ned_send(
                    0, 1, 1, frame, mask, 0, 0, 0, *velocity, 0, 0, 0, 0, 0
                )
            self.standin.receive(self.codec.take(), self.airfield.time_s)
            self.airfield.advance()


def airborne(autopilot):
    client = Client(autopilot)
    client.run(1.5, (0, 0, 0))
    assert client.command(SET_MODE, 1, 6 if autopilot == "px4" else 4) == client.command(ARM, 1) == ACCEPTED
    if autopilot == "ardupilot":
        assert client.command(TAKE_OFF, 0, 0, 0, 0, 0, 0, 8) == ACCEPTED
    client.run(8, (0, 0, -1) if autopilot == "px4" else None)
    return client


@pytest.mark.parametrize(
    ("seconds", "mask", "frame"), [(0.5, 3527, 1), (2, 3079 | 0x200, 1), (2, 3527, 8)], ids=["brief", "force", "frame"]
)
def test_px4_enters_offboard_only_after_a_second_of_setpoints_that_it_takes(seconds, mask, frame):
    client = Client("px4")
    client.run(seconds, (0, 0, 0), mask, frame)
    assert client.command(SET_MODE, 1, 6) == mavlink.MAV_RESULT_TEMPORARILY_REJECTED


def test_px4_disarms_when_left_idle_and_falls_back_to_a_manual_mode_a_second_after_setpoints_stop():
    idle, client = Client("px4"), airborne("px4")
    idle.command(ARM, 1), idle.run(10.1), client.run(0.9)
    assert (idle.standin.armed, client.standin.mode) == (False, px4.OFFBOARD)
    client.run(0.2)
    assert client.standin.mode == px4.POSITION
    assert client.command(ARM, 0) != ACCEPTED


def test_an_early_setpoint_cancels_arducopters_take_off_and_none_lifts_it():
    client = Client("ardupilot")
    assert client.command(TAKE_OFF, 0, 0, 0, 0, 0, 0, 8) == mavlink.MAV_RESULT_FAILED
    client.command(SET_MODE, 1, 4), client.command(ARM, 1), client.run(2, (0, 0, -2))
    assert client.airframe.grounded
    client.command(TAKE_OFF, 0, 0, 0, 0, 0, 0, 8), client.run(1.5), client.run(8, (0, 0, 0))
    assert 0.3 < client.airframe.position[2] < 4


def test_arducopter_flies_its_last_setpoint_for_three_seconds_and_then_stops_in_guided():
    client = airborne("ardupilot")
    client.run(4, (2, 0, 0)), client.run(2.9)
    assert client.airframe.velocity == pytest.approx([0, 2, 0], abs=0.3)
    client.run(5)
    assert (np.linalg.norm(client.airframe.velocity) < 0.3, client.standin.mode) == (True, arducopter.GUIDED)


@pytest.mark.parametrize(("autopilot", "drifts", "coasts"), [("px4", True, True), ("ardupilot", False, False)])
def test_at_zero_velocity_only_px4_drifts_and_at_nan_only_px4_coasts(autopilot, drifts, coasts):
    client = airborne(autopilot)
    client.run(5, (0, 0, 0))
    height_m, client.standin.instruments.velocity_bias[2] = client.airframe.position[2], 0.05
    client.run(40, (0, 0, 0))
    assert (abs(client.airframe.position[2] - height_m) > 1) == drifts
    client.run(4, (2, 0, 0)), client.run(4, (math.nan, 0, 0))
    assert (client.airframe.velocity[1] > 1) == coasts


def test_a_drone_flies_rotorpys_rigid_body_through_wind():
    bench = Bench(ALONE, physics="rotorpy", faults=[{"kind": "wind", "start": -1, "velocity": (4, 3, 0), "gusts": 1}])
    assert (bench.start().finish(), bench.airfield.arrived.all(), bench.breaches) == (True, True, [])
