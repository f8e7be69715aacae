"""Volery: the runtime that flies on each drone of a swarm."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ONNX Runtime's wheels send telemetry unless this is set before their first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from volery.errors import InputError
from volery.samples import (
    Barometer,
    Detection,
    Gps,
    Heading,
    Imu,
    Odometry,
    PointCloud,
    RangeScan,
    VehicleStatus,
    VisionFix,
    VisionVelocity,
)

if TYPE_CHECKING:
    from volery.command import Command
    from volery.loading import load_mission
    from volery.mission import Mission
    from volery.pilot import Pilot
    from volery.policy.bundle import Bundle, load_bundle
    from volery.record.recorder import RecordedPilot

__all__ = [
    "Barometer",
    "Bundle",
    "Command",
    "Detection",
    "Gps",
    "Heading",
    "Imu",
    "InputError",
    "Mission",
    "Odometry",
    "Pilot",
    "PointCloud",
    "RangeScan",
    "RecordedPilot",
    "VehicleStatus",
    "VisionFix",
    "VisionVelocity",
    "load_bundle",
    "load_mission",
]

_HOMES = {
    "Bundle": "policy.bundle",
    "Command": "command",
    "Mission": "mission",
    "Pilot": "pilot",
    "RecordedPilot": "record.recorder",
    "load_bundle": "policy.bundle",
    "load_mission": "loading",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `volery --help` does not wait for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'volery' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"volery.{_HOMES[name]}"), name)
    return globals()[name]
