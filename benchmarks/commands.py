"""How long each command takes from the shell, on an ordinary input and on one ten times as large."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from time import monotonic

from cyclopts import run

import scenarios
from common import ROOT, print_heading, print_row
from volery_sim.load import busy_mission

Arguments = list[object]


def seconds(*arguments: object) -> float:
    began_s = monotonic()
    done = subprocess.run([sys.executable, "-m", "volery_ground", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode < 2 and "Traceback" not in done.stderr, done.stderr
    return monotonic() - began_s


def ring(drones: int) -> str:
    Path("ring.yaml").write_text(scenarios.as_text(scenarios.swap("ring", drones, 159)))
    return "ring.yaml"


def logs(drones: int, length_s: float) -> str:
    Path("busy.yaml").write_text(busy_mission(drones - 1, length_s, perception=False).model_dump_json())
    seconds("sim", "busy.yaml", "--record", "--out", f"{drones}-{length_s}")
    return f"{drones}-{length_s}/logs"


def part_of(log: Path, tenths: int) -> str:
    """From its middle, after the formats that it opens with."""
    data, formats = log.read_bytes(), 20_000
    spare = (len(data) - formats) * (10 - tenths) // 20
    Path(log.name).write_bytes(data[:formats] + data[formats + spare : len(data) - spare])
    return log.name


def cases(data: Path) -> dict[str, Callable[[int], Arguments]]:
    """Each takes 1 or 10."""
    voxels, city = data / "voxel/Complex.3dmap", data / "mapf/Berlin_1_256"
    found: dict[str, Callable[[int], Arguments]] = {
        "sim: a ring of 10 or 100 drones": lambda scale: [ring(10 * scale)],
        "evaluate: field.yaml, 4 or 40 runs": lambda scale: [ROOT / "configs/missions/field.yaml", "--runs", 4 * scale],
        "replay: 12 or 120 s at 50 Hz, with 3 peers": lambda scale: [f"{logs(4, 12 * scale)}/drone-0-0001.mcap"],
        "report: 12 s of logs at 50 Hz, from 4 or 40 drones": lambda scale: [logs(4 * scale, 12)],
    }
    with_data: dict[str, Callable[[int], Arguments]] = {
        "plan: Complex, 20 or 200 queries": lambda scale: [
            voxels,
            f"--scenarios={voxels}.3dscen",
            "--first",
            20 * scale,
        ],
        "grid: Berlin, 20 or 200 drones": lambda scale: [
            f"{city}.map",
            f"--scenarios={city}-random-1.scen",
            "--agents",
            20 * scale,
        ],
        "fuse: a tenth or all of log171.bin": lambda scale: [part_of(data / "logs/log171.bin", scale)],
    }
    return found | with_data if data.is_dir() else found


def main(*names: str, data: Path = ROOT.parent / "shared" / "data") -> None:
    """Give commands' names to time only those. Each is the faster of two runs."""
    chosen = {name: make for name, make in cases(data.resolve()).items() if name.startswith(names or "")}
    print_heading("Command", "Ordinary (s)", "Ten times (s)")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, make in chosen.items():
            lines = ([name.partition(":")[0], *make(scale)] for scale in (1, 10))
            print_row(name, *(f"{min(seconds(*line), seconds(*line)):.1f}" for line in lines))


if __name__ == "__main__":
    run(main)
