"""Compiles the flight kernels once, so that the test workers do not each do it at the same time."""

from pathlib import Path

import volery
from volery_sim.simulate import simulate

simulate(volery.load_mission(Path(__file__).parent.parent / "configs" / "missions" / "room.yaml"))
