"""What `volery sim` and `volery demo` share: live progress, and the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from volery.mission.itinerary import itineraries
from volery_ground.report.flight_page import write_report
from volery_ground.report.from_sim import Observer, story_of
from volery_ground.terminal import note, progress_bar, show
from volery_ground.verdict import result_of, rows_of
from volery_sim.flight import Flight
from volery_sim.simulate import Crew, Watcher, fly
from volery_sim.world import World

_UPDATES_A_SECOND = 4


@contextmanager
def live_progress(world: World, *, lines_every_s: float | None = None) -> Iterator[Watcher]:
    """A bar on a terminal. Elsewhere, a line now and then if asked."""
    goals, rate_hz = (np.array([route[-1] for route in itineraries(world.mission)]), world.mission.control.rate_hz)
    whole_m = float(np.linalg.norm(goals - world.vehicles.position, axis=1).sum())
    with progress_bar() as bar:
        task = bar.add_task("Flying", total=whole_m or None, status="")

        def watch(world: World) -> None:
            line_due = lines_every_s and bar.disable and world.cycle % round(lines_every_s * rate_hz) == 0
            if not line_due and world.cycle % max(round(rate_hz / _UPDATES_A_SECOND), 1) and not world.over:
                return
            status = f"{world.time_s:5.1f} s, {world.scorer.at_goal.sum()} of {len(goals)} arrived"
            status += f", closest pair {world.scorer.separations_m[-1]:.3g} m" if len(goals) > 1 else ""
            left_m = np.linalg.norm(goals - world.vehicles.position, axis=1)[~world.scorer.at_goal].sum()
            bar.update(task, completed=max(whole_m - left_m, 0), status=status)
            if line_due:
                note(status)

        yield watch


def fly_watched(
    world: World, crew: Crew, *others: Watcher, lines_every_s: float | None = None
) -> tuple[Flight, Observer]:
    observer = Observer(crew)
    with live_progress(world, lines_every_s=lines_every_s) as show_progress:

        def watch(world: World) -> None:
            for watcher in (*others, observer.watch, show_progress):
                watcher(world)

        return fly(world, crew, watch), observer


def conclude(flight: Flight, observer: Observer, folder: Path, as_json: bool, **extra: object) -> bool:
    """Write the report, and print the result."""
    result = result_of(flight)
    rows = rows_of(flight, result) + [(name.replace("_", " ").capitalize(), value) for name, value in extra.items()]
    method = ("Method", f"Simulated vehicles, scored on their true state. Seed {flight.world.seed}.")
    report = write_report(folder, story_of(flight, observer, [*rows[1:], method]))
    show(result | extra | {"report": str(report)}, [*rows, ("Report", report)], as_json)
    return flight.passed
