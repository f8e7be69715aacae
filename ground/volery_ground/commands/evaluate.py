"""`volery evaluate`"""

import shlex
from pathlib import Path

from volery.mission import load_mission
from volery.pilot import Pilot
from volery.policy.bundle import load_bundle
from volery_ground.terminal import Count, Json, Seed, progress_bar, show
from volery_sim.campaign import digest, fly_seeds


def evaluate(
    mission: Path,
    /,
    *,
    runs: Count = 30,
    first_seed: Seed = 0,
    workers: Count | None = None,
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
    workers
        Processes to fly in. By default, one for each core.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    flown, flights = load_mission(mission), []
    Pilot(flown, flown.drones[0].id, load_bundle(bundle))  # checked and compiled once, before the workers start
    with progress_bar() as bar:
        task = bar.add_task("Flying", total=runs, status="")
        for flight in fly_seeds(flown, range(first_seed, first_seed + runs), bundle, workers):
            flights.append(flight)
            bar.update(task, advance=1, status=f"{sum(not each['passed'] for each in flights)} failed")
    result = digest(flights)
    with_bundle = ["--bundle", str(bundle)] if bundle else []
    commands = [
        shlex.join(["volery", "sim", str(mission), "--seed", str(seed), *with_bundle])
        for seed in result["failed_seeds"]
    ]

    rows: list[tuple[str, object]] = [
        ("Passed", "{} of {} ({low:.1%} to {high:.1%})".format(result["passed"], runs, **result["success"])),
        ("Arrived", f"{result['arrived']} of {result['drones']} drones"),
        ("Breaches", result["breaches"]),
    ]
    for name, key in (("Closest pair", "min_separation_m"), ("Closest obstacle", "min_clearance_m")):
        rows += [] if result[key] is None else [(name, f"{result[key]:.3g} m")]
    for name, key in (
        ("Mean travel (s)", "mean_travel_s"),
        ("Slowdown", "slowdown"),
        ("Formation error (m)", "formation_error_m"),
    ):
        rows += [(name, "{mean:.3f} ({low:.3f} to {high:.3f})".format(**result[key]))] if key in result else []
    show(
        result | {"reproduce": commands, "flights": flights}, rows + [("Failed", command) for command in commands], json
    )
    return not commands
