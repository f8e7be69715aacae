"""Real `volery fly` processes, in real time, on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
import yaml
from pymavlink import mavutil

from bench import swap
from helpers import ROOT, head_on
from volery.autopilot.wire import Connection, Wire
from volery.link.keys import KeyFolder
from volery.onboard.plan import as_flown
from volery_ground.hil.drones import free_ports
from volery_ground.report.story import FILE_NAME, load_story
from volery_sim.hil.airfield import Airfield
from volery_sim.hil.rig import Rig

VOLERY = [sys.executable, "-m", "volery_ground"]
SWAP = ROOT / "configs/missions/swap.yaml"
SHORT = swap(((-6, 0, 3.5), (-6, 5, 3.5)), ((6, 0, 3.5), (6, 5, 3.5)))
realtime = pytest.mark.realtime


def volery(*arguments):
    done = subprocess.run([*VOLERY, *map(str, arguments), "--json"], capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:
        yield stack


def background(stack, *arguments):
    process = stack.enter_context(subprocess.Popen([*VOLERY, *map(str, arguments)], stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def stand_ins(stack, mission, ports):
    """PX4s of the test's own, each sending to its port."""
    airfield = Airfield(as_flown(mission), {each: ("px4", each) for each in ports})
    wires = {
        each: stack.enter_context(contextlib.closing(Wire(Connection("udpout", "127.0.0.1", port))))
        for each, port in ports.items()
    }
    airfield.advance()
    stack.enter_context(Rig(airfield, wires, stack).running())
    return airfield


def local_fleet(stack, mission, time="gps", **defaults):
    ports = dict(zip((drone.id for drone in mission.drones), free_ports(len(mission.drones), stack), strict=True))
    drones = [
        {"id": each, "address": f"127.0.0.1:{port}", "connection": f"udpin:127.0.0.1:{port}"}
        for each, port in ports.items()
    ]
    Path("mission.yaml").write_text(mission.model_dump_json())
    Path("fleet.yaml").write_text(
        yaml.safe_dump({"mission": "mission.yaml", "time": time, "defaults": defaults, "drones": drones})
    )
    assert volery("fleet", "init")[0] == 0
    return ports


def eventually(condition, within_s=60):
    deadline = time.monotonic() + within_s
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


@realtime
@pytest.mark.parametrize("autopilot", ["px4", "ardupilot"])
def test_four_drones_take_off_swap_and_land_one_of_them_over_a_serial_line(stack, autopilot):
    status, result = volery("hil", SWAP, "--autopilot", autopilot, "--serial", 2, "--out", "out")
    assert (status, [result[key] for key in ("drones", "arrived", "landed", "breaches")]) == (0, [4, 4, 4, 0]), result
    assert "serial:/dev/pts/" in Path("out/drone-2.log").read_text()
    assert 'id="separation"' in Path(result["report"]).read_text()
    suite = ElementTree.parse(result["junit"]).find("testsuite")
    assert (suite.get("failures"), len(suite)) == ("0", 8)
    assert not list(Path("out").rglob("*.key_secret"))
    assert sorted(load_story(Path("out", FILE_NAME)).approach.knowledge) == sorted(
        load_story(Path("out", FILE_NAME)).approach.ids
    )
    status, replayed = volery("replay", "out/logs/drone-2-0001.mcap")
    assert (status, replayed["whole"], replayed["cycles"] > 200) == (0, True, True)
    assert volery("report", "out/logs")[1]["min_separation_m"] == pytest.approx(result["min_separation_m"], abs=1.5)
    with contextlib.closing(mavutil.mavlogfile("out/logs/drone-2-0001.tlog")) as tlog:
        kinds = {message.get_type() for message in iter(tlog.recv_msg, None)}
    assert kinds >= {"PARAM_VALUE", "GLOBAL_POSITION_INT", "SET_POSITION_TARGET_LOCAL_NED"}
    assert "BAD_DATA" not in kinds


@realtime
def test_a_killed_process_and_a_cut_link_cause_no_breach(stack):
    status, result = volery("hil", SWAP, "--autopilot", "ardupilot", "--faults", ROOT / "configs/faults/kill.yaml")
    assert (status, result["breaches"], result["landed"], result["excused"]) == (0, 0, 3, 1), result
    assert volery("replay", "out/swap/logs/drone-1-0001.mcap")[1]["whole"]  # its writer outlived it
    assert (2, "lost peers") in [(each["drone"], each["event"]) for each in result["events"]]


@realtime
def test_a_breach_fails_the_flight_and_its_junit_file(stack):
    Path("mission.yaml").write_text(
        swap(((20, 0, 3.5), (20, 20, 3.5))).model_copy(update={"name": "<b>\x01"}).model_dump_json()
    )
    Path("faults.yaml").write_text("faults: [{kind: takeover, start: 0.5, duration: 3, velocity: [4, 0, 0]}]")
    status, result = volery("hil", "mission.yaml", "--faults", "faults.yaml")
    assert (status, result["breaches"], result["by_drone"]["1"]["phase"]) == (1, 1, "released")
    assert ElementTree.parse(result["junit"]).find(".//failure").get("message").startswith("1: fence by 1")


@realtime
def test_one_drone_is_an_external_board_and_another_flies_the_users_own_simulator(stack):
    ports = local_fleet(stack, SHORT, time="ground")  # two simulators' GPS clocks do not agree
    background(stack, "fly", "fleet.yaml", "--id", 1)
    own = stand_ins(stack, SHORT, {2: ports[2]})
    outside = "--board", f"1=udpout:127.0.0.1:{ports[1]}", "--sitl", f"2=udpin:127.0.0.1:{ports[2]}"
    status, result = volery("hil", "mission.yaml", "--fleet", "fleet.yaml", *outside, "--out", "out")
    assert (status, result["landed"]) == (0, 2), result
    assert [path.name for path in Path("out").glob("*.log")] == ["drone-2.log"]
    assert own.position[1] == pytest.approx([6, 5, 0], abs=0.7)


@realtime
def test_an_operator_checks_starts_and_commands_a_fleet_and_no_other_key_can(stack):
    core = max(os.sched_getaffinity(0))
    ports = local_fleet(stack, SHORT, core=core)
    airfield, first = stand_ins(stack, SHORT, ports), background(stack, "fly", "fleet.yaml", "--id", 1)
    status, checked = volery("fleet", "start", "--wait", 1)
    assert (status, "no answer from" in checked["drones"]["2"]["reasons"][0]) == (1, True)
    background(stack, "fly", "fleet.yaml", "--id", 2)
    assert volery("fleet", "check", "--wait", 60)[1]["go"]
    assert (os.sched_getaffinity(first.pid), airfield.standins[1].armed) == ({core}, False)
    assert {link.laddr.ip for link in psutil.Process(first.pid).net_connections() if link.status == "LISTEN"} == {
        "127.0.0.1"
    }

    Path("theirs.yaml").write_text(Path("fleet.yaml").read_text() + "keys: theirs\n")
    KeyFolder(Path("theirs")).make("ground")
    for each in ports:
        Path(f"theirs/drone-{each}.key").write_bytes(Path(f"keys/drone-{each}.key").read_bytes())
    assert volery("fleet", "start", "--fleet", "theirs.yaml", "--wait", 1)[1]["drones"]["1"]["answering"] is False
    Path("theirs/ground.key_secret").write_bytes(Path("keys/drone-2.key_secret").read_bytes())  # nor can a peer
    assert volery("fleet", "status", "--fleet", "theirs.yaml") == (
        1,
        {"drones": {each: {"answering": False} for each in "12"}},
    )

    assert volery("fleet", "start") == (0, {"accepted": [1, 2], "refused": {}})
    assert volery("fleet", "hold")[0] == 0
    assert eventually(
        lambda: {each["phase"] for each in volery("fleet", "status")[1]["drones"].values()} <= {"hovering", "flying"}
    )
    assert "outside" in volery("fleet", "goto", 1, -99, 0, 4)[1]["refused"]["1"]
    assert (volery("fleet", "goto", 1, -9, -2, 4)[0], volery("fleet", "resume", "--drone", 2)[0]) == (0, 0)
    assert eventually(lambda: np.linalg.norm(airfield.position[0] - (-9, -2, 4)) < 0.5)
    table = subprocess.check_output(
        [*VOLERY, "fleet", "status", "--once"], text=True, env=os.environ | {"COLUMNS": "160"}
    )
    assert all(cell in table for cell in ("offboard, armed", "1 of 1", "p99", "%"))
    assert volery("fleet", "land")[0] == 0
    assert eventually(lambda: airfield.grounded.all())
    first.terminate()
    assert (first.wait(10), airfield.scorer.breaches) == (0, [])


@realtime
@pytest.mark.parametrize("signal", [2, 9], ids=["ctrl-c", "kill -9"])
def test_no_drone_outlives_the_rig(stack, signal):
    Path("mission.yaml").write_text(SHORT.model_dump_json())
    rig = background(stack, "hil", "mission.yaml", "--out", "out")
    assert eventually(lambda: sum("waiting" in log.read_text() for log in Path("out").glob("*.log")) == 2)
    children = psutil.Process(rig.pid).children()
    rig.send_signal(signal)
    assert len(children) == 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=20)[1])


MAVSDK_FLIGHT = """
import sys, time
from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins.action import Action
from mavsdk.plugins.offboard import Offboard, OffboardError, VelocityNedYaw
from mavsdk.plugins.telemetry import Telemetry

def wait_for(condition):
    while not condition():
        time.sleep(0.05)

with Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as sdk:
    sdk.add_any_connection(f"udpin://127.0.0.1:{sys.argv[1]}")
    system = sdk.first_autopilot(20)
    action, offboard, telemetry = Action(system), Offboard(system), Telemetry(system)
    action.arm()
    action.takeoff()
    wait_for(lambda: telemetry.position().relative_altitude_m > 2)
    offboard.set_velocity_ned(VelocityNedYaw(2, 1, 0, 0))
    try:
        offboard.start()
    except OffboardError:
        print("refused at first")
    time.sleep(1.5)
    offboard.set_velocity_ned(VelocityNedYaw(2, 1, 0, 0))
    time.sleep(1.5)
    offboard.start()
    wait_for(lambda: telemetry.position_velocity_ned().position.north_m > 4)
    print("mode", telemetry.flight_mode().name)
    action.land()
    wait_for(lambda: not telemetry.armed())
"""


@realtime
def test_mavsdk_arms_and_flies_the_px4_stand_in(stack):
    (port,) = free_ports(1, stack)
    airfield = stand_ins(stack, swap(((0, 0, 5), (0, 0, 5))), {1: port})
    said = subprocess.check_output([sys.executable, "-c", MAVSDK_FLIGHT, str(port)], text=True, timeout=90)
    east, north, up = airfield.position[0]
    assert "mode OFFBOARD" in said
    assert (north > 4, east / north, up) == (True, pytest.approx(0.5, abs=0.1), 0)


@pytest.mark.parametrize(
    ("options", "faults", "message"),
    [
        (["--board", "1=udpout:127.0.0.1:9"], None, "needs --fleet"),
        (["--sitl", "1=14540"], None, "expected ID=CONNECTION"),
        (["--serial", "9"], None, "no drone 9"),
        ([], "faults:\n  - {kind: kill, drones: [9]}", "faults.yaml:2: faults[0]: there is no drone 9"),
        ([], "faults:\n  - {kind: crash}", "faults.yaml:2: faults[0].kind"),
        (["--sitl", "1=udpin:127.0.0.1:9"], "faults: [{kind: wind}]", "cannot do `wind` with the external drone 1"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(cli, options, faults, message):
    if faults:
        Path("faults.yaml").write_text(faults)
    status, _, err = cli("hil", SWAP, *options, *["--faults", "faults.yaml"] * bool(faults))
    assert (status, message in err, Path("out").exists()) == (2, True, False), err


def test_intruders_are_refused_since_no_drone_could_see_them(cli):
    Path("mission.yaml").write_text(head_on(sim={"intruders": [{}]}).model_dump_json())
    assert "sim.intruders" in cli("hil", "mission.yaml")[2]
