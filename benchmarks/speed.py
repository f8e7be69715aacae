"""The speed rows of docs/results.md: `Pilot.step` beside the library stack, in one run, on the same inputs."""

import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from statistics import median
from time import monotonic, perf_counter

import numpy as np
from cyclopts import run

from common import ROOT
from volery import Mission, Pilot, RecordedPilot, load_bundle, load_mission, machine
from volery.numeric.records import Array
from volery.profiling import Figures, percentiles_us, time_cycles
from volery.record.entries import Inputs
from volery_ground.profiler import run as profiler
from volery_sim.load import RATE_HZ, Load, busy_mission, record_load
from volery_sim.simulate import LocalCrew, fly, simulate
from volery_sim.world import World

SECONDS, REPEATS = 12, 3
FIRST_SETPOINT = """
import sys, volery
mission = volery.load_mission(sys.argv[1])
volery.Pilot(mission, 1).step(0.0, [volery.Odometry(0.0, mission.drones[0].start, (0, 0, 0), 0.2)], [])
print(flush=True)
"""


Step = Callable[..., object]


def timed_s(step: Step, cycles: list[Inputs], rate_hz: float | None) -> Array:
    def cycle(inputs: Inputs) -> tuple[float, float]:
        began_s = perf_counter()
        step(inputs.now_s, inputs.samples, inputs.packets)
        return began_s, perf_counter()

    return time_cycles(cycle, cycles, rate_hz).seconds


def pilot_us(load: Load) -> Figures:
    return percentiles_us(timed_s(Pilot(load.mission, load.drone_id).step, load.cycles, None))


def stack_of(load: Load) -> Step:
    from library_stack import LibraryStack  # so that the processes started here do not load torch

    peers = np.array([drone.start for drone in load.mission.drones[1:]])
    obstacles = np.array([sphere.center for sphere in load.mission.site.obstacles])
    return LibraryStack(1 / RATE_HZ, peers, obstacles, load_bundle().manifest.recipe["hidden"]).step


def beside_the_stack() -> None:
    """The two take turns of two seconds, since paced times drift with whatever else uses the processor's cache."""
    load = record_load(29, SECONDS)
    for name, rate_hz in (("unpaced", None), ("paced", RATE_HZ)):
        turns = []
        for _ in range(REPEATS):
            steps = Pilot(load.mission, load.drone_id).step, stack_of(load)
            for first in range(0, len(load.cycles), 2 * RATE_HZ):
                turns.append([timed_s(step, load.cycles[first : first + 2 * RATE_HZ], rate_hz) for step in steps])
        (ours, tail, *_), (stack, *_) = (percentiles_us(times_s).values() for times_s in np.hstack(turns))
        print(f"{name}: Volery {ours:.0f} us (p99 {tail / ours:.2f} x); stack {stack:.0f} us ({stack / ours:.1f} x)")


def by_stage() -> None:
    for perception, paced in ((False, False), (True, False), (True, True)):
        load = record_load(29, SECONDS, perception=perception)
        result = profiler.result_of(
            profiler.run(load.mission, load.drone_id, load_bundle(), load.cycles, paced=paced), None
        )
        timings = result["stages_us"] | {"cycle": result["cycle_us"]} | result["io_us"] | {"loop": result["loop_us"]}
        listed = ", ".join(f"{name} {each['p50']} ({each['p99']})" for name, each in timings.items() if each)
        print(f"{perception=}, {paced=}, p50 (p99) in us: {listed}")


def scaling() -> None:
    def medians_us(*loads: Load) -> list[float]:
        return np.median([[pilot_us(load)["p50"] for load in loads] for _ in range(3 * REPEATS)], axis=0).tolist()

    alone, crowded = medians_us(record_load(0, SECONDS), record_load(29, SECONDS))
    print(f"no peers {alone:.0f} us, 29 {crowded:.0f} us: {crowded / alone - 1:+.0%}")
    fleets = [record_load(count - 1, 4, perception=False) for count in (100, 1000)]
    heard = (np.mean([len(inputs.packets) for inputs in load.cycles]) for load in fleets)
    print("packets a cycle: {:.1f} among 100 drones, {:.1f} among 1,000".format(*heard))
    hundred, thousand = medians_us(*fleets)
    print(f"on odometry, 100 drones {hundred:.0f} us, 1,000 drones {thousand:.0f} us: {thousand / hundred - 1:+.0%}")


def start_up() -> None:
    runs_s = []
    for _ in range(REPEATS + 1):
        began_s = monotonic()
        command = [sys.executable, "-c", FIRST_SETPOINT, ROOT / "configs/benchmarks/crossing.yaml"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            runs_s.append(monotonic() - began_s)
    print(f"start to first setpoint {median(runs_s[1:]):.2f} s")


def simulation() -> None:
    flight = simulate(load_mission(ROOT / "configs/benchmarks/swap-30.yaml"), 50_000)
    print(f"simulation of swap-30: {flight.world.time_s / flight.wall_s:.0f} x real time")


def _recorded_drone(mission: Mission, pipe: Connection) -> None:
    with tempfile.TemporaryDirectory() as folder, RecordedPilot(mission, 0, logs=folder) as pilot:
        while inputs := pipe.recv():
            pipe.send(
                pilot.step(*inputs) if len(inputs) > 1 else (pilot.sink.process.pid, pilot.dropped["unlogged_entry"])
            )


def memory() -> None:
    """One of 4 drones, with raw sensors and its flight log, has a process of its own for an hour of flight."""
    mission = busy_mission(3, 3600, perception=True)
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_recorded_drone, args=(mission, theirs))
    process.start()
    crew = LocalCrew(mission, None)
    crew.pilots[0].step = lambda *inputs: ours.send(inputs) or ours.recv()

    def watch(world: World) -> None:
        if world.time_s in (60, 600, 1800, 3600):
            writer, lost = ours.send(["how"]) or ours.recv()
            used = machine.memory_mb(process.pid), machine.memory_mb(writer)
            print(
                "after {:.0f} s: {} MB, and {} MB in the log's writer; {} entries lost".format(
                    world.time_s, *used, lost
                )
            )

    fly(World(mission, 0), crew, watch)
    ours.send(None)
    process.join()


def main(*names: str) -> None:
    """Give the names of sections to run only those."""
    for section in (beside_the_stack, by_stage, scaling, start_up, simulation, memory):
        if section.__name__.startswith(names or ""):
            section()


if __name__ == "__main__":
    run(main)
