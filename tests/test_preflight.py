import math
import stat
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from bench import SWAP, Bench, roster_of, swap
from helpers import ROOT, head_on
from volery.autopilot.codec import mavlink
from volery.autopilot.ranges import beams_of
from volery.clocks import FleetClock, Offset
from volery.geo import SiteFrame
from volery.onboard.roster import Roster
from volery_sim.hil.lockstep import companion_of

PAIR = swap(((-10, 0, 5), (-10, 15, 5)), ((10, 0, 5), (10, 15, 5)))
EXAMPLE = ROOT / "configs/missions/swap.yaml"


def factory_settings(bench):
    bench.standins[1].parameters = dict(bench.standins[1].DEFAULTS)


def other_firmware(bench):
    bench.companions[1] = companion_of(roster_of(PAIR, autopilot="ardupilot"), 1, "first")


def other_mission(bench):
    bench.companions[1] = companion_of(
        roster_of(swap(*[(drone.start, (*drone.goal[:2], 6)) for drone in PAIR.drones])), 1, "first"
    )


def other_bundle(bench):
    bench.roster.fingerprints = bench.roster.fingerprints[0], "another"


def wrong_id(bench):
    bench.companions[1] = companion_of(bench.roster, 2, "first")


def slow_stream(bench):
    bench.meddle = lambda drone_id, data: bench.standins[1].streams.update(GLOBAL_POSITION_INT=5) or data


@pytest.mark.parametrize(
    ("autopilot", "spoil", "reason"),
    [
        ("px4", factory_settings, "1: COM_OF_LOSS_T is 1. Set it to 0.15 to 0.3"),
        ("ardupilot", factory_settings, "1: GUID_TIMEOUT is 3. Set it to 0.15 to 0.3"),
        ("ardupilot", factory_settings, "1: WPNAV_ACCEL_Z is 100. Set it to 200 or more"),
        ("px4", lambda bench: bench.standins[1].parameters.pop("NAV_RCL_ACT"), "has not given NAV_RCL_ACT"),
        ("px4", other_firmware, "1: the autopilot is px4, not ArduCopter"),
        ("px4", other_mission, "1: its mission is"),
        ("px4", other_bundle, "1: its bundle is"),
        ("px4", wrong_id, "says that it is drone 2"),
        ("px4", slow_stream, "1: GLOBAL_POSITION_INT comes at 5"),
        ("px4", lambda bench: bench.standins[1].airframe.position.put(1, 3), "1: it stands 3"),
        ("px4", lambda bench: setattr(bench.standins[1].instruments, "height_error_m", 2), "m from its GPS's"),
        ("px4", lambda bench: setattr(bench.standins[1].instruments, "battery", 0.25), "1: its battery is at 25%"),
        ("ardupilot", lambda bench: setattr(bench.standins[1].instruments, "has_gps", False), "1: it has no position"),
        (
            "px4",
            lambda bench: setattr(bench.standins[1], "utc_s", bench.standins[1].utc_s + 0.1),
            "100 ms ahead of drone 2",
        ),
        ("px4", lambda bench: setattr(bench.companions[1].vitals, "free_bytes", 5 << 20), "1: its disk has 5 MiB"),
        ("px4", lambda bench: setattr(bench.standins[1], "armed", True), "1: it is released"),
    ],
)
def test_each_fault_is_a_no_go_with_its_reason(autopilot, spoil, reason):
    bench = Bench(PAIR, autopilot)
    spoil(bench)
    assert reason in bench.reasons()
    assert not bench.told(1, "PARAM_SET")


def test_arducopters_newer_parameter_names_and_units_are_read():
    bench = Bench(PAIR, "ardupilot")
    standin = bench.standins[1]
    send, standin.parameters["WP_ACC"] = standin._send_parameter, 1.5
    standin._send_parameter = lambda name: name == "WPNAV_ACCEL" or send(name)
    assert bench.reasons().startswith("1: WP_ACC is 1.5. Set it to 2 or more")


def test_starts_too_near_to_climb_to_without_a_barrier_are_a_no_go():
    assert "Move a start" in Bench(swap(((0, 0, 5), (0, 15, 5)), ((3.05, 0, 5), (9, 15, 5)))).reasons()


def test_init_writes_a_fleet_file_and_private_keys_and_never_replaces_either(cli):
    status, result, _ = cli("fleet", "init", EXAMPLE, "--autopilot", "ardupilot", "--json")
    roster, secret = Roster(Path("fleet.yaml")), Path("keys/drone-2.key_secret")
    assert (status, len(result["made"]), roster.mission.site) == (0, 5, SWAP.site)
    assert {member.autopilot for member in roster.members.values()} == {"ardupilot"}
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    before = secret.read_bytes()
    assert roster.keys.pair("drone-2").secret not in Path("fleet.yaml").read_bytes()
    assert cli("fleet", "init", EXAMPLE)[0] == 2
    assert (cli("fleet", "init", "--json")[1]["made"], secret.read_bytes()) == ([], before)


def test_the_example_fleet_loads():
    assert Roster(ROOT / "configs/fleets/swap.yaml").mission.name == "Swap"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{id: 2,", "{id: 1,", "fleet.yaml:9: drones[1].id: drone 1 is listed twice"),
        ("{id: 2,", "{id: 7,", "drones[1].id: the mission has no drone 7"),
        ("- {id: 4, address: 192.0.2.4}", "", "the mission's drone 4 is not listed"),
        ("192.0.2.2", "'192.0.2.1:7401'", "drone 1 uses this port or the next"),
        ("192.0.2.2", "'a; b'", "expected HOST or HOST:PORT"),
        (
            "serial:/dev/ttyTHS1:921600",
            "/usr/bin/x.elf",
            "fleet.yaml:6: defaults.connection: expected serial:DEVICE:BAUD",
        ),
        ("version: 1", "version: 2", "Upgrade Volery"),
        ("time: gps", "keys: elsewhere", "elsewhere/drone-1.key_secret: this key is missing"),
        ("ttyTHS1", "absent", "serial:/dev/absent:921600: cannot open it"),
    ],
)
def test_a_bad_fleet_file_is_refused_with_its_place(cli, old, new, message):
    cli("fleet", "init", EXAMPLE)
    Path("fleet.yaml").write_text(Path("fleet.yaml").read_text().replace(old, new))
    status, _, err = cli("fly", "fleet.yaml", "--id", 1)
    assert (status, message in err) == (2, True), err


ROOF = {"shape": "box", "min": (-12, -2, 0), "max": (-8, 2, 1)}


@pytest.mark.parametrize(
    ("mission", "message"),
    [
        (head_on(), "a flight needs `origin`"),
        (swap(site={"obstacles": [ROOF]}), "the column under the start of drone 1 is blocked by `site.obstacles[0]`"),
        (swap(((0, 0, 0), (9, 0, 5)), site={"bounds": {"min": (-9, -9, 0), "max": (20, 9, 9)}}), "above the ground"),
        (swap(sensors={"radar": {"range": 50, "error": 1}}), "MAVLink carries no detections"),
    ],
)
def test_a_mission_that_cannot_be_flown_from_the_ground_is_refused(cli, mission, message):
    Path("mission.yaml").write_text(mission.model_dump_json())
    status, _, err = cli("fleet", "init", "mission.yaml")
    assert (status, message in err, Path("fleet.yaml").exists()) == (2, True, False), err


@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(0, 360), st.floats(1, 5000))
def test_the_site_frame_keeps_distances_and_bearings(latitude, longitude, bearing, distance_m):
    there_longitude, there_latitude, _ = Geod(ellps="WGS84").fwd(longitude, latitude, bearing, distance_m)
    east, north, up = SiteFrame(latitude, longitude, 400).to_site(there_latitude, there_longitude, 430)
    expected = distance_m * math.sin(math.radians(bearing)), distance_m * math.cos(math.radians(bearing)), 30
    assert (east, north, up) == pytest.approx(expected, abs=0.01)


@given(st.lists(st.tuples(st.floats(0, 0.2), st.floats(0, 0.2)), min_size=1, max_size=30))
def test_a_clocks_offset_is_always_within_its_stated_error(delays):
    offset = Offset()
    for second, (out_s, back_s) in enumerate(delays):
        now_s = second + out_s + back_s
        offset.take_round_trip(second, (second + out_s) * (1 + 4e-5) + 77, now_s)
        assert abs(offset.offset_s - (77 + 4e-5 * now_s)) <= offset.error_s(now_s) + 1e-5


def test_in_flight_fleet_time_slews_and_owns_up_to_what_it_has_not_followed():
    clock = FleetClock()
    clock.source.take(0, 100, 0.001)
    assert clock.follow(0, flying=False) == 100
    clock.source.take(1, 99, 0.001)
    assert 100.9 < clock.follow(1, flying=True) < 101
    assert clock.error_s(1) > 0.9


def test_range_messages_become_beams_in_the_site_frame():
    distances = [0, 2001, 65535, *[500] * 69]
    northward = mavlink.MAVLink_obstacle_distance_message(0, 0, distances, 5, 20, 2000)
    beams, ranges = beams_of(northward, None, 1)
    assert ranges[:4] == pytest.approx([0.01, np.inf, np.nan, 5], nan_ok=True)
    assert beams[[0, 18]] == pytest.approx(np.array([[0, 1, 0], [1, 0, 0]]))
    on_body = mavlink.MAVLink_obstacle_distance_message(0, 0, distances, 5, 20, 2000, frame=mavlink.MAV_FRAME_BODY_FRD)
    assert beams_of(on_body, None, 1) is None
    assert beams_of(on_body, (0, math.radians(30), math.pi / 2), 1)[0][0] == pytest.approx([0.866, 0, 0.5], abs=1e-3)
    downward = mavlink.MAVLink_distance_sensor_message(0, 10, 900, 350, 0, 0, 25, 0)
    beams, ranges = beams_of(downward, (math.radians(30), 0, 0), 1)
    assert (*beams[0], *ranges) == pytest.approx((-0.5, 0, -0.866, 3.5), abs=1e-3)
    downward.signal_quality = 1
    assert np.isnan(beams_of(downward, (0, 0, 0), 1)[1]).all()
