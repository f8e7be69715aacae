"""Grid worlds from Moving AI files."""

import math
from pathlib import Path

import numpy as np

from volery.errors import InputError
from volery.map.movingai import read_map, read_scenarios
from volery.route.grid import BORDER
from volery_sim.grid.world import GridWorld, Unreachable

MAX_DRONE_CELLS = 1 << 30  # each drone keeps a cost-to-go for every cell


def read_world(map_file: Path, scenarios_file: Path, drones: int) -> tuple[GridWorld, int]:
    """The world of the first rows of a scenario file, and whether its map has 2 axes or 3."""
    voxels = read_map(map_file)
    rows = read_scenarios(scenarios_file, voxels)[:drones]
    if len(rows) < drones:
        raise InputError(f"{scenarios_file}: it has {len(rows)} rows. Ask for no more drones than that.")
    most = MAX_DRONE_CELLS // math.prod(side + 2 * BORDER for side in voxels.shape)
    if drones > most:
        raise InputError(f"{map_file}: a map of this size takes at most {most} drones.")
    for end in ("start", "goal"):
        lines: dict[object, int] = {}
        for row in rows:
            if (earlier := lines.setdefault(getattr(row, end), row.line)) != row.line:
                raise InputError(f"{scenarios_file}:{row.line}: line {earlier} has the same {end}. Move one.")
    blocked = np.zeros(voxels.shape, bool)
    blocked[tuple(voxels.blocked.T)] = True
    try:
        world = GridWorld(blocked, np.array([row.start for row in rows]), np.array([row.goal for row in rows]))
    except Unreachable as error:
        raise InputError(f"{scenarios_file}:{rows[error.drone].line}: no path leads to this goal. Move it.") from None
    return world, 2 if voxels.shape[2] == 1 else 3
