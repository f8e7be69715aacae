"""`volery tune`"""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from volery.errors import InputError
from volery.loading import load_mission
from volery.policy.bundle import load_bundle
from volery_ground.options import Ray, Settings, WorkerCount, as_options, parse_settings
from volery_ground.report.learning import front_figure
from volery_ground.report.page import write_page
from volery_ground.terminal import Count, Json, Seed, progress_bar, show
from volery_sim.workers import Workers
from volery_trainer.baselines.methods import SETTINGS, Method, Name
from volery_trainer.tuning import Candidate, compromise, front_of, safest, search


def _described(candidate: Candidate) -> str:
    return (
        f"{candidate.failures:.1%} of drones fail, slowdown {candidate.slowdown:.3f}, nearness {candidate.nearness:.3f}"
    )


def _as_keys(method: Name, candidate: Candidate) -> str:
    if method not in ("volery", "game"):
        return shlex.join(["--method", method, *as_options(candidate.settings)])
    return "policy: {weights: {" + ", ".join(f"{name}: {value:g}" for name, value in candidate.settings.items()) + "}}"


def tune(
    missions: list[Path],
    /,
    *,
    method: Name = "volery",
    settings: Settings = (),
    runs: Count = 4,
    population: Annotated[int, Parameter(validator=validators.Number(gte=4, lte=1000))] = 16,
    generations: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=1000))] = 8,
    first_seed: Seed = 1000,
    workers: WorkerCount = None,
    ray: Ray = None,
    bundle: Path | None = None,
    out: Path = Path("out/tune"),
    json: Json = False,
) -> None:
    """Search the game's utility weights, or a baseline's settings, with NSGA-II.

    The objectives are failures, time and nearness. Check the choice on other seeds with `volery evaluate`.

    Parameters
    ----------
    missions
        The missions' YAML files. Every candidate flies each of them.
    method
        Whose settings to search.
    runs
        Seeds of each mission.
    population
        Candidates in a generation.
    generations
        How many generations.
    first_seed
        The seeds count up from this one.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    out
        The folder for the plot of the front.
    """
    flown = [load_mission(path) for path in missions]
    way = Method(method, load_bundle(bundle), parse_settings(settings))
    if not SETTINGS[method]:
        raise InputError(f"--method {method}: it has no settings to tune. Choose another.")
    way.prepare(flown[0])
    out.mkdir(parents=True, exist_ok=True)
    trials = [(mission, seed) for mission in flown for seed in range(first_seed, first_seed + runs)]
    with Workers(workers, ray) as pool, progress_bar() as bar:
        task = bar.add_task("Flying", total=population * generations * len(trials), status="")
        budget = {"population": population, "generations": generations, "seed": first_seed}
        tried = search(way, trials, pool, **budget, on_flight=lambda: bar.advance(task))
    front = front_of(tried)
    chosen = {"before": tried[0], "compromise": compromise(front), "fastest": safest(front)[0]}
    rows: list[tuple[str, object]] = [("Tried", f"{len(tried)} candidates, on {len(trials)} flights each")]
    for name, candidate in chosen.items():
        rows += [(name.capitalize(), _described(candidate)), ("", _as_keys(method, candidate))]
    fewest = chosen["fastest"].failures
    figure = front_figure(
        {
            "more failures": ([each for each in tried if each.failures > fewest], {"color": "#dc2626", "symbol": "x"}),
            "tried": ([each for each in tried if each.failures == fewest], {"color": "#94a3b8"}),
            "front": (safest(front), {"color": "#2563eb", "size": 10}),
            "before": ([chosen["before"]], {"color": "#0f172a", "size": 13, "symbol": "diamond"}),
            "compromise": ([chosen["compromise"]], {"color": "#15803d", "size": 18, "symbol": "star"}),
        }
    )
    report = write_page(out, f"Tuning {method}", None, rows, {"Front": [figure]})
    result = {name: candidate._asdict() for name, candidate in chosen.items()}
    lists = {"front": [each._asdict() for each in front], "tried": [each._asdict() for each in tried]}
    show(result | lists | {"report": str(report)}, [*rows, ("Report", report)], json)
