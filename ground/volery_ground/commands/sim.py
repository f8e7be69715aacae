"""`volery sim`"""

from pathlib import Path

from volery.mission import load_mission
from volery.policy.bundle import load_bundle
from volery_ground.flying import conclude, live_progress
from volery_ground.terminal import Json, Seed
from volery_sim.simulate import LocalCrew, fly
from volery_sim.world import World, dealt


def sim(
    mission: Path, /, *, seed: Seed = 0, out: Path | None = None, bundle: Path | None = None, json: Json = False
) -> bool:
    """Simulate a mission in one process. The same seed gives the same flight.

    Parameters
    ----------
    mission
        The mission's YAML file.
    seed
        Draws the noise, the packet losses and the faults.
    out
        The folder for the report. By default, out/ and the mission's name.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    flown = dealt(load_mission(mission), seed)
    crew, world = LocalCrew(flown, load_bundle(bundle)), World(flown, seed)
    out = out or Path("out", mission.stem)
    out.mkdir(parents=True, exist_ok=True)
    with live_progress(world) as watch:
        flight = fly(world, crew, watch)
    return conclude(flight, out, json)
