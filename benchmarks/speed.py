"""The speed rows of docs/results.md: `Pilot.step` beside the library stack, in one run, on the same inputs."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from time import monotonic

import numpy as np

from library_stack import LibraryStack
from volery import Pilot, load_bundle, load_mission
from volery.profiling import percentiles_us, profile, time_cycles
from volery_sim.load import RATE_HZ, Load, record_load
from volery_sim.simulate import simulate

ROOT = Path(__file__).parent.parent
SECONDS, REPEATS = 12, 3
FIRST_SETPOINT = """
import re, sys, volery
mission = volery.load_mission(sys.argv[1])
volery.Pilot(mission, 1).step(0.0, [volery.Odometry(0.0, mission.drones[0].start, (0, 0, 0), 0.2)], [])
print(int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024, flush=True)
"""


def pilot_us(load: Load, rate_hz: float | None) -> dict[str, float]:
    return percentiles_us(time_cycles(Pilot(load.mission, load.drone_id).step, load.cycles, rate_hz)[0])


def stack_us(load: Load, rate_hz: float | None, *, estimator: bool) -> dict[str, float]:
    peers = np.array([drone.start for drone in load.mission.drones[1:]])
    obstacles = np.array([sphere.center for sphere in load.mission.site.obstacles])
    stack = LibraryStack(1 / RATE_HZ, peers, obstacles, load_bundle().manifest.recipe["hidden"], estimator=estimator)
    return percentiles_us(time_cycles(stack.step, load.cycles, rate_hz)[0])


def beside_the_stack(load: Load) -> None:
    for name, rate_hz, repeats in (("unpaced", None, REPEATS), ("paced", RATE_HZ, 1)):
        runs = [
            (pilot_us(load, rate_hz), stack_us(load, rate_hz, estimator=True), stack_us(load, rate_hz, estimator=False))
            for _ in range(repeats)
        ]
        ours, stack, lean = (median(figures["p50"] for figures in column) for column in zip(*runs, strict=True))
        tail = median(figures["p99"] for figures, _, _ in runs)
        print(
            f"{name}: Volery {ours:.0f} us (p99 {tail:.0f}, {tail / ours:.1f} x); stack {stack:.0f} us "
            f"({stack / ours:.1f} x); stack without its IMM {lean:.0f} us ({lean / ours:.1f} x)",
            flush=True,
        )


def by_stage(busy: Load) -> None:
    for name, load in (("odometry alone", record_load(29, SECONDS, perception=False)), ("full perception", busy)):
        result = profile(Pilot(load.mission, load.drone_id), load.cycles, None)
        stages = ", ".join(
            f"{stage} {figures['p50']} ({figures['p99']})" for stage, figures in result["stages_us"].items()
        )
        print(
            f"{name}, p50 (p99) in us: {stages}; cycle {result['cycle_us']['p50']} ({result['cycle_us']['p99']})",
            flush=True,
        )


def scaling(busy: Load) -> None:
    def median_us(load: Load) -> float:
        return median(pilot_us(load, None)["p50"] for _ in range(REPEATS))

    alone, crowded = median_us(record_load(0, SECONDS)), median_us(busy)
    print(f"no peers {alone:.0f} us, 29 peers {crowded:.0f} us: {(crowded - alone) / 29:.2f} us a peer", flush=True)
    hundred, thousand = (median_us(record_load(count - 1, 4, perception=False)) for count in (100, 1000))
    print(
        f"on odometry, 100 drones {hundred:.0f} us, 1,000 drones {thousand:.0f} us: {thousand / hundred - 1:+.0%}",
        flush=True,
    )


def start_up() -> None:
    runs = []
    for _ in range(REPEATS + 1):
        command, began = (
            [sys.executable, "-c", FIRST_SETPOINT, ROOT / "configs/benchmarks/crossing.yaml"],
            monotonic(),
        )
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            megabytes = float(process.stdout.readline())
            runs.append((monotonic() - began, megabytes))
    seconds, megabytes = np.median(runs[1:], axis=0)
    print(f"start to first setpoint {seconds:.2f} s, peak memory by then {megabytes:.0f} MB", flush=True)


def simulation() -> None:
    flight = simulate(load_mission(ROOT / "configs/benchmarks/swap-30.yaml"), 50_000)
    print(f"simulation of swap-30: {flight.world.time_s / flight.wall_s:.0f} x real time")


if __name__ == "__main__":
    busy = record_load(29, SECONDS)
    beside_the_stack(busy)
    by_stage(busy)
    scaling(busy)
    start_up()
    simulation()
