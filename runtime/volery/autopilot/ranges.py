"""OBSTACLE_DISTANCE and DISTANCE_SENSOR, as beams in the site frame."""

import math

import numpy as np

from volery.autopilot.codec import Message, mavlink
from volery.autopilot.units import UNKNOWN
from volery.numeric.records import Array

_BINS = 72
_TOUCHING_M = 0.01
_UP, _DOWN = mavlink.MAV_SENSOR_ROTATION_PITCH_90, mavlink.MAV_SENSOR_ROTATION_PITCH_270

Attitude = tuple[float, float, float]  # roll, pitch, and yaw clockwise from north


def _from_body(beams: Array, attitude: Attitude) -> Array:
    """Rows of forward, right, down, to north, east, down."""
    for angle, (first, second) in zip(attitude, ((1, 2), (2, 0), (0, 1)), strict=True):
        turn = np.eye(3)
        turn[first, first] = turn[second, second] = math.cos(angle)
        turn[first, second], turn[second, first] = math.sin(angle), -math.sin(angle)
        beams = beams @ turn
    return beams


def _level(bearings_deg: Array) -> Array:
    bearings = np.radians(bearings_deg)
    return np.column_stack([np.cos(bearings), np.sin(bearings), 0 * bearings])


def beams_of(message: Message, attitude: Attitude | None, range_m: float) -> tuple[Array, Array] | None:
    """Directions, and ranges that are infinite where it is clear and NaN where it is not known.

    Clear means for all of `range_m`, which a sensor that sees less far cannot say.
    """
    if message.get_type() == "OBSTACLE_DISTANCE":
        step_deg, centimetres = message.increment_f or message.increment, np.array(message.distances, float)
        beams = _level(message.angle_offset + step_deg * np.arange(_BINS))
        on_body = message.frame == mavlink.MAV_FRAME_BODY_FRD
        known = (centimetres != UNKNOWN) & (abs(step_deg) * np.arange(_BINS) < 360) & (step_deg != 0)
        clear = centimetres > message.max_distance
    else:
        upright = {_UP: [[0.0, 0.0, -1.0]], _DOWN: [[0.0, 0.0, 1.0]]}.get(message.orientation)
        if upright is None and message.orientation >= 8:  # the first eight are every 45 degrees of yaw
            return None
        beams, on_body = np.array(upright) if upright else _level(np.array([45.0 * message.orientation])), True
        centimetres = np.array([message.current_distance], float)
        known = (centimetres >= message.min_distance) & (centimetres > 0) & (message.signal_quality != 1)
        clear = centimetres >= message.max_distance
    if on_body and attitude is None:
        return None
    beams = _from_body(beams, attitude) if on_body and attitude else beams
    ranges = np.where(clear, np.inf, np.maximum(centimetres / 100, _TOUCHING_M))
    known &= ~clear | (message.max_distance + 1 >= 100 * range_m)
    return beams[:, [1, 0, 2]] * (1, 1, -1), np.where(known, ranges, np.nan)
