"""Runs the flight's own estimator over recorded samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from volery.errors import InputError
from volery.numeric.records import Array
from volery.perception.navigator import Navigator
from volery.samples import RawSample
from volery_ground.logs.ardupilot import read_dataflash, read_telemetry
from volery_ground.logs.px4 import read_ulog
from volery_ground.logs.recording import MAX_LOG_BYTES, Recording

STEP_S = 0.1
_LONGEST_HOLE_S = 30.0  # with no sample at all; the estimate skips a longer one
_READERS = {".ulg": read_ulog, ".bin": read_dataflash, ".tlog": read_telemetry}


class Estimate(NamedTuple):
    time_s: Array
    sigma_m: Array
    position: Array
    velocity: Array
    dropped: int


def read_log(path: Path) -> Recording:
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: a log's name ends in .ulg (PX4), .bin (ArduPilot) or .tlog (MAVLink). Rename it.")
    if not path.is_file() or not 0 < path.stat().st_size <= MAX_LOG_BYTES:
        raise InputError(
            f"{path}: expected a file of up to {MAX_LOG_BYTES >> 30} GiB that is not empty. Check the path."
        )
    recording = _READERS[path.suffix.lower()](path)
    recording.require_sensors(path)
    return recording


def fuse_samples(samples: Sequence[RawSample]) -> Estimate:
    """What a drone would have known every STEP_S: no sample is used before its time."""
    navigator, fixes, dropped, step = Navigator(), [], 0, int(samples[0].time_s / STEP_S) + 1
    for sample in samples:
        if sample.time_s - step * STEP_S > _LONGEST_HOLE_S:
            step = int(sample.time_s / STEP_S)
        while step * STEP_S < sample.time_s:
            if navigator.solve(step * STEP_S) and step >= 0:
                fixes.append(navigator.fix.copy())
            step += 1
        try:
            navigator.add(sample, sample.time_s)
        except ValueError:
            dropped += 1
    table = np.array(fixes).reshape(-1, 8)
    return Estimate(table[:, 0], table[:, 1], table[:, 2:5], table[:, 5:], dropped + navigator.aided.outliers)
