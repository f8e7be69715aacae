import numpy as np
import pytest
from filterpy.kalman import IMMEstimator, KalmanFilter
from hypothesis import given
from hypothesis import strategies as st

from helpers import Rig, head_on, mission
from volery import Barometer, Gps, Imu, Odometry, Pilot, VisionFix, VisionVelocity
from volery.failsafe import Action, Cause
from volery.numeric.records import one
from volery.perception import imm
from volery.perception.inertial import ACCEL_BIAS, JAMMED
from volery.perception.navigator import LATENCY_S, Navigator
from volery_ground.logs.fusing import fuse_samples
from volery_sim.raw_sensors import RawSensors
from volery_sim.simulate import simulate

CLOCK_S = np.arange(0, 40, 0.01)
VELOCITIES = np.column_stack([3 * np.sin(0.7 * CLOCK_S), 2 - 2 * np.cos(CLOCK_S), np.sin(0.4 * CLOCK_S)])
POSITIONS = 0.01 * (VELOCITIES.cumsum(axis=0) - VELOCITIES / 2)


def samples_of(*faults, seed=0):
    faults = head_on(sim={"sensor_faults": faults}).sim.sensor_faults
    sensors, samples = RawSensors(faults, np.random.default_rng(seed)), []
    for now in range(10, len(CLOCK_S), 10):
        samples += sensors.measure(
            CLOCK_S[now - 10], CLOCK_S[now], POSITIONS[now], VELOCITIES[now - 10 : now + 1], 0.01
        )
    return samples


def errors_of(estimate):
    return np.linalg.norm(estimate.position - POSITIONS[np.round(100 * estimate.time_s).astype(int)], axis=1)


def test_the_imm_agrees_with_filterpy_on_a_linear_case():
    step, noises, variances = np.array([[1, 0.1], [0, 1]]), (1e-3, 0.5, 1e-3), (0.25, 0.25, 25.0)
    filters = [KalmanFilter(2, 1) for _ in noises]
    bank = one(imm.Bank, weights=[0.8, 0.1, 0.1])
    rng = np.random.default_rng(0)
    for each, noise, variance in zip(filters, noises, variances, strict=True):
        each.F, each.H, each.Q, each.R = step, np.array([[1.0, 0]]), noise * np.eye(2), np.array([[variance]])
    reference = IMMEstimator(filters, np.array([0.8, 0.1, 0.1]), 0.91 * np.eye(3) + 0.03)
    bank.covariances[:, :2, :2] = np.eye(2)
    for index in range(150):
        value = np.sin(index / 8) * (index > 50) + rng.normal(0, 4 if index > 100 else 0.5)
        reference.predict()
        reference.update(np.array([value]))
        imm.mix(bank, 0.03)
        for model in range(imm.MODELS):
            bank.means[model, :2] = step @ bank.means[model, :2]
            bank.covariances[model, :2, :2] = step @ bank.covariances[model, :2, :2] @ step.T + noises[model] * np.eye(
                2
            )
            imm.observe(bank, model, 0, imm.UNUSED, value, variances[model])
        imm.reweigh(bank)
        assert bank.weights == pytest.approx(reference.mu, abs=1e-9)
        assert [imm.mean_of(bank, state) for state in (0, 1)] == pytest.approx(reference.x.ravel())
        assert [imm.variance_of(bank, state) for state in (0, 1)] == pytest.approx(np.diag(reference.P))


@pytest.mark.parametrize("kind", ["dropout", "noise", "offset"])
def test_the_estimate_stays_close_and_honest_through_gps_faults(kind):
    faults = (
        {"sensor": "gps", "kind": kind, "start": 15, "duration": 8},
        {"sensor": "vision", "start": 28, "duration": 5},
    )
    estimate = fuse_samples(samples_of(*faults))
    assert np.sqrt(np.square(errors_of(estimate)).mean()) < 0.2
    assert (errors_of(estimate) < 3.5 * estimate.sigma_m).mean() > 0.97


def test_interference_switches_the_model_and_the_bias_is_learned():
    navigator, samples, jammed = Navigator(), samples_of({"sensor": "gps", "kind": "noise", "start": 30}), {}
    for sample in samples:
        if isinstance(sample, Imu):
            sample.specific_force[2] += 0.5
        navigator.add(sample, sample.time_s)
        navigator.solve(sample.time_s)
        jammed[round(sample.time_s)] = navigator.aided.inertial.bank.weights[JAMMED]
    true_bias = 0.5 + RawSensors((), np.random.default_rng(0)).bias[2]
    assert jammed[28] < 0.1 < 0.9 < jammed[35]
    assert imm.mean_of(navigator.aided.inertial.bank, ACCEL_BIAS + 2) == pytest.approx(true_bias, abs=0.02)


def test_wild_fixes_are_gated_and_counted():
    samples = samples_of()
    spoilt = [each for each in samples if isinstance(each, VisionFix)][50::40]
    for fix in spoilt:
        fix.position[0] += 30
    estimate = fuse_samples(samples)
    assert estimate.dropped == len(spoilt)
    assert errors_of(estimate)[20:].max() < 0.5


@given(st.integers(0, 1000))
def test_late_and_shuffled_samples_give_the_very_same_estimate(seed):
    samples, rng, fixes = samples_of()[:700], np.random.default_rng(seed), []
    for most_late_s in (0.0, 0.9 * LATENCY_S):
        navigator = Navigator()
        arrivals_s = [each.time_s + most_late_s * rng.random() * (each.time_s > 1) for each in samples]
        for index in np.argsort(arrivals_s, kind="stable"):
            navigator.add(samples[index], arrivals_s[index])
            navigator.solve(arrivals_s[index] - 1e-6)
        navigator.solve(samples[-1].time_s + LATENCY_S)
        fixes.append(navigator.fix)
    assert fixes[0] == pytest.approx(fixes[1], abs=1e-9)


def test_vision_velocity_holds_the_estimate_when_every_fix_is_gone():
    samples = samples_of({"sensor": "gps", "start": 10}, {"sensor": "vision", "start": 10})
    rng = np.random.default_rng(0)
    flow = [
        VisionVelocity(CLOCK_S[now], VELOCITIES[now] + rng.normal(0, 0.1, 3), 0.1)
        for now in range(10, len(CLOCK_S), 10)
    ]
    aided = fuse_samples(sorted(samples + flow, key=lambda sample: sample.time_s))
    assert errors_of(aided)[-1] < min(0.7, errors_of(fuse_samples(samples))[-1] / 3)


@pytest.mark.parametrize(
    "sample",
    [
        Imu(1.0, (0, 0, np.nan), (0, 0, 0)),
        Imu(1.0, (0, 9.8), (0, 0, 0)),
        Gps(1.0, (0, 0, 0), (0, 0, 0), 0.0, 0.1),
        Gps(0.1, (0, 0, 0), (0, 0, 0), 1.0, 0.1),
        Barometer(9.0, 10.0, 0.5),
        VisionFix(0.9, (0, 0, 30), 0.1),
    ],
    ids=["nan", "short", "no sigma", "too late", "from the future", "repeated"],
)
def test_a_bad_raw_sample_is_dropped_and_counted(sample):
    pilot = Pilot(mission(((0, 0, 30), (9, 0, 30))), 1)
    for time_s in (0.5, 0.6, 0.7, 0.8, 0.9):
        pilot.step(time_s, [VisionFix(time_s, (0, 0, 30), 0.1)])
    assert np.isfinite(pilot.step(1.0, [sample]).acceleration).all()
    assert pilot.dropped == {"bad_sample": 1}


def test_a_navigation_solution_is_used_as_it_is_and_not_fused_with_raw_sensors():
    pilot = Pilot(mission(((0, 0, 30), (0, 0, 30))), 1)
    for time_s in np.arange(0, 2, 0.05):
        pilot.step(time_s, [Odometry(time_s, (0, 0, 30), (0, 0, 0), 0.2), Gps(time_s, (1, 0, 30), (0, 0, 0), 0.1, 0.1)])
    assert (*pilot.drone.body.position, pilot.drone.body.sigma_m) == (0, 0, 30, 0.2)


def test_a_fleet_flies_on_raw_sensors_alone():
    assert simulate(head_on(sim={"raw_sensors": True})).passed


def test_a_drone_that_loses_its_fixes_widens_its_margin_and_slows():
    faults = [{"sensor": sensor, "start": 6} for sensor in ("gps", "vision")]
    rig = Rig(
        mission(
            ((-95, -95, 30), (95, 95, 30)),
            ((95, -95, 30), (95, -95, 30)),
            sim={"raw_sensors": True, "sensor_faults": faults},
        )
    )
    rig.fly(6)
    before = rig.speed(), rig.pilots[1].drone.peers[0].sigma_m
    rig.fly(8)
    assert rig.speed() < 0.7 * before[0]
    assert rig.pilots[1].drone.peers[0].sigma_m > 5 * before[1]


@pytest.mark.parametrize("jump", [(5, 0, 0), (0, 0, 5)], ids=["level", "vertical"])
def test_a_jump_in_the_estimate_causes_no_lunge_and_the_peers_learn_of_it(jump):
    def jumped(index, fix):
        return [Odometry(fix.time_s, fix.position + np.multiply(jump, index == 0), fix.velocity, 0.2)]

    rig = Rig(mission(((0, 0, 30), (0, 0, 30)), ((40, 0, 30), (40, 0, 30))))
    rig.fly(2)
    assert (rig.fly(0.3, jumped).action, rig.commands[0].causes) == (Action.CAUTION, Cause.ESTIMATE_JUMP)
    assert 5 * rig.pilots[1].drone.peers[0].sigma_m > 5
    speeds = [(rig.fly(0.05, jumped), rig.speed())[1] for _ in range(400)]
    assert max(speeds) < 1
    assert rig.commands[0].action is Action.FLY


@pytest.mark.parametrize(
    ("name", "seconds"), [("aerialist_mission1.ulg", 43), ("log171.bin", 243), ("cuav_flight.tlog", 589)]
)
def test_fuse_follows_each_autopilots_log_and_reads_a_cut_one_as_far_as_it_goes(cli, data, tmp_path, name, seconds):
    status, result, _ = cli("fuse", data / "logs" / name, "--json")
    assert status == 0
    assert result["time_s"][-1] == pytest.approx(seconds, abs=3)
    assert len(result["time_s"]) == len(result["position"]) == len(result["position_sigma"])
    whole = (data / "logs" / name).read_bytes()
    (tmp_path / name.upper()).write_bytes(whole[: len(whole) // 2 + 1])
    status, cut, _ = cli("fuse", name.upper(), "--json")
    assert (status, 0.2 * seconds < cut["time_s"][-1] < 0.8 * seconds) == (0, True)
    assert cut["position"][:-10] == result["position"][: len(cut["position"]) - 10]


def test_withheld_gps_shows_in_the_sigma(cli, data):
    _, result, _ = cli("fuse", data / "logs/log171.bin", "--drop-gps", "100:115", "--json")
    before, during, after = np.interp([99, 114.5, 135], result["time_s"], result["position_sigma"])
    assert during > 2 * max(before, after)


def test_a_log_without_gps_says_so(cli, data, tmp_path):
    (tmp_path / "indoors.ulg").write_bytes(
        (data / "logs/aerialist_mission1.ulg").read_bytes().replace(b"_gps", b"_xyz")
    )
    status, _, err = cli("fuse", "indoors.ulg")
    assert (status, "indoors.ulg: the log has no GPS" in err) == (2, True)


@pytest.mark.parametrize("name", ["junk.ulg", "junk.bin", "junk.tlog", "junk.txt"])
def test_a_file_that_is_no_log_is_refused(cli, tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(3000))
    status, out, err = cli("fuse", name)
    assert (status, out, name in err) == (2, "", True)


def test_a_lasting_gps_offset_with_no_second_source_shows_in_the_sigma():
    estimate = fuse_samples(samples_of({"sensor": "gps", "kind": "offset", "start": 20}, {"sensor": "vision"}))
    assert np.interp(24, estimate.time_s, estimate.sigma_m) > 2 * np.interp(19, estimate.time_s, estimate.sigma_m)
