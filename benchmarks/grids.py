"""The grid rows of docs/results.md. The Moving AI files are read from the folder given by --data."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import monotonic, perf_counter

import numpy as np
from cyclopts import run

from volery import load_bundle
from volery.map.movingai import read_map, read_scenarios
from volery_sim.grid.benchmark_worlds import read_world
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_sim.grid.swarm import fly_grid

ROOT = Path(__file__).parent.parent
MAPS = ("random-32-32-10", "room-32-32-4", "maze-32-32-4", "warehouse-10-20-10-2-1", "Berlin_1_256")
TEST_MAPS, SEED = 128, 60_000


def success(kind: WorldKind, drones: int, bundle: Path | None = None, *, shield: bool) -> str:
    rng, loaded = np.random.default_rng(SEED), load_bundle(bundle)
    flights = [fly_grid(random_world(kind, drones, rng), loaded, 200, shield=shield) for _ in range(TEST_MAPS)]
    return f"{sum(flight.solved and not flight.collisions for flight in flights)} of {TEST_MAPS}"


def random_cubes() -> None:
    for size in (20, 30, 40):
        kind = WorldKind(size=size, layout="corners")
        bare, shielded = (success(kind, 4, shield=shield) for shield in (False, True))
        print(f"pgl-qmix {size}^3: {bare} without the shield, {shielded} with it")
    print(f"dense: {success(WorldKind(size=8), 24, shield=True)}")


def path_finding(data: Path) -> None:
    for name in MAPS:
        ratios = []
        for seed in range(SEED, SEED + 5):
            world, _ = read_world(data / f"mapf/{name}.map", data / f"mapf/{name}-random-1.scen", 64)
            flight = fly_grid(world, load_bundle(), 2000, seed=seed)
            ratios += [flight.costs.sum() / world.shortest.sum()] if flight.solved and not flight.collisions else []
        print(f"mapf {name}: {len(ratios)} of 5 solved, cost ratio {np.mean(ratios):.3f} (worst {max(ratios):.3f})")


def peer_queries(voxels: Path, scenarios: Path) -> None:
    """dijkstra3d in both of its modes, in a process of its own. It may cut corners, so its lengths differ."""
    import dijkstra3d

    grid = read_map(voxels)
    free = np.ones(grid.shape, bool, order="F")
    free[tuple(grid.blocked.T)] = False
    costs = np.where(free, np.uint8(1), np.uint8(255))
    modes = [
        lambda row: dijkstra3d.binary_dijkstra(free, row.start, row.goal, connectivity=26, euclidean_metric=True),
        lambda row: dijkstra3d.dijkstra(costs, row.start, row.goal, connectivity=26, compass=True),
    ]
    times_ms: list[list[float]] = [[] for _ in modes]
    for row in read_scenarios(scenarios, grid)[:20]:
        for query, times in zip(modes, times_ms, strict=True):
            began = perf_counter()
            query(row)
            times.append(1e3 * (perf_counter() - began))
    print(json.dumps({"query_ms": min(times_ms, key=median)}))


def measured(*arguments: object) -> tuple[dict[str, list[float]], float]:
    """A Python process's JSON output, and its peak memory in MB."""
    wrapper = (
        "import resource, subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    output, peak_mb = subprocess.check_output(
        [sys.executable, "-c", wrapper, *map(str, arguments)], cwd=ROOT / "benchmarks"
    ).splitlines()
    return json.loads(output), float(peak_mb)


def a_star(data: Path) -> None:
    for name in ("Complex", "DA1"):
        voxels, scenarios = data / f"voxel/{name}.3dmap", data / f"voxel/{name}.3dmap.3dscen"
        ours, our_mb = measured(
            "-m", "volery_ground", "plan", voxels, "--scenarios", scenarios, "--first", 20, "--json"
        )
        script = "import sys, pathlib, grids; grids.peer_queries(*map(pathlib.Path, sys.argv[1:]))"
        theirs, their_mb = measured("-c", script, voxels, scenarios)
        error = np.abs(ours["lengths"] - np.loadtxt(scenarios, skiprows=2)[:20, 6]).max()
        print(
            f"a-star {name}: {median(ours['query_ms']):.2f} ms (slowest {max(ours['query_ms']):.1f}), {our_mb:.0f} MB, "
            f"lengths within {error:.0e}; dijkstra3d {median(theirs['query_ms']):.1f} ms, {their_mb:.0f} MB"
        )


def training() -> None:
    volery = [sys.executable, "-m", "volery_ground"]
    for seed in (1, 2, 3):
        with tempfile.TemporaryDirectory() as folder:
            recipe = Path(folder, "recipe.yaml")
            recipe.write_text((ROOT / "configs/recipes/quick.yaml").read_text() + f"seed: {seed}\n")
            began = monotonic()
            subprocess.run([*volery, "train", recipe, "--out", folder], check=True, capture_output=True)
            seconds = monotonic() - began
            subprocess.run([*volery, "export", folder], check=True, capture_output=True)
            tested = success(WorldKind(size=20, layout="corners"), 4, Path(folder, "bundle"), shield=False)
            print(f"training, seed {seed}: {seconds:.0f} s, then {tested} on fresh 20^3 maps without the shield")


def main(*, data: Path = ROOT.parent / "shared" / "data") -> None:
    random_cubes()
    training()
    if data.is_dir():
        path_finding(data.resolve())
        a_star(data.resolve())
    else:
        print(f"mapf and a-star were skipped: there is no folder at {data}")


if __name__ == "__main__":
    run(main)
