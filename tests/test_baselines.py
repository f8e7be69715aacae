import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import Rig, head_on, mission
from volery import load_bundle, load_mission
from volery.numeric.vec_type import Vec
from volery_sim.campaign import reduction
from volery_trainer.baselines.methods import Method
from volery_trainer.baselines.milp import plan_by_milp
from volery_trainer.baselines.orca import escape
from volery_trainer.tuning import Candidate, compromise, front_of

TOWER = {"obstacles": [{"shape": "cylinder", "base": [0, 25, 0], "radius": 3, "height": 60}]}
THREE = ((-40, 0, 30), (40, 0, 30)), ((40, 0, 30), (-40, 0, 30)), ((-40, 25, 30), (40, 25, 30))
VECTORS = st.tuples(*[st.floats(-20, 20)] * 3).map(np.array)


@pytest.mark.parametrize("method", ["game", "boids", "consensus", "orca", "ant-colony", "milp"])
def test_each_baseline_passes_a_head_on_meeting_and_a_tower_and_repeats_itself(cli, method):
    Path("mission.yaml").write_text(mission(*THREE, site=TOWER).model_dump_json())
    arguments = "evaluate", "mission.yaml", "--method", method, "--runs", 2, "--workers", 1, "--json"
    status, result, _ = cli(*arguments)
    assert (status, result["arrived"], result["breaches"]) == (0, 6, 0)
    assert result["slowdown"]["mean"] < 2
    assert ("barrier_offset_m" in result) == (method == "game")
    assert cli(*arguments)[1] == result


def test_independent_ppo_flies_its_own_bundle_with_no_barrier_and_a_failure_can_be_repeated(cli):
    Path("mission.yaml").write_text(head_on().model_dump_json())
    Path("ppo.yaml").write_text(
        "algorithm: ippo\ndrills: [agile]\nupdates: 2\nbatch: 4\ntest_flights: 1\nparallel_flights: 2"
    )
    assert (cli("train", "ppo.yaml", "--workers", 1)[0], cli("export", "runs/ppo")[0]) == (0, 0)
    options = "--method", "ippo", "--bundle", "runs/ppo/bundle", "--runs", 1, "--json"
    status, result, _ = cli("evaluate", "mission.yaml", *options)
    assert (status, result["arrived"], result["breaches"], result["failed_drones"]) == (1, 2, 1, 2)
    assert cli(*shlex.split(result["reproduce"][0])[1:], "--json")[1]["min_separation_m"] == result["min_separation_m"]


def test_consensus_pulls_a_scattered_formation_together_and_boids_does_not():
    drones = [{"id": index, "start": (-90 + 20 * index, 20 - 20 * index, 30)} for index in range(3)]
    flown = mission(drones=drones, formation={"shape": "line", "spacing": 20, "goal": (90, 0, 30)})
    errors_m = [
        Method(name, load_bundle(), {"cohesion": 0.2, "speed": 0.6}).fly(flown, 0)["formation_error_m"]
        for name in ("consensus", "boids")
    ]
    assert errors_m[0] < 0.7 * errors_m[1]


@given(VECTORS, VECTORS)
def test_orcas_change_of_velocity_just_grazes_the_other_within_the_horizon(offset, closing):
    offset = offset + np.copysign(3, offset)
    normal, depth = escape(Vec(*offset), Vec(*closing), 5.0, 4.0, 0.1)
    changed = closing + depth * np.array([normal.x, normal.y, normal.z])
    when_s = np.clip(offset @ changed / (changed @ changed), 0, 4)
    assert np.linalg.norm(offset - changed * when_s) == pytest.approx(5, abs=1e-4)


def test_the_milp_keeps_to_the_limits_and_is_near_the_best_time_alone():
    (step_s, positions, velocities), _ = plan_by_milp(mission(((-60, 0, 30), (60, 0, 30))))
    assert np.linalg.norm(velocities, axis=2).max() <= 10
    assert np.linalg.norm(np.diff(velocities, axis=1), axis=2).max() / step_s <= 2
    assert step_s * (np.linalg.norm(positions[0] - (60, 0, 30), axis=1) < 1).argmax() < 1.3 * 17


def test_energy_and_path_are_those_of_the_best_straight_flight():
    flight = Method("game", load_bundle()).fly(mission(((-60, 0, 30), (60, 0, 30)), sim={"position_error": 0}), 0)
    assert flight["energy"] == pytest.approx(2**2 * 10, rel=0.15)  # 5 s of full thrust at each end
    assert flight["mean_path_m"] == flight["longest_path_m"] == pytest.approx(120, abs=1)
    assert flight["barrier_offset_m"] < 0.05


def candidate(*objectives):
    return Candidate({}, *objectives)


def test_the_compromise_is_the_knee_of_the_front_and_never_trades_a_failure_for_time():
    knee = candidate(0, 1.22, 0.62)
    tried = [candidate(0, 1.2, 0.9), knee, candidate(0, 1.6, 0.6), candidate(0, 1.7, 0.7), candidate(0.1, 1.0, 0.5)]
    assert len(front_of(tried)) == 4
    assert compromise(front_of(tried)) == knee


def test_tune_plots_a_front_and_prints_keys_that_a_mission_takes(cli):
    flown = head_on()
    Path("mission.yaml").write_text(flown.model_dump_json(exclude={"policy"}))
    arguments = "tune", "mission.yaml", "--population", 4, "--generations", 2, "--runs", 1, "--workers", 1
    result = cli(*arguments, "--json")[1]
    assert len(result["tried"]) == 8
    assert result["compromise"] in result["front"]
    assert result["fastest"]["slowdown"] <= result["before"]["slowdown"]
    assert 'id="front"' in Path(result["report"]).read_text()
    keys = [line.strip() for line in cli(*arguments)[1].splitlines() if "policy:" in line][1]
    Path("tuned.yaml").write_text(flown.model_dump_json(exclude={"policy"})[:-1] + f", {keys}}}")
    assert load_mission("tuned.yaml").policy.weights.model_dump() == result["compromise"]["settings"]
    again = cli("evaluate", "tuned.yaml", "--first-seed", 1000, "--runs", 1, "--json")[1]
    assert again["flights"][0]["capped_slowdown"] == result["compromise"]["slowdown"]


def test_a_missions_weights_scale_the_utility():
    plain, scaled = (
        Rig(head_on(policy={"weights": {"nearness": factor}})).pilots[0].game.utilities for factor in (1, 2)
    )
    assert (scaled["nearness"] == 2 * plain["nearness"]).all()


def test_a_paired_interval_finds_a_small_gain_under_large_shared_noise():
    baseline = np.random.default_rng(0).uniform(1, 10, 30)
    found = reduction(0.95 * baseline + np.random.default_rng(1).normal(0, 0.05, 30), baseline)
    assert 0.04 < found["low"] < 0.05 < found["high"] < 0.06
