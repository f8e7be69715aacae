"""The estimation rows of docs/results.md. The logs, tracks and forest are read from the folder given by --data."""

import sys
import tempfile
import zipfile
from pathlib import Path

import laspy
import numpy as np
from cyclopts import run
from scipy.interpolate import make_smoothing_spline

from common import fly_seeds
from volery import Gps, Mission, load_bundle
from volery.mission.conditions import SensorFault
from volery.numeric.records import one
from volery.numeric.vec_type import Vec
from volery.perception.forecast import forecast, habitual_offset
from volery.perception.intent import FEATURES, is_due, judge
from volery.perception.tracks import MANOEUVRES, Track, begin, update
from volery_ground.logs.fusing import Estimate, fuse_samples, read_log
from volery_ground.logs.recording import Recording, finite_rows
from volery_ground.report.fusion import autopilot_track
from volery_sim.campaign import digest
from volery_sim.encounters import encounters
from volery_sim.raw_sensors import GPS_M, GPS_SPEED, RawSensors

SEED, STEP_S = 70_000, 0.01


def read_tracks(data: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each track's times from zero, and positions."""
    tracks = {}
    for path in sorted((data / "tracks").glob("*.txt")):
        rows = np.loadtxt(path, skiprows=1)
        rows = np.column_stack([np.arange(len(rows)) / 5, rows]) if rows.shape[1] == 3 else rows  # taken at 5 Hz
        tracks[path.stem] = rows[:, 0] - rows[0, 0], rows[:, 1:4]
    return tracks


def smoothed(time_s: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A path with a continuous acceleration for an IMU to feel, at 100 Hz, after a second of hover."""
    kept = slice(None, None, max(round(0.05 / np.median(np.diff(time_s))), 1))
    splines = [make_smoothing_spline(time_s[kept], axis, lam=1e-3) for axis in positions[kept].T]
    clock_s = np.arange(0, time_s[-1], STEP_S)
    velocities = np.column_stack([spline(clock_s, 1) for spline in splines]) * np.clip(clock_s - 1, 0, 1)[:, None]
    return clock_s, positions[0] + STEP_S * (velocities.cumsum(axis=0) - velocities / 2), velocities


def fusion(track: tuple[np.ndarray, np.ndarray], seed: int) -> tuple[float, float]:
    """The RMS error in 3D, and the share of the time that every axis is within 3 sigma."""
    (clock_s, positions, velocities), rng = smoothed(*track), np.random.default_rng(seed)
    spell_s = 0.2 * clock_s[-1] / 3
    starts_s = (np.arange(3) + rng.uniform(0.2, 0.8, 3)) * clock_s[-1] / 3
    kinds = rng.permutation(["dropout", "noise", "offset"])
    faults = [
        SensorFault(sensor="gps", kind=kind, start=start, duration=spell_s)
        for kind, start in zip(kinds, starts_s, strict=True)
    ]
    faults += [
        SensorFault(sensor="vision", start=(half + rng.uniform(0.3, 0.75)) * clock_s[-1] / 2, duration=5)
        for half in range(2)
    ]
    sensors, samples = RawSensors(faults, rng), []
    for now in range(10, len(clock_s), 10):
        samples += sensors.measure(
            clock_s[now - 10], clock_s[now], positions[now], velocities[now - 10 : now + 1], STEP_S
        )
    samples = [sample for sample in samples if type(sample).__name__ != "Barometer"]  # the benchmark has none
    estimate = fuse_samples(samples)
    errors = estimate.position - np.column_stack([np.interp(estimate.time_s, clock_s, axis) for axis in positions.T])
    return np.sqrt(np.square(errors).sum(axis=1).mean()), (np.abs(errors).max(axis=1) <= 3 * estimate.sigma_m).mean()


def flow_quad(path: Path) -> Recording:
    """InertialNav's tables. They hold no position of the autopilot's."""
    with zipfile.ZipFile(path) as archive:
        imu, gps, attitude, tuning = (np.loadtxt(archive.open(f"{name}.txt")) for name in ("IMU", "GPS", "ATT", "NTUN"))
    gps, course = gps[gps[:, 1] >= 3], np.radians(gps[gps[:, 1] >= 3, 11])
    fixes = [
        gps[:, 0] / 1e3 - 0.2,
        *gps[:, 6:9].T,
        gps[:, 10] * np.cos(course),
        gps[:, 10] * np.sin(course),
        gps[:, 12],
    ]
    return Recording(
        imu[0, 0] / 1e3,
        imu=finite_rows(imu[:, [0, 5, 6, 7, 2, 3, 4]] * (1e-3, *[1] * 6), 7),
        gps=np.column_stack([*fixes, np.full(len(gps), 1.0), np.full(len(gps), 0.15)]),
        barometer=tuning[::5, [0, 8]] * (1e-3, 1),
        yaw=attitude[:, [0, 4]] * (1e-3, np.pi / 180),
        autopilot=np.empty((0, 4)),
    )


def at(estimate: Estimate, name: str, time_s: float) -> np.ndarray:
    return getattr(estimate, name)[np.searchsorted(estimate.time_s, time_s - 1e-6)]


def coasting(recording: Recording, until_s: float) -> tuple[int, float, float]:
    """Withhold GPS for 5 s in every 15. The median level error at the ends, and that of constant velocity."""
    samples = [sample for sample in recording.samples() if sample.time_s < until_s]
    whole, errors = fuse_samples(samples), []
    for phase_s in range(0, 15, 1 if whole.time_s[-1] < 100 else 5):  # a short log gives few spells
        starts_s = np.arange(round(whole.time_s[0]) + 10 + phase_s, whole.time_s[-1] - 6, 15)
        withheld = [
            each
            for each in samples
            if isinstance(each, Gps) and ((starts_s < each.time_s) & (each.time_s <= starts_s + 5)).any()
        ]
        gone = set(map(id, withheld))
        coasted = fuse_samples([sample for sample in samples if id(sample) not in gone])
        for start_s in starts_s:
            straight = at(coasted, "position", start_s) + 5 * at(coasted, "velocity", start_s)
            guesses = np.array([at(coasted, "position", start_s + 5), straight])
            errors.append(np.linalg.norm((guesses - at(whole, "position", start_s + 5))[:, :2], axis=1))
    return len(errors), *np.median(errors, axis=0)


def with_simulated_gps(recording: Recording, until_s: float) -> float:
    """The log's own IMU and barometer, with GPS made from the autopilot's track. The RMS error from that track."""
    samples, rng = [sample for sample in recording.samples() if sample.time_s < until_s], np.random.default_rng(SEED)
    whole = fuse_samples(samples)
    track = autopilot_track(recording, whole)
    splines = [make_smoothing_spline(whole.time_s, axis, lam=1e-2) for axis in track.T]
    for sample in samples:
        if isinstance(sample, Gps):
            place, speed = (np.array([spline(sample.time_s, order) for spline in splines]) for order in (0, 1))
            sample.position, sample.velocity = place + rng.normal(0, GPS_M, 3), speed + rng.normal(0, GPS_SPEED, 3)
            sample.position_sigma, sample.velocity_sigma = GPS_M, GPS_SPEED
    return np.sqrt(np.square(fuse_samples(samples).position - track).sum(axis=1).mean())


def forecasts(track: tuple[np.ndarray, np.ndarray], sigma_m: float) -> tuple[float, float]:
    """The mean error 1 s ahead: ours, and that of the constant-velocity filter that does best on this track.

    Detections are the track's own rows, at most 10 a second, with no smoothing that could look ahead.
    """
    kept, model = np.unique(np.floor(track[0] / 0.1 + 1e-6), return_index=True)[1], load_bundle().intent
    clock_s, seen = track[0][kept], track[1][kept] + np.random.default_rng(SEED).normal(0, sigma_m, (len(kept), 3))
    tracked, watcher = one(Track), Vec(*(seen.mean(axis=0) + np.array([200, 0, 0])))
    begin(tracked, 0.0, Vec(*seen[0]), sigma_m)
    alphas = np.linspace(0.05, 1, 20)[:, None]  # steady-state Kalman filters, from smooth to none at all
    betas = np.minimum(4 - 2 * alphas - 4 * np.sqrt(1 - alphas), 1)
    place = seen[0] + 0 * alphas
    speed = 0.0
    guesses = []
    for time_s, step_s, measured in zip(clock_s[1:], np.diff(clock_s), seen[1:], strict=True):
        update(tracked, time_s, Vec(*measured), sigma_m)
        if is_due(tracked):
            judge(model, tracked, watcher, Vec(0, 0, 0), np.zeros(FEATURES), np.zeros(len(MANOEUVRES)))
        ahead = forecast(tracked, 1.0, watcher, habitual_offset(tracked))
        gap = measured - (place := place + step_s * speed)
        place, speed = place + alphas * gap, speed + betas * gap / step_s
        guesses.append(np.vstack([(ahead.x, ahead.y, ahead.z), place + speed]))
    truth = np.column_stack([np.interp(clock_s[1:] + 1, track[0], axis) for axis in track[1].T])
    errors = np.linalg.norm(np.array(guesses) - truth[:, None], axis=2)[20:-10].mean(axis=0)
    return errors[0], errors[1:].min()


def intent_accuracy(count: int) -> float:
    played = encounters(SEED, count, load_bundle().intent)
    return np.concatenate([each.beliefs.argmax(axis=1) == each.labels for each in played]).mean()


def forest_mission(data: Path, folder: Path) -> Mission:
    """Eight drones cross the forest below its crowns' tops, four each way, knowing nothing of it."""
    cloud = laspy.read(data / "clouds/MixedConifer.laz")
    voxels = np.unique(np.floor(cloud.xyz - cloud.header.mins).astype(int), axis=0)
    np.savetxt(
        folder / "forest.3dmap", voxels, "%d", header="voxel {} {} {}".format(*voxels.max(axis=0) + 1), comments=""
    )
    ends = [
        [(east, 15 + 20 * lane + (5 if east > 0 else 0), 13) for east in sides]
        for sides in ((-8, 98), (98, -8))
        for lane in range(4)
    ]
    return Mission.model_validate(
        {
            "vehicle": {"max_speed": 5, "max_accel": 3},
            "safety": {"separation": 3, "clearance": 0.7},
            "link": {"range": 300},
            "sensors": {"range": {"range": 15}},
            "site": {"bounds": {"min": (-15, 0, 9), "max": (105, 90, 18)}},
            "sim": {"position_error": 0.03, "unmapped": [{"shape": "voxels", "file": folder / "forest.3dmap"}]},
            "drones": [{"id": index, "start": start, "goal": goal} for index, (start, goal) in enumerate(ends)],
        }
    )


def on_tracks(data: Path) -> None:
    for name, track in read_tracks(data).items():
        errors, within = np.array([fusion(track, SEED + run) for run in range(5)]).T
        print(
            f"fusion {name}: {np.sqrt(np.square(errors).mean()):.3f} m RMS, {within.mean():.1%} within 3 sigma",
            flush=True,
        )
        for sigma_m in (0.001, 0.3):
            ours, theirs = forecasts(track, sigma_m)
            print(f"forecast {name}, {sigma_m} m noise: {ours:.2f} m, constant velocity {theirs:.2f} m")


def on_logs(data: Path) -> None:
    logs = {
        "aerialist_mission1.ulg": (read_log(data / "logs/aerialist_mission1.ulg"), np.inf),
        "log171.bin": (read_log(data / "logs/log171.bin"), 220.0),  # it rolls over after this
        "quadOptFlowLogData.zip": (flow_quad(data / "logs/quadOptFlowLogData.zip"), np.inf),
    }
    for name, (recording, until_s) in logs.items():
        print(
            "coasting {}: {} spells, {:.2f} m, constant velocity {:.2f} m".format(name, *coasting(recording, until_s)),
            flush=True,
        )
        if len(recording.autopilot):
            print(f"  with simulated GPS: {with_simulated_gps(recording, until_s):.2f} m RMS")


def in_forest(data: Path, runs: int = 10) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print("forest:", digest(fly_seeds(forest_mission(data, Path(folder)), range(SEED, SEED + runs))))


def main(*parts: str, data: Path = Path(__file__).parents[2] / "shared" / "data") -> None:
    """Parts: on_tracks, on_logs, in_forest. By default, all."""
    print(f"intent: {intent_accuracy(3000):.1%} of judgements right")
    if not data.is_dir():
        sys.exit(f"The rest was skipped: there is no folder at {data}")
    for part in (on_tracks, on_logs, in_forest):
        if part.__name__ in parts or not parts:
            part(data.resolve())


if __name__ == "__main__":
    run(main)
