"""`volery plan`"""

from pathlib import Path
from statistics import median
from time import perf_counter

from volery.map.astar import PathFinder, path_length, voxel_flags
from volery.map.movingai import read_map, read_scenarios
from volery_ground.terminal import Count, Json, show


def plan(map: Path, /, *, scenarios: Path, first: Count | None = None, json: Json = False) -> bool:
    """Find shortest paths with 26 neighbours and no corner cutting. It fails if a scenario has no path.

    Parameters
    ----------
    map
        A Moving AI .3dmap or .map.
    scenarios
        Its .3dscen or .scen.
    first
        Plan only this many scenarios.
    """
    voxels = read_map(map)
    chosen = read_scenarios(scenarios, voxels)[:first]
    flags, finder = voxel_flags(*voxels), PathFinder(voxels.shape)
    finder.find(flags, chosen[0].start, chosen[0].start)  # loads the kernels
    lengths, query_ms = [], []
    for scenario in chosen:
        began = perf_counter()
        cells = finder.find(flags, scenario.start, scenario.goal)
        query_ms.append(round(1e3 * (perf_counter() - began), 4))
        lengths.append(None if cells is None else path_length(cells))
    rows = [
        (f"Line {scenario.line}", f"{'no path' if length is None else f'{length:.4f}':>10}  {time_ms:8.2f} ms")
        for scenario, length, time_ms in zip(chosen, lengths, query_ms, strict=True)
    ]
    show({"lengths": lengths, "query_ms": query_ms}, [*rows, ("Median query", f"{median(query_ms):.2f} ms")], json)
    return None not in lengths
