"""The fields of MAVLink's sensor messages, in metres, seconds and radians. Vectors stay north-east-down."""

import math

from volery.autopilot.codec import Message
from volery.samples import GRAVITY

UNKNOWN = 65535
GPS_DELAY_S = 0.2  # ArduPilot's own figure for common receivers
_METRES_A_DOP = 1.0
_LATEST_BOOT_US = 1e14  # a larger stamp is UTC


def boot_time_s(message: Message) -> float | None:
    if (stamp := getattr(message, "time_usec", None)) is not None:
        return stamp / 1e6 if stamp < _LATEST_BOOT_US else None
    return message.time_boot_ms / 1e3 if hasattr(message, "time_boot_ms") else None


def imu_of(message: Message) -> list[float]:
    """Specific force, then angular rate, in the body's forward, right, down."""
    force, rate = (1.0, 1.0) if message.get_type() == "HIGHRES_IMU" else (GRAVITY / 1e3, 1e-3)
    return [getattr(message, axis + name) * scale for name, scale in (("acc", force), ("gyro", rate)) for axis in "xyz"]


def place_of(message: Message) -> tuple[float, float, float] | None:
    """Latitude, longitude and height above sea level. PX4 sends zeros when it has none."""
    if getattr(message, "fix_type", 3) < 3 or not (message.lat or message.lon):
        return None
    return message.lat / 1e7, message.lon / 1e7, message.alt / 1e3


def sigma_of_dilution(dilution: float) -> float:
    return max(dilution, 0.5) * _METRES_A_DOP


def dilution_of(fix: Message) -> float:
    return 1.0 if fix.eph == UNKNOWN else fix.eph / 100


def level_velocity(speed: float, course_deg: float) -> tuple[float, float]:
    return speed * math.cos(math.radians(course_deg)), speed * math.sin(math.radians(course_deg))


def pressure_height_m(hectopascals: float) -> float:
    return 44_330 * (1 - (hectopascals / 1013.25) ** 0.1903)
