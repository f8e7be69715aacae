"""`make fleet-test`: deployment to three boards over real SSH. It runs inside a network namespace of its own.

The tests are the steps of one story, and go in order.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from boards import Board
from namespaces import open_hub
from volery import load_bundle, load_mission
from volery.autopilot.wire import Connection, Wire
from volery.onboard.plan import as_flown
from volery_sim.hil.airfield import Airfield
from volery_sim.hil.rig import Rig
from workshop import FOLDER, NATIVE, ROOT, VOLERY

# Stands between volery and ssh, and spoils what is sent to board 2.
MEDDLER = """#!{python}
import os, subprocess, sys
if "ssh://10.7.0.2" not in sys.argv or " agent.sh receive " not in sys.argv[-1]:
    os.execv("{ssh}", sys.argv)
data = bytearray(sys.stdin.buffer.read())
data[len(data) // 2] ^= 1
sys.exit(subprocess.run(["{ssh}", *sys.argv[1:]], input=data).returncode)
"""


def volery(*arguments, **options):
    done = subprocess.run([*VOLERY, *map(str, arguments), "--json"], capture_output=True, text=True, **options)
    assert done.stdout, done.stderr
    assert not [path for path in Path("keys").glob("*_secret") if secret_of(path) in done.stdout + done.stderr]
    return done.returncode, json.loads(done.stdout)


def secret_of(path):
    return path.read_text().split("secret-key = ")[1].strip().strip('"')


def edit(path, **keys):
    Path(path).write_text(yaml.safe_dump(yaml.safe_load(Path(path).read_text()) | keys))


def new_bundle(note):
    manifest = json.loads(Path("bundle/manifest.json").read_text())
    manifest["sha256"]["note"] = note
    Path("bundle/manifest.json").write_text(json.dumps(manifest))
    return load_bundle("bundle").fingerprint


def flying(key):
    """What each drone's running process says of itself over the link."""
    return [each.get(key) for each in volery("fleet", "status")[1]["drones"].values()]


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through `make fleet-test`"
    folder = tmp_path_factory.mktemp("fleet")
    with contextlib.chdir(folder), contextlib.ExitStack() as stack:
        open_hub()
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "operator"], check=True)
        found = [Board(number, folder, stack) for number in (1, 2, 3)]
        Path("known_hosts").write_text("".join(board.known_host for board in found))
        Path("ssh_config").write_text(
            f"User pilot\nIdentityFile {folder}/operator\nUserKnownHostsFile {folder}/known_hosts\n"
        )
        mission = yaml.safe_load((ROOT / "configs/missions/swap.yaml").read_text())
        Path("mission.yaml").write_text(yaml.safe_dump(mission | {"drones": mission["drones"][:3]}))
        shutil.copytree(load_bundle().folder, "bundle")
        drones = [
            {"id": each.host.number, "address": each.host.radio, "connection": f"udpin:{each.host.wire}:14540"}
            for each in found
        ]
        keys = {"mission": "mission.yaml", "bundle": "bundle", "ssh_config": "ssh_config", "drones": drones}
        Path("fleet.yaml").write_text(yaml.safe_dump(keys | {"image": str(FOLDER / f"image-{NATIVE}.tar.gz")}))
        volery("fleet", "init")
        for board in found:
            board.await_("echo up", "up")
        yield found


@contextlib.contextmanager
def autopilot(board):
    """A stand-in on that board's wire."""
    number = board.host.number
    with contextlib.ExitStack() as stack:
        airfield = Airfield(as_flown(load_mission("mission.yaml")), {number: ("px4", number)})
        wire = stack.enter_context(contextlib.closing(Wire(Connection("udpout", board.host.wire, 14540))))
        airfield.advance()
        standin = airfield.standins[number]
        standin.armed, standin._mind_itself = True, lambda step_s: None
        with Rig(airfield, {number: wire}, stack).running():
            yield


def test_a_dry_run_says_what_would_be_sent_and_changes_nothing(boards):
    status, result = volery("fleet", "deploy", "--bench", "--dry-run")
    assert (status, result["drones"]["1"]["moved"]) == (0, ["image", "bundle", "mission", "fleet file"])
    assert not (boards[0].root / "var/lib/volery").exists()


def test_a_host_with_an_unknown_key_is_sent_nothing(boards):
    known = Path("known_hosts").read_text()
    Path("known_hosts").write_text("")
    status, result = volery("fleet", "deploy", "--bench")
    Path("known_hosts").write_text(known)
    assert (status, result["failed"], "host key" in result["drones"]["1"]["words"]) == (1, [1, 2, 3], True)


def test_a_drone_whose_autopilot_is_not_heard_needs_the_operators_word(boards):
    assert "give --bench" in volery("fleet", "deploy", "--drone", 1)[1]["drones"]["1"]["words"]


def test_a_fleet_is_deployed_and_each_drone_gets_only_its_own_key(boards):
    status, result = volery("fleet", "deploy", "--bench")
    assert (status, flying("bundle")) == (0, [load_bundle().fingerprint] * 3), result["drones"]["1"]["words"]
    assert flying("release") == [result["version"]] * 3
    for board in boards:
        own = f"drone-{board.host.number}.key_secret"
        assert board.ssh("find /var/lib/volery -name '*_secret' -printf '%f %m'") == f"{own} 600"
        journal = board.ssh("journalctl -o cat")
        assert not [path for path in Path("keys").glob("*_secret") if secret_of(path) in journal]
    assert {each["words"] for each in volery("fleet", "deploy", "--bench")[1]["drones"].values()} == {"up to date"}


def test_the_deployed_fleet_flies_and_its_logs_make_a_report(boards):
    wires = [f"--board={each.host.number}=udpout:{each.host.wire}:14540" for each in boards]
    status, result = volery("hil", "mission.yaml", "--fleet", "fleet.yaml", *wires)
    assert (status, result["landed"]) == (0, 3), result["failures"]
    time.sleep(3)  # for the logs to be finished
    assert sorted(volery("fleet", "logs")[1]["drones"]["2"]["moved"]) == ["drone-2-0001.mcap", "drone-2-0001.tlog"]
    assert volery("fleet", "logs")[1]["drones"]["2"]["moved"] == []
    assert volery("report", "logs")[1]["verdict"] == "no breach"


def test_a_new_bundle_goes_alone_and_is_rolled_back(boards):
    before, after = flying("bundle"), new_bundle("second")
    status, result = volery("fleet", "deploy", "--bench")
    assert (status, [each["moved"] for each in result["drones"].values()], flying("bundle")) == (
        0,
        [["bundle"]] * 3,
        [after] * 3,
    )
    assert (volery("fleet", "rollback", "--bench")[0], flying("bundle")) == (0, before)
    assert "no earlier version" in volery("fleet", "rollback", "--bench")[1]["drones"]["1"]["words"]


def test_a_corrupt_bundle_an_unreachable_drone_and_an_armed_one_are_named_and_keep_their_version(boards, tmp_path):
    before, _ = flying("release"), new_bundle("third")
    (tmp_path / "ssh").write_text(MEDDLER.format(python=sys.executable, ssh=shutil.which("ssh")))
    (tmp_path / "ssh").chmod(0o755)
    boards[0].host.drop("")
    with autopilot(boards[2]):
        boards[2].await_("cut -d' ' -f2 /run/volery/pulse", "busy")
        status, result = volery(
            "fleet", "deploy", "--bench", env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        )
        assert "armed" in volery("fleet", "logs", "--drone", 3)[1]["drones"]["3"]["words"]
    boards[0].host.drop()
    said = [each["words"] for each in result["drones"].values()]
    assert (status, result["failed"], flying("release")) == (1, [1, 2, 3], before)
    assert ("SSH to 10.7.0.1 failed" in said[0], "bundle: it arrived corrupt" in said[1], "armed" in said[2]) == (
        True,
    ) * 3, said


def test_with_its_runtime_stopped_an_armed_drone_is_still_refused(boards):
    boards[2].ssh("systemctl stop volery")
    with autopilot(boards[2]):
        assert "armed" in volery("fleet", "deploy", "--bench", "--drone", 3)[1]["drones"]["3"]["words"]
    boards[2].ssh("systemctl start volery")


def test_a_transfer_cut_halfway_leaves_the_old_version_and_is_taken_up_again(boards):
    before, image = flying("release"), Path("image.tar.gz")
    data = bytearray(Path(yaml.safe_load(Path("fleet.yaml").read_text())["image"]).read_bytes())
    data[4] += 1  # the time in its gzip header, so that it is a new image
    image.write_bytes(data)
    edit("fleet.yaml", image=str(image))
    boards[1].host.drop(f"quota over {len(data) // 2} bytes")
    status, result = volery("fleet", "deploy", "--bench", "--drone", 2)
    boards[1].host.drop()
    assert (status, result["failed"], flying("release")) == (1, [2], before)
    assert result["drones"]["2"]["words"].startswith("the image: ")
    status, result = volery("fleet", "deploy", "--bench", "--drone", 2)
    assert (status, 0.4 < result["drones"]["2"]["moved_bytes"] / len(data) < 0.7) == (0, True), result


def test_a_half_updated_fleet_is_plain_is_a_no_go_and_rolls_back_to_one_version(boards):
    assert len(set(flying("release"))) == 2
    table = subprocess.check_output(
        [*VOLERY, "fleet", "status", "--once"], text=True, env=os.environ | {"COLUMNS": "200"}
    )
    assert "2 different versions" in table
    assert not volery("fleet", "check", "--wait", 1)[1]["go"]
    words = [each["words"][:10] for each in volery("fleet", "rollback", "--bench")[1]["drones"].values()]
    assert (words, len(set(flying("release")))) == (["left alone", "rolled bac", "left alone"], 1)


@pytest.mark.parametrize(
    ("keys", "message"), [({"provider": "cuda"}, "self-test failed"), ({"listen": "10.9.9.9"}, "put back")]
)
def test_a_version_that_fails_its_self_test_or_does_not_start_leaves_the_old_one(boards, keys, message):
    before = flying("release")
    edit("fleet.yaml", image=str(FOLDER / f"image-{NATIVE}.tar.gz"), defaults=keys)
    status, result = volery("fleet", "deploy", "--bench", "--drone", 1)
    assert (status, message in result["drones"]["1"]["words"], flying("release")) == (1, True, before), result


def test_the_watchdog_restarts_a_hung_loop_and_the_runtime_starts_at_boot(boards):
    board, release = boards[0], flying("release")[0]
    first = flying("session")[0]
    board.ssh("podman kill --signal STOP volery")
    board.await_("journalctl -u volery -o cat | grep -c -m 1 'Watchdog timeout'", "1")
    board.await_("systemctl is-active volery", "active")
    assert flying("session")[0] not in (first, None)
    board.power_off()
    board.boot()
    board.await_("systemctl is-active volery", "active")
    assert flying("release")[0] == release
