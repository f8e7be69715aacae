"""`volery sim`"""

from contextlib import ExitStack
from pathlib import Path

from volery.errors import InputError
from volery.loading import load_mission
from volery.pilot import Pilot
from volery.policy.bundle import load_bundle
from volery_ground.flying import conclude, fly_watched
from volery_ground.options import Settings, parse_settings
from volery_ground.terminal import Json, Seed, note
from volery_sim.recording import Recording
from volery_trainer.baselines.methods import Method, Name


def sim(
    mission: Path,
    /,
    *,
    seed: Seed = 0,
    method: Name = "volery",
    settings: Settings = (),
    record: bool = False,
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
    record
        Keep each drone's flight log, in logs/ beside the report.
    out
        The folder for the report. By default, out/ and the mission's name.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    flown, way = load_mission(mission), Method(method, load_bundle(bundle), parse_settings(settings))
    way.check(flown)
    out, record = out or Path("out", mission.stem), record or (flown.policy.mode == "shadow" and method == "volery")
    if record and method not in ("volery", "game"):
        raise InputError(f"`{method}` does not fly Volery's cycle, so it has no flight log. Leave --record out.")
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        recording = Recording(out / "logs", stack)
        world, crew, _ = way.line_up(flown, seed, recording.pilot if record else Pilot)
        flight, observer = fly_watched(world, crew, recording.commit)
    for problem in recording.problems:
        note(f"A log has stopped. {problem}.")
    logs = {"logs": str((out / "logs").resolve())} if record else {}
    return conclude(flight, observer, out, json, **logs)
