"""Reads PX4's ULog."""

import contextlib
import io
import struct
from pathlib import Path

import numpy as np
from pyulog import ULog
from pyulog.exceptions import ULogException

from volery.errors import InputError
from volery.numeric.records import Array
from volery_ground.logs.recording import Recording, finite_rows

_TOPICS = [
    "sensor_combined",
    "vehicle_gps_position",
    "sensor_gps",
    "vehicle_air_data",
    "vehicle_attitude",
    "vehicle_local_position",
]
_USUAL_GPS_DELAY_MS = 110


def _table(topic: dict[str, Array], *names: str) -> Array:
    if not all(name in topic for name in names):
        return np.empty((0, 1 + len(names)))
    return finite_rows(np.column_stack([topic["timestamp"] / 1e6, *(topic[name] for name in names)]), 1 + len(names))


def _gps(topic: dict[str, Array], delay_s: float) -> Array:
    """From version 1.15 a fix is in degrees and metres; before, in 1e-7 degrees and millimetres."""
    modern = "latitude_deg" in topic
    place = ("latitude_deg", "longitude_deg", "altitude_msl_m") if modern else ("lat", "lon", "alt")
    rows = _table(topic, *place, "vel_n_m_s", "vel_e_m_s", "vel_d_m_s", "eph", "s_variance_m_s", "fix_type")
    rows = rows[(rows[:, 9] >= 3) & rows[:, 1:3].any(axis=1), :9]
    rows[:, 1:4] *= 1 if modern else (1e-7, 1e-7, 1e-3)
    rows[:, 0] -= delay_s
    rows[:, 7:] = np.maximum(rows[:, 7:] / np.sqrt(2), (0.05, 0.05))  # stated for both level axes together
    return rows


def read_ulog(path: Path) -> Recording:
    try:
        with path.open("rb") as file, contextlib.redirect_stdout(io.StringIO()):  # it prints on meeting a cut
            log = ULog(file, _TOPICS)
    except (ULogException, TypeError, ValueError, KeyError, IndexError, NotImplementedError, struct.error) as error:
        raise InputError(
            f"{path}: this is not a ULog, or is cut before its data ({error}). Download it again."
        ) from None
    topics: dict[str, dict[str, Array]] = {name: {} for name in _TOPICS}
    topics |= {each.name: each.data for each in log.data_list if each.multi_id == 0}
    delay_s = log.initial_parameters.get("EKF2_GPS_DELAY", _USUAL_GPS_DELAY_MS) / 1e3
    axes = [f"{name}[{axis}]" for name in ("accelerometer_m_s2", "gyro_rad") for axis in range(3)]
    time_s, w, x, y, z = _table(topics["vehicle_attitude"], "q[0]", "q[1]", "q[2]", "q[3]").T
    return Recording(
        start_s=log.start_timestamp / 1e6,
        imu=_table(topics["sensor_combined"], *axes),
        gps=_gps(topics["vehicle_gps_position"] or topics["sensor_gps"], delay_s),
        barometer=_table(topics["vehicle_air_data"], "baro_alt_meter"),
        yaw=np.column_stack([time_s, np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))]),
        autopilot=_table(topics["vehicle_local_position"], "x", "y", "z"),
    )
