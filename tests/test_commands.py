import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from helpers import ROOT, head_on, mission
from volery_sim.campaign import wilson_interval

VOLERY = [sys.executable, "-m", "volery_ground"]
FIELD = ROOT / "configs/missions/field.yaml"


def saved(flown, name="mission.yaml"):
    Path(name).write_text(flown.model_dump_json())
    return name


def test_the_demo_flies_eight_processes_over_sockets(tmp_path):
    result = json.loads(subprocess.check_output([*VOLERY, "demo", "--json"], cwd=tmp_path))
    assert [result[key] for key in ("drones", "processes", "arrived", "breaches")] == [8, 8, 8, 0]
    assert result["packets_heard"] > 1000
    assert Path(result["report"]).is_file()


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_no_process_outlives_the_demo(tmp_path, how):
    with subprocess.Popen(
        [*VOLERY, "demo"], cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as demo:
        while "arrived" not in demo.stderr.readline():
            assert demo.poll() is None
        children = psutil.Process(demo.pid).children(recursive=True)
        listening = [link for child in children for link in child.net_connections() if link.status == "LISTEN"]
        os.killpg(demo.pid, signal.SIGINT) if how == "ctrl-c" else demo.kill()
        errors = demo.communicate(timeout=60)[1]  # it ends when the last process that holds the pipe does
    assert [link.laddr.ip for link in listening] == ["127.0.0.1"] * 8
    assert "Traceback" not in errors
    assert demo.returncode == (130 if how == "ctrl-c" else -9)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=5)[1])


def test_sim_prints_the_margin_and_the_cap_and_repeats_itself_exactly(cli):
    status, out, _ = cli("sim", FIELD)
    assert status == 0
    assert all(item in out for item in ("position error", "packet age", "clock error", "lag", "braking", "50 m range"))
    assert cli("sim", FIELD, "--seed", 3, "--json") == cli("sim", FIELD, "--seed", 3, "--json")


def test_the_report_needs_no_network_and_keeps_a_name_as_text(cli):
    _, result, _ = cli("sim", saved(head_on(name="</title><script>alert(1)</script>")), "--json")
    page = Path(result["report"]).read_text()
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert" in page
    assert "<script src" not in page
    assert all(f'id="{name}"' in page for name in ("flight", "separation", "cycle-latency"))


def test_a_failed_flight_exits_with_1(cli):
    status, result, _ = cli("sim", saved(head_on(sim={"time_limit": 2})), "--json")
    assert (status, result["arrived"], result["mean_travel_s"]) == (1, 0, None)


def test_a_goal_that_the_margin_puts_out_of_reach_is_named(cli):
    status, out, _ = cli("sim", saved(mission(((0, 0, 5), (20, 0, 0)), sim={"time_limit": 20})))
    assert (status, "drone 1's needs 1.4 m from the bounds" in out) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sim", "absent.yaml"], "absent.yaml: cannot read"),
        (["sim", FIELD, "--seed", "-1"], "--seed"),
        (["sim", FIELD, "--bundle", "nowhere"], "nowhere/manifest.json"),
        (["sim", FIELD, "--out", FIELD / "report"], "read or written"),
        (["export", "nowhere"], "no checkpoint"),
        (["train", FIELD], "unknown key"),
        (["evaluate", FIELD, "--method", "ippo"], "configs/recipes/ippo.yaml"),
        (["evaluate", FIELD, "--method", "orca", "--set", "radios=2"], "It has: speed, radius"),
        (["evaluate", FIELD, "--method", "orca", "--set", "radius=1,5"], "with a point for decimals"),
        (["evaluate", FIELD, "--method", "orca", "--set", "radius=9"], "runs from"),
        (["evaluate", ROOT / "configs/missions/survey.yaml", "--method", "milp"], "waypoints"),
        (["evaluate", ROOT / "configs/benchmarks/swap-30.yaml", "--method", "milp", "--runs", 1], "at most 10 drones"),
        (["evaluate", FIELD, "--ray", "auto"], "HOST:PORT"),
        (["tune", FIELD, "--method", "milp"], "no settings"),
        (["simulate"], "simulate"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_without_torch_sim_runs_and_train_prints_the_install_line(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from volery_ground.cli import main; main()"
    flown, trained = (
        subprocess.run([sys.executable, "-c", script, command, FIELD], cwd=tmp_path, capture_output=True, text=True)
        for command in ("sim", "train")
    )
    assert (flown.returncode, trained.returncode) == (0, 2)
    assert "pip install '.[train]'" in trained.stderr


def test_telemetry_is_off_before_onnx_runtime_is_imported():
    script = "import os, sys, volery; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1 False\n"


def test_evaluate_gives_intervals_and_a_command_that_reproduces_each_failure(cli):
    name = saved(head_on(sim={"time_limit": 13.4, "loss": 0.3, "delay": 0.3}), "a mission; true.yaml")
    status, result, _ = cli("evaluate", name, "--runs", 8, "--workers", 2, "--json")
    assert status == 1
    assert result["success"]["low"] <= result["passed"] / 8 < result["success"]["high"]
    assert len(result["reproduce"]) == 8 - result["passed"]
    again = cli(*shlex.split(result["reproduce"][0])[1:], "--json")[1]
    failed = result["flights"][result["failed_seeds"][0]]
    assert all(failed[key] == again[key] for key in ("seed", "min_separation_m", "energy", "flight_s"))


def test_the_wilson_interval_has_its_textbook_values():
    assert wilson_interval(30, 30) == pytest.approx((0.8865, 1.0), abs=1e-4)
    assert wilson_interval(5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
