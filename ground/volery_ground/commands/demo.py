"""`volery demo`"""

from importlib.resources import files
from pathlib import Path

from volery.loading import load_mission
from volery.pilot import Pilot
from volery.policy.bundle import load_bundle
from volery_ground.flying import conclude, fly_watched
from volery_ground.terminal import Json, note
from volery_sim.processes import ProcessCrew
from volery_sim.world import World


def demo(*, out: Path = Path("out/demo"), bundle: Path | None = None, json: Json = False) -> bool:
    """Fly 8 simulated drones through a field of obstacles, in real time.

    Each drone is a process with its own ONNX session. They talk over encrypted ZeroMQ sockets on loopback.

    Parameters
    ----------
    out
        The folder for the report.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    checked = load_bundle(bundle)
    out.mkdir(parents=True, exist_ok=True)
    note("Preparing the kernels. The first run compiles them, which takes up to a minute.")
    mission = load_mission(str(files("volery_sim") / "demo.yaml"))
    Pilot(mission, mission.drones[0].id, checked)  # compiled once here, and not by every drone at once
    world = World(mission, seed=0)
    note(f"Starting {len(mission.drones)} drone processes.")
    with ProcessCrew(mission, bundle) as crew:
        flight, observer = fly_watched(world, crew, lines_every_s=2)
    return conclude(flight, observer, out, json, processes=len(crew.processes), packets_heard=crew.packets_heard)
