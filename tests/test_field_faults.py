"""Faults that others have met with autopilots. Each test's docstring names the public report."""

import numpy as np
import pytest

from bench import Bench, roster_of, swap
from volery.autopilot.codec import Codec, mavlink
from volery.failsafe import Cause
from volery.onboard.messages import Phase
from volery_sim.hil import px4
from volery_sim.hil.instruments import GEOID_M
from volery_sim.hil.lockstep import companion_of

BOTH = pytest.mark.parametrize("autopilot", ["px4", "ardupilot"])
LONG = ((-22, 0, 5), (22, 0, 5))
ALONE, PAIR = swap(LONG), swap(((-10, 0, 5), (-10, 15, 5)), ((10, 0, 8), (10, 15, 8)))
SETPOINT = "SET_POSITION_TARGET_LOCAL_NED"
MODE_OR_ARM = mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, mavlink.MAV_CMD_NAV_TAKEOFF


def orders_to(bench, drone_id, since_s=0.0):
    return [
        message.command
        for _, message in bench.told(drone_id, "COMMAND_LONG", since_s)
        if message.command in MODE_OR_ARM
    ]


@BOTH
def test_when_the_loop_hangs_no_setpoint_is_repeated_and_the_vehicle_stops(autopilot):
    """MAVSDK-Python 374"""
    bench = Bench(ALONE, autopilot).set_off()
    assert bench.run(10, lambda: bench.speed(1) > 3)
    hung_s, hung_m = bench.airfield.time_s, bench.position[0, 0]
    bench.frozen.add(1)
    bench.run(6)
    assert not bench.told(1, SETPOINT, hung_s + 1e-6)
    assert bench.speed(1) < 0.3
    assert bench.position[0, 0] - hung_m < 8


@BOTH
def test_drones_that_boot_apart_and_at_different_heights_agree_on_their_separation(autopilot):
    """PX4 23636"""
    bench = Bench(PAIR, autopilot)
    raised = bench.standins[2]
    raised.airframe.position[2] = raised.airframe.ground_m = raised.instruments.local_origin[2] = 3.0
    bench.set_off().order("hold")
    bench.run(3)
    true = bench.position[1] - bench.position[0]
    assert true == pytest.approx([20, 0, 3], abs=0.7)
    for me, other, sign in ((1, 1, 1), (2, 0, -1)):
        drone = bench.companions[me].sortie.pilot.drone
        assert sign * (drone.peers[other].here - drone.body.position) == pytest.approx(true, abs=0.5)


def test_arducopter_gets_no_setpoint_until_it_is_at_height_and_no_jump_then():
    """mavros 1944"""
    bench, heights = Bench(ALONE, "ardupilot").start(), []
    assert bench.run(30, lambda: heights.append(bench.position[0, 2]) or bench.told(1, SETPOINT))
    first = bench.told(1, SETPOINT)[0][1]
    assert heights[-1] == pytest.approx(5, abs=0.5)
    assert np.linalg.norm([first.vx, first.vy, first.vz]) < 0.5
    assert orders_to(bench, 1) == list(MODE_OR_ARM)
    bench.run(4, lambda: heights.append(bench.position[0, 2]))
    assert heights[-200:] == pytest.approx([5] * 200, abs=0.6)


@BOTH
@pytest.mark.parametrize("offset", [(5, 0, 0), (0, 0, 5)], ids=["level", "vertical"])
def test_a_jump_of_the_estimate_brings_no_lunge_widens_the_margin_and_reaches_the_peers(autopilot, offset):
    """PX4 19830, ArduPilot 21834"""
    bench, peaks = Bench(PAIR, autopilot).set_off(), []
    bench.order("goto", 1, goal=(-10, 0, 5)), bench.order("goto", 2, goal=(10, 0, 8))
    bench.run(5)
    bench.standins[1].jump(np.array(offset, float))
    bench.run(0.4)
    own, other = (bench.companions[each].sortie for each in (1, 2))
    assert Cause.ESTIMATE_JUMP in own.causes
    assert min(own.pilot.drone.body.sigma_m, other.pilot.drone.peers[0].sigma_m) > 0.7
    bench.run(4, lambda: peaks.append(bench.speed(1)))
    assert max(peaks) < 0.8


@BOTH
@pytest.mark.parametrize("verb", ["hold", "goto"])
def test_the_height_holds_for_two_minutes_under_a_velocity_bias(autopilot, verb):
    """PX4 12206"""
    bench, heights = Bench(ALONE, autopilot).set_off(), []
    bench.order(verb, goal=(-22, 0, 5))
    bench.standins[1].instruments.velocity_bias[2] = 0.05
    bench.run(120, lambda: heights.append(bench.position[0, 2]))
    assert np.abs(np.subtract(heights, 5)).max() < 1.2  # where the bias alone would make 6 m


@BOTH
def test_a_takeover_is_final_even_across_a_restart(autopilot):
    """PX4 6371"""
    bench = Bench(PAIR, autopilot, [{"kind": "takeover", "drones": [1], "start": 1}]).set_off()
    bench.run(1.5)
    taken_s, standin = bench.airfield.time_s, bench.standins[1]
    assert bench.phases[0] is Phase.RELEASED
    standin.enter(bench.companions[1].vehicle.firmware.obeying_mode)  # even if the pilot switches back
    bench.run(2)
    bench.companions[1] = companion_of(bench.roster, 1, "second")
    bench.run(3)
    assert all("released" in bench.order(verb, 1, goal=(0, 0, 5))[0] for verb in ("start", "resume", "goto", "land"))
    bench.run(3)
    assert orders_to(bench, 1, taken_s) == bench.told(1, SETPOINT, taken_s) == []
    peer = bench.companions[2].sortie.pilot.drone.peers[0]  # the restarted process still tells where it is
    assert (peer.tracked, bench.companions[2].sortie.pilot.drone.body.time_s - peer.time_s < 0.3) == (True, True)
    assert bench.finish(but=[1])


def test_an_offboard_loss_that_would_select_a_manual_mode_is_decoded_and_refused():
    """PX4 26391, 19274"""
    bench = Bench(ALONE)
    bench.standins[1].parameters["COM_OBL_RC_ACT"] = 2
    assert "COM_OBL_RC_ACT is 2 (stabilized, a manual mode). Set it to 5" in bench.reasons()
    assert "COM_OBL_RC_ACT" in bench.order("start")[0]
    bench.run(3)
    assert orders_to(bench, 1) == bench.told(1, "PARAM_SET") == []


def test_only_this_drones_autopilot_counts():
    """pymavlink 769"""
    others = b""
    radio, gimbal, drone = (51, 68, 0, 8), (1, 154, 26, 8), (2, 1, 2, 12)
    for system, component, kind, autopilot in (radio, gimbal, drone):
        codec = Codec(system, component)
        codec.send.heartbeat_send(kind, autopilot, 129, px4.OFFBOARD, 4)
        codec.send.global_position_int_send(1, 100, 100, 0, 0, 0, 0, 0, 0)
        others += codec.take()
    bench = Bench(ALONE)
    bench.meddle = lambda drone_id, data: others
    assert "no heartbeat from the autopilot of system 1. Systems [2] are heard" in bench.reasons()
    bench.meddle = lambda drone_id, data: others + data
    assert bench.start().finish()


@BOTH
def test_a_backlog_is_drained_and_aged_by_its_sources_time(autopilot):
    """dronekit-python 719"""
    bench, held = Bench(ALONE, autopilot).set_off(), []
    bench.run(4)
    body = bench.companions[1].sortie.pilot.drone.body
    bench.meddle = lambda drone_id, data: held.append(data) or b""
    bench.run(1)
    assert Cause.STALE_STATE in bench.companions[1].sortie.causes
    bench.wires[1] = b"".join(held[: len(held) // 3])  # the oldest part alone is known to be old
    bench.run(0.06)
    assert Cause.STALE_STATE in bench.companions[1].sortie.causes
    bench.wires[1], bench.meddle = b"".join(held[len(held) // 3 :]), lambda drone_id, data: data
    bench.run(0.06)
    assert body.time_s - body.fix_time_s < 0.1
    assert body.position == pytest.approx(bench.position[0], abs=0.5)


def test_a_height_above_the_ellipsoid_is_converted():
    """mavros 1063"""
    origin = {"latitude": 47.4, "longitude": 8.5, "height": 488 + GEOID_M, "datum": "ellipsoid"}
    bench = Bench(swap(LONG, site={"origin": origin})).set_off()
    assert bench.position[0, 2] == pytest.approx(5, abs=0.6)


@pytest.mark.parametrize(
    ("change", "own", "others"),
    [
        ({"datum": "ellipsoid"}, "Check the `height` and `datum`", "drone 2 has another mission or site origin"),
        ({"latitude": 47.3978}, "m from its pad", "2: its site origin is 47.3978"),
    ],
    ids=["datum", "origin"],
)
def test_with_another_datum_or_origin_launch_is_refused(change, own, others):
    """mavros 1063, aerostack2 428"""
    bench, origin = Bench(PAIR), PAIR.site.origin.model_copy(update=change)
    other = PAIR.model_copy(update={"site": PAIR.site.model_copy(update={"origin": origin})})
    bench.companions[2] = companion_of(roster_of(other), 2, "first")
    reasons = bench.reasons()
    assert (own in reasons, others in reasons) == (True, True), reasons
    assert all(bench.order("start"))


def test_arming_is_refused_while_an_expected_neighbour_is_unheard():
    """crazyswarm 638"""
    bench = Bench(PAIR)
    bench.cut = lambda sender, receiver: sender == 2
    assert bench.reasons().startswith("1: it does not hear drone 2")
    assert "does not hear drone 2" in bench.order("start", 1)[0]
    bench.run(3)
    assert not bench.standins[1].armed
