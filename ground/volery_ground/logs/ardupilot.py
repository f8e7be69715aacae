"""Reads ArduPilot's DataFlash logs (.bin) and MAVLink telemetry logs (.tlog)."""

import contextlib
import io
import math
import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

os.environ["MAVLINK20"] = "1"  # read when pymavlink is imported; version 2 reads version 1 too

from pymavlink import DFReader, mavutil

from volery.autopilot import units
from volery_ground.logs.recording import Recording, finite_rows

_VELOCITY_SIGMA = 0.15
_METRES_A_DEGREE = 111_320
_WIDTHS = {"imu": 7, "gps": 9, "barometer": 2, "yaw": 2, "autopilot": 4}

Rows = defaultdict[str, list[tuple[float, ...]]]


def _messages(open_log: Any, path: Path, kinds: list[str]) -> Iterator[Any]:
    """As far as the file can be read. The readers are called directly: `mavlink_connection` would run some names."""
    quiet = io.StringIO()
    with (
        contextlib.suppress(ValueError, IndexError, KeyError, struct.error),
        contextlib.redirect_stdout(quiet),
        contextlib.redirect_stderr(quiet),
    ):
        log = open_log(str(path))
        try:
            while (message := log.recv_match(type=kinds)) is not None:
                yield message
        finally:
            log.close()


def _fix(
    time_s: float, place: tuple[float, float, float], speed: float, course_deg: float, sink: float, dop: float
) -> tuple[float, ...]:
    velocity = *units.level_velocity(speed, course_deg), sink
    return time_s - units.GPS_DELAY_S, *place, *velocity, units.sigma_of_dilution(dop), _VELOCITY_SIGMA


def _recording(rows: Rows) -> Recording:
    tables = {name: finite_rows(rows[name], width) for name, width in _WIDTHS.items()}
    return Recording(min((table[0, 0] for table in tables.values() if len(table)), default=0.0), **tables)


def read_dataflash(path: Path) -> Recording:
    rows: Rows = defaultdict(list)
    for message in _messages(DFReader.DFReader_binary, path, ["IMU", "GPS", "BARO", "ATT", "EKF1", "NKF1", "XKF1"]):
        kind, fields = message.get_type(), message.to_dict()
        if fields.get("I") or fields.get("C"):  # a second sensor, or a second core of the filter
            continue
        time_s = fields["TimeUS"] / 1e6 if "TimeUS" in fields else fields.get("T", fields.get("TimeMS", math.nan)) / 1e3
        if kind == "IMU":
            rows["imu"].append((time_s, *(fields[sensor + axis] for sensor in ("Acc", "Gyr") for axis in "XYZ")))
        elif kind == "GPS" and message.Status >= 3:
            rows["gps"].append(
                _fix(
                    time_s,
                    (message.Lat, message.Lng, message.Alt),
                    message.Spd,
                    message.GCrs,
                    message.VZ,
                    fields.get("HDop", 1.0),
                )
            )
        elif kind == "BARO":
            rows["barometer"].append((time_s, message.Alt))
        elif kind == "ATT":
            rows["yaw"].append((time_s, math.radians(message.Yaw)))
        elif kind != "GPS":
            rows["autopilot"].append((time_s, message.PN, message.PE, message.PD))
    return _recording(rows)


def _add_telemetry(rows: Rows, message: Any, boot_s: float) -> None:
    kind = message.get_type()
    if kind in ("RAW_IMU", "SCALED_IMU", "HIGHRES_IMU"):
        rows[kind].append((boot_s, *units.imu_of(message)))
    elif (
        kind == "GPS_RAW_INT" and (place := units.place_of(message)) and units.UNKNOWN not in (message.vel, message.cog)
    ):
        rows["gps"].append(_fix(boot_s, place, message.vel / 100, message.cog / 100, 0.0, units.dilution_of(message)))
    elif kind == "SCALED_PRESSURE" and message.press_abs > 0:
        rows["barometer"].append((boot_s, units.pressure_height_m(message.press_abs)))
    elif kind == "ATTITUDE":
        rows["yaw"].append((boot_s, message.yaw))
    elif kind == "GLOBAL_POSITION_INT" and (message.lat or message.lon):
        rows["autopilot"].append((boot_s, message.lat / 1e7, message.lon / 1e7, -message.alt / 1e3))


def read_telemetry(path: Path) -> Recording:
    """The vehicle with the most fixes, on its own clock: a ground station's stamps may be far off."""
    kinds = [
        "RAW_IMU",
        "SCALED_IMU",
        "HIGHRES_IMU",
        "GPS_RAW_INT",
        "SCALED_PRESSURE",
        "ATTITUDE",
        "GLOBAL_POSITION_INT",
    ]
    systems: defaultdict[int, Rows] = defaultdict(lambda: defaultdict(list))
    boot_s: defaultdict[int, float] = defaultdict(float)
    for message in _messages(mavutil.mavlogfile, path, kinds):
        system = message.get_srcSystem()
        if (stamp_s := units.boot_time_s(message)) is not None:  # or else the last boot time stands in for it
            boot_s[system] = stamp_s
        _add_telemetry(systems[system], message, boot_s[system])
    rows = max(systems.values(), key=lambda each: len(each["gps"]), default=systems[0])
    rows["imu"] = max((rows[kind] for kind in kinds[:3]), key=len)
    recording = _recording(rows)
    if len(recording.gps) > 1:  # the message has no vertical speed
        recording.gps = recording.gps[np.r_[True, np.diff(recording.gps[:, 0]) > 0]]
        recording.gps[:, 6] = -np.gradient(recording.gps[:, 3], recording.gps[:, 0]) if len(recording.gps) > 1 else 0
        recording.gps[:, 8] = 2 * _VELOCITY_SIGMA
    if len(estimate := recording.autopilot):
        estimate[:, 1:3] = (
            (estimate[:, 1:3] - estimate[0, 1:3]) * _METRES_A_DEGREE * (1, math.cos(math.radians(estimate[0, 1])))
        )
    return recording
