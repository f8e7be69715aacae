"""The flight recorder, and replay."""

import json
import math
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory

from helpers import ROOT, Rig, head_on, hover, mission, scenario
from volery import Detection, Imu, InputError, Odometry, PointCloud, RecordedPilot, VehicleStatus, load_bundle
from volery.mission.fingerprint import fingerprint
from volery.record import spool
from volery.record.in_process import InProcess
from volery.record.reader import Log
from volery.record.replay import again, otherwise
from volery.stages.utility import tight_utility

ALONE = mission(((0, 0, 30), (50, 0, 30)), sensors={"range": {"range": 30}})


def record(flown, seconds, folder, drone_id=1):
    """Flies everyone, and gives the first drone's log."""
    rig = Rig(flown)
    with RecordedPilot(flown, drone_id, logs=folder) as rig.pilots[0]:
        rig.fly(seconds)
    return max(folder.glob("*.mcap"))


def replayed(path):
    with Log(path) as log:
        return list(again(log)), log.is_whole


@pytest.fixture(scope="module")
def meeting(tmp_path_factory):
    return record(head_on(), 12, tmp_path_factory.mktemp("logs"))


def test_the_official_reader_finds_foxgloves_schemas_the_hashes_and_the_decisions(meeting):
    with meeting.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        summary, (metadata,) = reader.get_summary(), reader.iter_metadata()
        drawn = {each.channel.topic: each.decoded_message for each in reader.iter_decoded_messages(["/pose", "/scene"])}
        decisions = [json.loads(message.data) for _, _, message in reader.iter_messages("/decision")]
    assert {schema.name for schema in summary.schemas.values()} >= {"foxglove.PoseInFrame", "foxglove.SceneUpdate"}
    hashes = metadata.metadata["mission"], metadata.metadata["bundle"]
    assert hashes == (fingerprint(head_on()), load_bundle().fingerprint)
    assert (len(decisions), drawn["/pose"].pose.position.x) == (240, decisions[-1]["position"][0])
    assert len(drawn["/scene"].entities[0].spheres) == 2
    assert all(0 < sum(each["stages_us"].values()) <= each["cycle_us"] + 1 for each in decisions)
    assert {each["peers"][0]["id"] for each in decisions} == {2}


def test_the_log_says_what_the_barrier_changed_and_why(tmp_path):
    pilot = RecordedPilot(head_on(), 1, logs=tmp_path)
    with pilot:
        pilot.step(0, [Odometry(0, (-40, 0, 58), (0, 0, 3), 0.1)])
        pilot.step(5, [])
    with Log(tmp_path / "drone-1-0001.mcap") as log:
        first, second = log.decisions()
    assert (first["binding"], first["action"]) == ("site.bounds", "FLY")
    assert (second["action"], second["allowed"] != second["wanted"]) == ("HOLD", True)
    assert {"STALE_STATE", "LATE_CYCLE"} <= set(second["causes"])


@pytest.mark.parametrize("name", ["intruders", "doorway-thin", "formation-v", "outage-blackout"])
def test_replay_gives_every_command_to_the_last_bit(tmp_path, name):
    cycles, whole = replayed(record(scenario(name, raw_sensors=name == "intruders"), 7, tmp_path))
    assert (len(cycles), whole, all(cycle.is_exact for cycle in cycles)) == (140, True, True)


def test_a_log_holds_its_own_map_and_orders(tmp_path):
    (tmp_path / "wall.map").write_text("type octile\nheight 2\nwidth 2\nmap\n@.\n.@\n")
    wall = {"shape": "voxels", "file": tmp_path / "wall.map", "origin": (-10, -10, 0), "size": (10, 10, 40)}
    rig = Rig(flown := head_on(site={"obstacles": [wall]}))
    with RecordedPilot(flown, 1, logs=tmp_path) as rig.pilots[0]:
        for order in (lambda pilot: pilot.set_goal((0, 50, 9)), RecordedPilot.hold, RecordedPilot.land):
            order(rig.pilots[0])
            rig.fly(1)
    (tmp_path / "wall.map").unlink()
    cycles, _ = replayed(tmp_path / "drone-1-0001.mcap")
    assert all(cycle.is_exact for cycle in cycles)
    assert [cycles[index].logged["action"] for index in (10, 30, 50)] == ["FLY", "HOLD", "LAND"]


numbers = st.one_of(st.floats(-3, 3), st.floats(), st.floats(width=32).map(np.float32), st.integers(), st.none())
vectors = st.one_of(st.tuples(numbers, numbers, numbers), st.just(np.float32([0.1, 0, 30])), st.text(), st.binary())
clouds = st.integers(0, 99).map(lambda count: np.random.default_rng(count).normal(20, 9, (count, 3)).astype("f4"))
times = st.floats(0, 0.3)
samples = st.one_of(
    st.builds(Odometry, times, vectors, vectors, numbers),
    st.builds(Imu, times, vectors, vectors),
    st.builds(Detection, times, st.sampled_from(["radar", "sonar"]), vectors, numbers, numbers),
    st.builds(PointCloud, times, vectors, clouds),
    st.builds(VehicleStatus, times, numbers),
    st.just(object()),
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.lists(samples, max_size=4), st.lists(st.binary() | st.none(), max_size=2)), min_size=1, max_size=6
    )
)
def test_whatever_a_pilot_is_given_replays_exactly(tmp_path_factory, cycles):
    folder = tmp_path_factory.mktemp("odd")
    with RecordedPilot(ALONE, 1, logs=InProcess(folder, 10**8)) as pilot:
        for number, (given_samples, packets) in enumerate(cycles):
            hover(pilot, number / 20, iter(packets), given_samples)
    found, _ = replayed(folder / "drone-1-0001.mcap")
    assert [cycle.is_exact for cycle in found] == [True] * len(cycles)


def test_a_changed_command_is_found_and_the_exit_status_says_so(cli, meeting, monkeypatch):
    assert cli("replay", meeting, "--json")[:2] == (
        0,
        {"exact": True, "cycles": 240, "logged_cycles": 240, "differing_cycles": 0, "first_difference_s": None}
        | {"drone": 1, "whole": True},
    )
    monkeypatch.setattr("volery.stages.game.open_utility", tight_utility)
    status, out, _ = cli("replay", meeting)
    assert (status, "DIFFERS" in out) == (1, True)


def test_its_own_bundle_would_not_have_differed_and_the_classical_layers_would(cli, tmp_path):
    path = record(scenario("doorway-thin"), 12, tmp_path)
    same = cli("replay", path, "--bundle", load_bundle().folder, "--json")[1]
    other = cli("replay", path, "--classical", "--json")[1]
    assert (same["max_difference"], same["stretches"]) == (0, [])
    assert 0 < other["differing_cycles"] <= other["cycles"] == 240
    assert math.dist(other["stretches"][0]["flown"], other["stretches"][0]["other"]) > 0.3
    assert 'id="difference"' in Path(other["report"]).read_text()


def test_shadow_mode_flies_as_the_classical_layers_do_and_logs_what_the_bundle_would(cli):
    results = {}
    for mode in ("shadow", "classical"):
        Path(f"{mode}.yaml").write_text(head_on(policy={"mode": mode}).model_dump_json())
        results[mode] = cli("sim", f"{mode}.yaml", "--json")[1]
    assert [results["shadow"][key] == results["classical"][key] for key in ("energy", "min_separation_m")] == [True] * 2
    path = Path(results["shadow"]["logs"], "drone-2-0001.mcap")
    status, result, _ = cli("replay", path, "--json")
    assert (status, result["shadow"]["max_difference"] > 0) == (0, True)
    with Log(path) as log:
        assert all(
            each.command.acceleration.tolist() == each.logged["shadow"]["acceleration"]
            for each in otherwise(log, log.bundle)
        )


KILLED = """
import sys, time, volery
pilot = volery.RecordedPilot(volery.load_mission(sys.argv[1]), 1, logs=sys.argv[2])
for cycle in range(60):
    pilot.step(cycle / 20, [volery.Odometry(cycle / 20, pilot.drone.fleet.starts[0], (0, 0, 0), 0.1)])
print(pilot.sink.process.pid, flush=True)
time.sleep(99)
"""


def wait_until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def length_of(path):
    try:
        with Log(path) as log:
            return len(list(log.decisions())), log.is_whole
    except InputError:
        return 0, False


@pytest.mark.parametrize("writer_too", [False, True])
def test_a_log_cut_by_kill_9_opens_and_replays(cli, writer_too):
    path = Path("logs/drone-1-0001.mcap")
    command = [sys.executable, "-c", KILLED, ROOT / "configs/missions/field.yaml", "logs"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        writer = int(process.stdout.readline())
        if writer_too:
            wait_until(lambda: length_of(path) == (60, False))  # it saves by itself, with no more coming
            os.kill(writer, signal.SIGKILL)
        process.kill()
    wait_until(lambda: length_of(path) == (60, not writer_too))
    recovered = cli("report", "logs", "--json")[1]["recovered"]
    assert len(recovered) == writer_too
    for each in (path, *recovered):
        assert [cli("replay", each, "--json")[1][key] for key in ("exact", "cycles")] == [True, 60]
    with Path([path, *recovered][-1]).open("rb") as file:
        assert len(list(make_reader(file, validate_crcs=True).iter_messages("/decision"))) == 60


@settings(max_examples=12)
@given(st.floats(0, 1), st.booleans())
def test_a_log_cut_or_damaged_anywhere_replays_as_far_as_it_goes_or_is_refused(tmp_path_factory, meeting, share, cut):
    data, path = bytearray(meeting.read_bytes()), tmp_path_factory.mktemp("cut") / "cut.mcap"
    place = len(data) - 1 - int(share**3 * (len(data) - 1))
    data[place:] = b"" if cut else bytes([data[place] ^ 1]) + data[place + 1 :]
    path.write_bytes(data)
    try:
        assert all(cycle.is_exact for cycle in replayed(path)[0])
    except InputError as error:
        assert str(path) in str(error)


def flood(pilot, cycles, first=0):
    noise = np.random.default_rng(first)
    return [hover(pilot, number / 20, [noise.bytes(50_000)]) for number in range(first, first + cycles)]


def test_a_writer_that_hangs_holds_up_no_cycle_and_what_is_lost_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MOST_WAITING_BYTES", 200_000)
    with RecordedPilot(ALONE, 1, logs=tmp_path) as pilot:
        pilot.sink.process.send_signal(signal.SIGSTOP)
        flood(pilot, 60)
        pilot.sink.process.send_signal(signal.SIGCONT)
    cycles, whole = replayed(tmp_path / "drone-1-0001.mcap")
    assert (whole, all(cycle.is_exact for cycle in cycles)) == (True, True)
    assert 0 < pilot.dropped["unlogged_entry"] == 60 - len(cycles)


def test_a_full_disk_stops_the_log_and_not_the_flight(tmp_path):
    with RecordedPilot(ALONE, 1, logs=tmp_path) as pilot:
        resource.prlimit(pilot.sink.process.pid, resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))
        counts = iter(range(10**6))
        wait_until(lambda: flood(pilot, 1, next(counts)) and pilot.sink.problem)
        assert "no log can be written" in pilot.sink.problem
        assert flood(pilot, 5, next(counts))[-1].action.name == "FLY"
    cycles, whole = replayed(tmp_path / "drone-1-0001.mcap")
    assert (len(cycles) > 5, all(cycle.is_exact for cycle in cycles), whole) == (True, True, False)


def test_logs_stay_within_their_limit_the_oldest_go_first_and_the_end_of_a_flight_is_kept(tmp_path):
    others = [tmp_path / name for name in ("drone-2-0001.mcap", "drone-1-notes.txt", "drone-1-0001.recovered.mcap")]
    for path in others:
        path.write_bytes(b"theirs")
    for cycles, kept in ((5, ["0001"]), (5, ["0001", "0002"]), (150, ["0003"])):
        with RecordedPilot(ALONE, 1, logs=tmp_path, limit_mb=4) as pilot:
            flood(pilot, cycles)
        logs = sorted(tmp_path.glob("drone-1-????.mcap"))
        assert ([path.stem[-4:] for path in logs], sum(path.stat().st_size for path in logs) <= 4e6) == (kept, True)
    cycles, whole = replayed(logs[-1])
    assert (len(cycles), whole, cycles[30].is_exact, cycles[-1].command) == (150, True, True, None)
    assert all(path.exists() for path in others)


def test_a_folder_that_cannot_be_written_is_named_before_the_flight(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file/logs: no log can be written"):
        RecordedPilot(ALONE, 1, logs=tmp_path / "file/logs")


@pytest.mark.parametrize("command", ["replay", "report", "profile"])
@pytest.mark.parametrize("contents", [b"", b"drones: []", b"\x89MCAP0\r\n\x01" + b"\xff" * 99, None])
def test_what_is_no_log_is_refused_by_name(cli, command, contents):
    if contents is not None:
        Path("odd.mcap").write_bytes(contents)
    status, _, err = cli(command, "odd.mcap")
    assert (status, err.startswith("odd.mcap: ")) == (2, True)


@pytest.mark.parametrize("name", ["drone-1-0001.mcap", "drone-1-0002.mcap"], ids=["without arrived", "with it"])
def test_a_log_of_format_1_opens(cli, name):
    path = ROOT / "tests/released" / name
    status, result, _ = cli("report", path, "--json")
    assert (status, result["verdict"], result["recovered"]) == (1, "incomplete", [])
    with Log(path) as log:
        assert [cycle.command is not None for cycle in again(log)] == [True] * 20
