"""What can be tried of deployment with no image and no hosts. `make fleet-test` and `make image-test` do the rest."""

import gzip
import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

from bench import SWAP, Bench
from helpers import ROOT
from volery.onboard.pulse import Pulse
from volery.onboard.roster import Roster
from volery_ground.deploy import collect
from volery_ground.deploy.release import Release

AGENT = ROOT / "ground/volery_ground/deploy/agent.sh"


@pytest.fixture
def fleet(cli):
    Path("mission.yaml").write_text(SWAP.model_dump_json())
    Path("image.tar.gz").write_bytes(gzip.compress(b"an image"))
    assert cli("fleet", "init", "mission.yaml")[0] == 0
    return Path("fleet.yaml")


def test_the_self_test_passes_here_with_and_without_a_fleet(cli, fleet):
    assert cli("selftest", "--json")[1]["bundle"] == cli("selftest", fleet, "--id", 2, "--json")[1]["bundle"]
    Path("keys/drone-2.key_secret").unlink()
    assert "drone-2.key_secret" in cli("selftest", fleet, "--id", 2)[2]


def test_a_release_holds_no_secret_is_a_fleet_by_itself_and_changes_only_where_its_files_do(fleet):
    roster = Roster(fleet)
    Path("keys/ground.key").write_bytes(Path("keys/ground.key_secret").read_bytes())  # a slip of the user's
    first = Release(roster)
    for part in first.parts[1:]:
        assert b"secret-key" not in part.source
        with tarfile.open(fileobj=io.BytesIO(part.source)) as archive:
            archive.extractall("drone", filter="data")
    assert Roster(Path("drone/fleet.yaml")).fingerprints == roster.fingerprints
    assert Release(Roster(fleet)).version == first.version
    Path("mission.yaml").write_text(SWAP.model_copy(update={"name": "Another"}).model_dump_json())
    changed = [new.name for old, new in zip(first.parts, Release(Roster(fleet)).parts, strict=True) if old != new]
    assert changed == ["mission"]


def test_a_devices_name_stays_text_in_the_shell(fleet):
    name = "/dev/$(touch${IFS}ran);'\"`id`"
    fleet.write_text(
        yaml.safe_dump(yaml.safe_load(fleet.read_text()) | {"defaults": {"connection": f"serial:{name}:9600"}})
    )
    said = subprocess.check_output(
        ["sh", "-c", f'{Release(Roster(fleet)).settings[1]}\nprintf %s "$device"'], text=True
    )
    assert (said, Path("ran").exists()) == (name, False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"image": "none.tar.gz"}, "volery fleet build"),
        ({"image": "mission.yaml"}, "not a compressed image"),
        ({"bundle": "keys"}, "manifest.json"),
        ({"defaults": {"ssh": "-oProxyCommand=x"}}, "expected [USER@]HOST[:PORT]"),
    ],
)
def test_bad_input_is_refused_before_any_drone_is_called(cli, fleet, monkeypatch, keys, message):
    monkeypatch.setattr(subprocess, "Popen", None)
    fleet.write_text(yaml.safe_dump(yaml.safe_load(fleet.read_text()) | keys))
    status, _, err = cli("fleet", "deploy")
    assert (status, message in err) == (2, True), err


def test_the_health_check_follows_the_loop_and_an_update_grounds_the_drone(tmp_path):
    def agent(*arguments):
        return subprocess.run(
            ["sh", AGENT, *arguments], env=os.environ | {"VOLERY_RUN": str(tmp_path)}, capture_output=True
        )

    assert agent("alive").returncode == 1
    (tmp_path / "updating").write_bytes(agent("now").stdout)
    for state, refused in (("busy", 1), ("idle", 0)):
        pulse = Pulse(tmp_path, "abc")
        pulse.beat(state)
        assert (agent("alive").returncode, agent("refuse_if_busy").returncode, pulse.is_being_updated) == (
            0,
            refused,
            not refused,
        )
        pulse.close()
    assert agent("alive").returncode == 1
    bench = Bench()
    bench.companions[1].vitals.is_being_updated = True
    assert bench.reasons() == "1: it is being updated. Wait for that"


def test_a_drone_is_busy_from_the_start_until_it_has_landed():
    bench, states = Bench().start(), []
    companion = bench.companions[1]
    bench.run(90, lambda: states.append(companion.state(bench.clock(1))) or states[-1] == "idle")
    assert (set(states[:-1]), companion.sortie.phase.name) == ({"busy"}, "LANDED")


@pytest.mark.parametrize(("here", "kept"), [(b"abc", []), (b"another flight", [b"another flight"])])
def test_fetching_a_log_goes_on_from_what_is_here_and_loses_nothing(tmp_path, monkeypatch, here, kept):
    def extend(remote, name, size, partial):
        with partial.open("ab") as file:
            file.write(b"abcdef"[file.tell() :])

    monkeypatch.setattr(collect, "_extend", extend)
    (path := tmp_path / "drone-1-0001.mcap").write_bytes(here)
    collect._fetch(None, path, 6, "bef57ec7f53a6d40beb640a780a639c83bc29ac8a9816f1fc6c5c6dcd93c4721")
    assert [each.read_bytes() for each in sorted(tmp_path.iterdir())] == [b"abcdef", *kept]
