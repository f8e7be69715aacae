"""`volery fuse`"""

import math
from pathlib import Path

import numpy as np

from volery.errors import InputError
from volery.samples import Gps
from volery_ground.logs.fusing import fuse_samples, read_log
from volery_ground.logs.recording import FULL_RATE_HZ
from volery_ground.report.fusion import autopilot_track, fusion_figure
from volery_ground.report.page import write_page
from volery_ground.terminal import Json, show


def _window(text: str) -> tuple[float, float]:
    try:
        start_s, end_s = map(float, text.split(":"))
    except ValueError:
        start_s = end_s = math.nan
    if not -math.inf < start_s < end_s < math.inf:
        raise InputError(f"--drop-gps {text}: expected FROM:TO in seconds from the log's start, such as 20:25.")
    return start_s, end_s


def fuse(log: Path, /, *, drop_gps: str | None = None, out: Path | None = None, json: Json = False) -> None:
    """Run the estimator on a log's IMU, GPS and barometer. Positions are east, north, up from the first fix.

    Parameters
    ----------
    log
        A PX4 .ulg, an ArduPilot .bin or a MAVLink .tlog. One that is cut short is read as far as it goes.
    drop_gps
        Withhold GPS between two times, written FROM:TO in seconds from the log's start.
    out
        The folder for the plot. By default, out/ and the log's name.
    """
    withheld_s, recording = _window(drop_gps) if drop_gps else None, read_log(log)
    start_s, end_s = withheld_s or (math.inf, math.inf)
    samples = [each for each in recording.samples() if not (isinstance(each, Gps) and start_s <= each.time_s <= end_s)]
    if withheld_s and not any(start_s <= time_s <= end_s for time_s in recording.gps[:, 0] - recording.start_s):
        first_s, last_s = recording.gps[[0, -1], 0] - recording.start_s
        raise InputError(
            f"--drop-gps {drop_gps}: {log} has no fix then. Its fixes run from {first_s:.0f} to {last_s:.0f} s."
        )
    estimate = fuse_samples(samples) if samples else None
    if estimate is None or not len(estimate.time_s):
        raise InputError(f"{log}: no GPS fix is left to start from. Withhold less, or use a longer log.")
    imu = f"{recording.imu_rate_hz:.0f} Hz"
    if recording.imu_rate_hz < FULL_RATE_HZ or not len(recording.yaw):
        imu += (
            f", not used: inertial navigation needs {FULL_RATE_HZ} Hz and a logged attitude to take the first yaw from"
        )
    rows: list[tuple[str, object]] = [
        ("Estimate", f"from {estimate.time_s[0]:.1f} s to {estimate.time_s[-1]:.1f} s"),
        ("IMU", imu),
        ("Samples", f"{len(recording.gps)} GPS, {len(recording.barometer)} barometer; {estimate.dropped} dropped"),
        ("Sigma", f"{np.median(estimate.sigma_m):.2f} m median, {estimate.sigma_m.max():.2f} m at most"),
    ]
    if (theirs := autopilot_track(recording, estimate)) is not None:
        rows.append(
            ("From the autopilot's", f"{np.median(np.linalg.norm(theirs - estimate.position, axis=1)):.2f} m median")
        )
    out = out or Path("out", log.stem)
    out.mkdir(parents=True, exist_ok=True)
    report = write_page(out, log.name, None, rows, {"Position": [fusion_figure(recording, estimate, withheld_s)]})
    result = {
        "time_s": estimate.time_s.round(3).tolist(),
        "position": estimate.position.round(4).tolist(),
        "position_sigma": estimate.sigma_m.round(4).tolist(),
        "origin": recording.gps[0, 1:4].tolist(),
        "imu": imu,
        "report": str(report),
    }
    show(result, [*rows, ("Report", report)], json)
