"""`volery sim`"""

from pathlib import Path

from volery.mission import load_mission
from volery.policy.bundle import load_bundle
from volery_ground.flying import conclude, live_progress
from volery_ground.options import Settings, parse_settings
from volery_ground.terminal import Json, Seed
from volery_sim.simulate import fly
from volery_trainer.baselines.methods import Method, Name


def sim(
    mission: Path,
    /,
    *,
    seed: Seed = 0,
    method: Name = "volery",
    settings: Settings = (),
    out: Path | None = None,
    bundle: Path | None = None,
    json: Json = False,
) -> bool:
    """Simulate a mission in one process. The same seed gives the same flight.

    Parameters
    ----------
    mission
        The mission's YAML file.
    seed
        Draws the noise, the packet losses and the faults.
    method
        Volery, or one of the baselines of `volery evaluate`.
    out
        The folder for the report. By default, out/ and the mission's name.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    flown, way = load_mission(mission), Method(method, load_bundle(bundle), parse_settings(settings))
    way.check(flown)
    world, crew, _ = way.line_up(flown, seed)
    out = out or Path("out", mission.stem)
    out.mkdir(parents=True, exist_ok=True)
    with live_progress(world) as watch:
        flight = fly(world, crew, watch)
    return conclude(flight, out, json)
