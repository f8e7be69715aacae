import json
from pathlib import Path

import onnxruntime
import pytest

from helpers import head_on
from volery import InputError, load_bundle, machine
from volery.pilot import STAGES
from volery.policy import session

QUICK = "--seconds", 1, "--peers", 3


@pytest.mark.parametrize("paced", [True, False])
def test_every_stage_is_reported_and_traced_inside_its_cycle(cli, paced):
    status, result, _ = cli("profile", *QUICK, *["--unpaced"] * (not paced), "--json")
    assert (status, tuple(result["stages_us"]), result["cycles"], result["provider"]) == (0, STAGES, 40, "cpu")
    assert list(result["cycle_us"]) == ["p50", "p99", "p99.9", "max"]
    assert (bool(result["jitter_us"]), len(result["io_us"]), result["memory_mb"]["process"] > 0) == (
        paced,
        5 * paced,
        True,
    )
    events = [event for event in json.loads(Path(result["trace"]).read_text())["traceEvents"] if event["ph"] == "X"]
    cycles, games = ([event for event in events if event["name"] == name] for name in ("cycle", "game"))
    for cycle, game in zip(cycles, games, strict=True):
        assert cycle["ts"] < game["ts"] < game["ts"] + game["dur"] < cycle["ts"] + cycle["dur"]
    assert max(cycle["dur"] for cycle in cycles) == pytest.approx(result["cycle_us"]["max"], abs=0.1)


@pytest.mark.parametrize(("budget", "status"), [(1e9, 0), (1e-3, 1)])
def test_the_budget_sets_the_exit_status(cli, budget, status):
    assert cli("profile", *QUICK, "--unpaced", "--budget", budget)[0] == status


def test_a_log_is_timed_again_beside_its_times_in_flight(cli):
    Path("mission.yaml").write_text(head_on().model_dump_json())
    flown = cli("sim", "mission.yaml", "--record", "--json")[1]
    result = cli("profile", Path(flown["logs"], "drone-1-0001.mcap"), "--unpaced", "--json")[1]
    assert (result["cycles"], list(result["in_flight_us"])) == (round(20 * flown["flight_s"]) - 10, ["whole cycle"])


def test_two_runs_are_compared(cli):
    first = cli("profile", *QUICK, "--unpaced", "--json")[1]
    first["stages_us"]["game"]["p50"] *= 4
    Path("slower.json").write_text(json.dumps(first))
    ratios = cli("profile", "--compare", "slower.json", "--compare", "out/profile/profile.json", "--json")[1]["ratios"]
    assert (ratios["game"], ratios["whole cycle"]) == ({"p50": 0.25, "p99": 1}, {"p50": 1, "p99": 1})
    assert "Not alike" in cli("profile", "--seconds", 1, "--peers", 0, "--unpaced", "--compare", "slower.json")[1]
    Path("slower.json").write_text("[1]")
    assert cli("profile", "--compare", "slower.json")[::2] == (
        2,
        "slower.json: this is not a profile. Give a profile.json, or what `volery profile --json` printed.\n",
    )


def test_providers_are_compared(cli, monkeypatch):
    monkeypatch.setattr(session, "providers", lambda: dict.fromkeys(("cpu", "twin"), "CPUExecutionProvider"))
    result = cli("profile", *QUICK, "--unpaced", "--provider", "cpu", "--provider", "Twin", "--json")[1]
    assert set(result["providers"]["twin"]["ratios"]) >= set(STAGES)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_is_absent_or_does_not_load_is_refused(monkeypatch):
    """onnxruntime 23647"""
    if "cuda" in session.providers():
        pytest.skip("this needs a build of ONNX Runtime without CUDA")
    with pytest.raises(InputError, match="has no provider `cuda`"):
        load_bundle().on("cuda")
    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    with pytest.raises(InputError, match="`cuda` did not load"):
        load_bundle().on("cuda")


def test_a_jetsons_files_give_its_model_power_mode_and_temperatures(tmp_path):
    for name, text in {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "var/lib/nvpmodel/status": "pmode:0001 fmode:fanNull",
        "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=1 NAME=7W >",
        "sys/class/thermal/thermal_zone0/type": "cpu-thermal\n",
        "sys/class/thermal/thermal_zone0/temp": "48500\n",
        "sys/class/thermal/thermal_zone1/type": "cv0-thermal\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = machine.describe(tmp_path)
    assert (found["processor"][-3:], found["power_mode"], found["temperatures_c"]) == (
        "Kit",
        "7W",
        {"cpu-thermal": 48.5},
    )
