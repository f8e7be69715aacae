"""Compiles the kernels once, so that the test workers do not each do it at the same time."""

from pathlib import Path

import numpy as np

import volery
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_sim.grid.swarm import fly_grid
from volery_sim.simulate import simulate

for name in ("room", "blind"):
    simulate(volery.load_mission(Path(__file__).parent.parent / "configs" / "missions" / f"{name}.yaml"))
fly_grid(random_world(WorldKind(size=4), 2, np.random.default_rng(0)), None, 1)
