"""`volery evaluate`"""

import shlex
from functools import partial
from pathlib import Path

from volery.loading import load_mission
from volery.policy.bundle import load_bundle
from volery_ground.options import Ray, Settings, WorkerCount, as_options, parse_settings
from volery_ground.terminal import Count, Json, Seed, progress_bar, show
from volery_sim.campaign import MEANS, digest
from volery_sim.workers import Workers
from volery_trainer.baselines.methods import Method, Name


def evaluate(
    mission: Path,
    /,
    *,
    runs: Count = 30,
    first_seed: Seed = 0,
    method: Name = "volery",
    settings: Settings = (),
    timed: bool = False,
    workers: WorkerCount = None,
    ray: Ray = None,
    bundle: Path | None = None,
    json: Json = False,
) -> bool:
    """Fly a mission on many seeds. Intervals are at 95 %. It fails if any flight does.

    Parameters
    ----------
    mission
        The mission's YAML file.
    runs
        How many seeds to fly.
    first_seed
        The seeds count up from this one.
    method
        Volery, or a baseline. `game` is Volery without its networks; the others have no barrier either.
    timed
        Add the time spent computing, which differs from run to run.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    flown, way, flights = load_mission(mission), Method(method, load_bundle(bundle), parse_settings(settings)), []
    way.prepare(flown)
    with Workers(workers, ray) as pool, progress_bar() as bar:
        task = bar.add_task("Flying", total=runs, status="")
        for flight in pool.map(partial(way.fly, flown, timed=timed), range(first_seed, first_seed + runs)):
            flights.append(flight)
            bar.update(task, advance=1, status=f"{sum(not each['passed'] for each in flights)} failed")
    result = digest(flights)
    options = ["--method", method] * (method != "volery") + as_options(dict(way.settings))
    options += ["--bundle", str(bundle)] if bundle else []
    commands = [
        shlex.join(["volery", "sim", str(mission), "--seed", str(seed), *options]) for seed in result["failed_seeds"]
    ]

    rows: list[tuple[str, object]] = [
        ("Passed", "{} of {} ({low:.1%} to {high:.1%})".format(result["passed"], runs, **result["success"])),
        ("Arrived", f"{result['arrived']} of {result['drones']} drones"),
        ("Breaches", result["breaches"]),
    ]
    for name, key in (("Closest pair", "min_separation_m"), ("Closest obstacle", "min_clearance_m")):
        rows += [] if result[key] is None else [(name, f"{result[key]:.3g} m")]
    for key, name in MEANS.items():
        rows += [(name, "{mean:.3f} ({low:.3f} to {high:.3f})".format(**result[key]))] if key in result else []
    show(
        result | {"reproduce": commands, "flights": flights}, rows + [("Failed", command) for command in commands], json
    )
    return not commands
