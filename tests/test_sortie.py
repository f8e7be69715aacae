"""From the ground to the ground, behind both stand-ins, in simulated time."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import SWAP, Bench, swap
from volery.autopilot.codec import mavlink
from volery.failsafe import Cause
from volery.link.packet import PACKET_BYTES
from volery.onboard.messages import Order, Phase, Request, Status, decode, encode
from volery_sim.hil.lockstep import companion_of

BOTH = pytest.mark.parametrize("autopilot", ["px4", "ardupilot"])
ALONE = swap(((-22, 0, 5), (22, 0, 5)))
WIDE = {"bounds": {"min": (-200, -200, 2), "max": (200, 200, 30)}}


def flown_well(bench, **options):
    return bench.finish(**options) and bench.airfield.arrived.all() and not bench.breaches


@BOTH
def test_nothing_is_armed_or_steered_until_the_order_to_start(autopilot):
    bench = Bench(ALONE, autopilot)
    bench.run(15)
    assert {message.command for _, message in bench.told(1, "COMMAND_LONG")} == {mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}
    assert not bench.told(1, "SET_POSITION_TARGET_LOCAL_NED")
    assert {(message.get_srcComponent(), message.get_msgbuf()[0]) for _, message in bench.standins[1].heard} == {
        (191, 0xFD)
    }


@BOTH
@pytest.mark.parametrize("navigation", ["autopilot", "raw"])
def test_four_drones_take_off_swap_and_land_on_their_pads(autopilot, navigation):
    bench = Bench(SWAP, autopilot, navigation=navigation).start()
    assert flown_well(bench)
    assert bench.position[:, :2] == pytest.approx(np.array([drone.goal[:2] for drone in SWAP.drones]), abs=1)
    assert not any(standin.armed for standin in bench.standins.values())


@BOTH
def test_drones_that_share_a_column_take_turns_and_have_a_pad_each(autopilot):
    stacked = swap(((0, 0, 4), (15, 0, 13)), ((0, 0, 8.5), (15, 0, 8.5)), ((0, 0, 13), (15, 0, 4)))
    bench, order = Bench(stacked, autopilot).start(), []
    bench.run(200, lambda: order.extend({*enumerate(bench.phases)} - {*order}) or set(bench.phases) == {Phase.LANDED})
    assert [[place for place, each in order if each is phase] for phase in (Phase.CLIMBING, Phase.LANDING)] == [
        [2, 1, 0]
    ] * 2
    assert flown_well(bench)
    assert min(math.dist(bench.position[each], bench.position[each - 1]) for each in range(3)) > 0.6


def test_a_floor_at_ground_level_and_a_formation_are_flown_too():
    drones = [{"id": number, "start": (-15, 14 - 7 * number, 4)} for number in (1, 2, 3)]
    site = {"bounds": {"min": (-25, -25, 0), "max": (25, 25, 16)}}
    keys = swap(site=site).model_dump() | {
        "drones": drones,
        "formation": {"shape": "line", "spacing": 7, "goal": (15, 0, 4)},
    }
    assert flown_well(Bench(type(SWAP).model_validate(keys)).start())


@BOTH
def test_range_messages_keep_a_drone_off_a_wall_that_is_not_on_the_map(autopilot):
    wall = {"shape": "box", "min": (-1, -5, 0), "max": (1, 4, 30)}
    thin = {"bounds": {"min": (-25, -25, 4), "max": (25, 25, 6)}}
    blind = swap(((-18, 0, 5), (18, 0, 5)), site=thin, sensors={"range": {"range": 20}}, sim={"unmapped": [wall]})
    assert flown_well(Bench(blind, autopilot).start())


@BOTH
def test_hold_resume_goto_and_land(autopilot):
    bench = Bench(ALONE, autopilot).set_off()
    bench.run(3)
    assert bench.order("hold") == [""]
    bench.run(6)
    assert (bench.speed(1) < 0.1, bench.ask(1).held) == (True, True)
    assert bench.order("resume") == [""]
    assert bench.run(3, lambda: bench.speed(1) > 2)
    assert "outside `site.bounds`" in bench.order("goto", goal=(0, 99, 5))[0]
    assert bench.order("goto", goal=(0, 10, 9)) == [""]
    bench.run(25)
    assert (bench.phases, bench.position[0].tolist()) == ([Phase.FLYING], pytest.approx([0, 10, 9], abs=0.5))
    assert bench.order("land") == [""]
    assert bench.finish()
    assert bench.position[0] == pytest.approx([0, 10, 0], abs=0.8)


@BOTH
@pytest.mark.parametrize("after_s", [0, 0.1, 1.45, 3, 9, 11])
def test_an_order_to_land_brings_everyone_down_whenever_it_comes(autopilot, after_s):
    bench = Bench(SWAP, autopilot).start()
    bench.run(after_s)
    assert not any(bench.order("land"))
    assert bench.finish()
    bench.run(3)
    assert (bench.breaches, bench.airfield.grounded.all(), set(bench.phases)) == ([], True, {Phase.LANDED})


def test_a_low_battery_lands_the_drone():
    bench = Bench(ALONE).set_off()
    bench.standins[1].instruments.battery = 0.12
    assert bench.finish()
    assert (bench.position[0, 0] < -10, bench.breaches) == (True, [])


@BOTH
def test_without_gps_the_margin_grows_and_the_autopilots_own_failsafe_is_left_alone(autopilot):
    bench = Bench(ALONE, autopilot, [{"kind": "gps-loss", "start": 2}]).set_off()
    bench.run(9)
    assert bench.companions[1].sortie.pilot.drone.body.sigma_m > 1
    assert bench.speed(1) < 1.5
    bench.run(20)
    assert (bench.phases, bench.ask(1).problems[0]) == ([Phase.RELEASED], "a pilot or a failsafe chose land")


def test_an_autopilot_that_will_not_arm_ends_the_sortie_with_its_own_words():
    bench = Bench(ALONE, "ardupilot").start()
    bench.standins[1].instruments.has_gps, bench.standins[1].instruments.coasted_s = False, 99
    assert bench.finish()
    assert bench.ask(1).problems == ["the autopilot did not arm (its answer: failed): Arm: Need Position Estimate"]


@BOTH
@pytest.mark.parametrize("one_in", [25, 8])
def test_a_wire_that_garbles_some_reads_is_flown_over_and_a_worse_one_at_most_ends_a_take_off(autopilot, one_in):
    bench, rng = Bench(SWAP, autopilot), np.random.default_rng(0)
    bench.meddle = lambda drone_id, data: {0: data[: len(data) // 2], 1: rng.bytes(9) + data}.get(
        rng.integers(2 * one_in), data
    )
    bench.run(5)
    assert (bench.start().finish(), bench.breaches) == (True, [])
    assert bench.airfield.arrived.all() or one_in == 8
    assert bench.ask(1).dropped["undecodable_mavlink"] > 10


def test_a_stream_that_a_ground_station_slows_is_asked_for_again():
    bench = Bench(ALONE).set_off()
    bench.standins[1].streams["GLOBAL_POSITION_INT"] = 4
    bench.run(3)
    assert bench.standins[1].streams["GLOBAL_POSITION_INT"] >= 20


@BOTH
@settings(max_examples=8)
@given(st.floats(0.5, 7), st.integers(0, 1000))
def test_a_process_that_dies_at_any_moment_causes_no_breach(autopilot, after_s, seed):
    bench = Bench(SWAP, autopilot, seed=seed).set_off()
    bench.run(after_s)
    bench.frozen.add(1 + seed % 4)
    bench.run(15)
    assert bench.breaches == []


@BOTH
def test_the_margin_covers_a_dead_processs_run_on_towards_the_bounds_and_a_longer_timeout_would_not(autopilot):
    def breaches(timeout_s):
        bench = Bench(swap(((-22, 0, 5), (24, 0, 5))), autopilot).set_off()
        name = "COM_OF_LOSS_T" if autopilot == "px4" else "GUID_TIMEOUT"
        bench.standins[1].parameters[name] = timeout_s or bench.standins[1].parameters[name]
        bench.run(20, lambda: bench.position[0, 0] > 10)
        bench.frozen.add(1)
        bench.run(10)
        return [breach.kind for breach in bench.breaches]

    assert (breaches(None), breaches(3.0)) == ([], ["fence"])


def test_the_last_drone_of_two_can_still_be_told_to_land():
    bench = Bench(swap(((-10, 0, 5), (-10, 20, 5)), ((10, 0, 5), (10, 20, 5)))).set_off()
    bench.run(2)
    bench.frozen.add(2)
    bench.run(6)
    assert Cause.LOST_PEERS in bench.companions[1].sortie.causes
    bench.order("land", 1)
    assert (bench.finish(but=[2]), bench.breaches) == (True, [])


def test_none_sets_off_while_a_neighbour_is_still_on_the_ground_until_told_to():
    bench = Bench()
    bench.reasons()
    bench.order("start", 1, 2, 3)
    bench.run(20)
    assert bench.phases == [*[Phase.HOVERING] * 3, Phase.WAITING]
    bench.order("resume", 1, 2, 3)
    assert (bench.finish(but=[4]), bench.breaches) == (True, [])
    assert math.dist(bench.position[2], bench.position[3]) > 0.7  # drone 4 stands under drone 3's goal


def test_far_peers_get_a_slow_beacon_and_near_ones_every_packet():
    rows = [(east, 8 * file, 5) for east in (-180, 180) for file in range(12)]
    bench = Bench(swap(*((row, (row[0] * 0.95, *row[1:])) for row in rows), site=WIDE, link={"range": 1000})).set_off()
    bench.run(1)
    bench.sent.clear()
    bench.run(3)
    near, far = (bench.sent.count((1, other, PACKET_BYTES)) for other in (2, 24))
    assert (near, far) == (30, 3)
    assert len(bench.ask(1).heard) == 23


def test_time_can_come_from_the_ground_and_a_drone_holds_once_it_has_drifted_too_far():
    bench = Bench(
        swap(*[(drone.start, drone.goal) for drone in SWAP.drones], link={"clock_error": 0.002}),
        time="ground",
        position_sigma=0.08,
    )
    bench.set_off().ground_is_up = False
    times = [companion.sortie.pilot.drone.body.time_s for companion in bench.companions.values()]
    assert np.ptp(times) < 1e-3
    assert bench.run(12, lambda: Cause.ORDERED_HOLD in bench.companions[1].sortie.causes)
    bench.ground_is_up = True
    assert flown_well(bench)


def ordered(companion, now_s, **fields):
    order = Order(**{"id": "a", "verb": "hold", "session": "first", "issued_s": now_s, "expires_s": now_s + 4} | fields)
    return decode(Status, companion.reply(encode(Request(sent_s=0, order=order)), now_s)).answer.refusal


def test_an_order_is_obeyed_once_in_order_before_it_expires_and_only_by_the_process_that_it_was_for():
    bench = Bench(ALONE).set_off()
    companion, now_s = bench.companions[1], bench.clock(1)
    assert "too late" in ordered(companion, now_s, id="late", expires_s=now_s - 1)
    assert "restarted" in ordered(companion_of(bench.roster, 1, "second"), now_s)
    assert not companion.sortie.held
    assert (ordered(companion, now_s), companion.sortie.held) == (None, True)
    assert (ordered(companion, now_s + 1, id="b", verb="resume"), companion.sortie.held) == (None, False)
    assert (ordered(companion, now_s), companion.sortie.held) == (None, False)
    assert "later order" in ordered(companion, now_s + 2, id="c", issued_s=now_s + 0.5)


@pytest.fixture(scope="module")
def flying():
    return Bench().set_off()


@given(st.binary(max_size=300))
def test_any_bytes_from_a_peer_the_ground_or_the_wire_are_dropped(flying, data):
    companion = flying.companions[1]
    assert companion.reply(data, flying.clock(1)) is None
    flying.inboxes[1].append((1, data))
    flying.wires[1] += data
    flying.run(0.06)
    assert companion.sortie.phase is Phase.FLYING


@BOTH
def test_a_command_to_land_that_is_lost_twice_still_lands_it(autopilot):
    bench = Bench(ALONE, autopilot).set_off()
    standin, lost = bench.standins[1], []
    obey = standin._command
    standin._command = lambda message: obey(message) if len(lost) == 2 else lost.append(message) or 1
    assert flown_well(bench)
    assert len(lost) == 2


def test_a_range_sensor_that_sees_less_far_than_the_mission_says_is_a_no_go():
    bench = Bench(swap(((0, 0, 5), (9, 0, 5)), sensors={"range": {"range": 30}}))
    bench.standins[1].instruments._range_m = 8
    assert "its range sensor sees 8.0 m, not 30" in bench.reasons()
