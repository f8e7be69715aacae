"""What this computer is, and the state that it is in. Linux says it all through files."""

import contextlib
import os
import platform
import re
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any


def _text(path: Path) -> str:
    """A Jetson's thermal zone cannot be read while its part is off."""
    with contextlib.suppress(OSError), path.open("rb", buffering=0) as file:
        return (file.read() or b"").decode(errors="replace").strip("\0\n ")
    return ""


def _found(pattern: str, path: Path) -> str | None:
    return found[1].strip() if (found := re.search(pattern, _text(path), re.MULTILINE)) else None


def processor(root: Path = Path("/")) -> str:
    """ARM boards name themselves in the device tree."""
    board = _text(root / "proc/device-tree/model")
    return board or _found(r"^model name\s*:(.*)", root / "proc/cpuinfo") or platform.machine()


def memory_mb(process: int | str = "self", *, peak: bool = False) -> float:
    kilobytes = _found(rf"^Vm{'HWM' if peak else 'RSS'}:\s*(\d+)", Path(f"/proc/{process}/status"))
    return round(int(kilobytes or 0) * 1024 / 1e6, 1)


def _power_mode(root: Path) -> str | None:
    """As `nvpmodel -q` gives it."""
    if (number := _found(r"pmode:(\d+)", root / "var/lib/nvpmodel/status")) is None:
        return None
    return (
        _found(rf"^< *POWER_MODEL +ID={int(number)} +NAME=(\S+)", root / "etc/nvpmodel.conf") or f"mode {int(number)}"
    )


def describe(root: Path = Path("/")) -> dict[str, Any]:
    """What is not there is None."""
    zones = {
        _text(zone / "type"): _text(zone / "temp") for zone in sorted(root.glob("sys/class/thermal/thermal_zone*"))
    }
    return {
        "processor": processor(root),
        "architecture": platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "governor": _text(root / "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor") or None,
        "power_mode": _power_mode(root),
        "temperatures_c": {name: int(value) / 1000 for name, value in zones.items() if value.isdecimal()},
    }


@cache
def software() -> dict[str, str]:
    """A replay is exact where all of this is the same."""
    source = sha256(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))))
    versions = {name: version(name) for name in ("volery", "numba", "numpy", "onnxruntime")}
    return versions | {"source": source.hexdigest()[:16], "processor": processor()}
