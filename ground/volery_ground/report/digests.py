"""Cuts a flight's records down to what a page can draw, and keeps the worst of each stretch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from volery.map.drawing import drawn_solids, outlines
from volery.mission.schema import Mission
from volery.numeric.records import Array
from volery.profiling import PERCENTILES, percentiles_us
from volery.record.entries import Decision
from volery_ground.report.story import Approach, Health, Motion, Scenery, Series
from volery_sim.scorer import Scorer

_MOST_POINTS, _FRAMES = 60_000, (60, 1200)
_BINS, _MOST_LISTED = 800, 12
LINK_COLUMNS = "time_s", "heard", "tracked", "mean_age_s", "oldest_age_s"


def scenery_of(mission: Mission, scorer: Scorer) -> Scenery:
    solids = drawn_solids(scorer.site.shapes, mission.safety.clearance)
    return Scenery.model_validate({"solids": solids, "outlines": outlines(mission.site)})


def motion_of(mission: Mission, times_s: Array, drones: Array, intruders: Array | None = None) -> Motion:
    """Positions are over [time, drone or intruder, axis]. Intruders are drawn while they are inside the bounds."""
    frames = np.clip(_MOST_POINTS // len(mission.drones), *_FRAMES)
    kept, bounds = np.unique(np.linspace(0, len(times_s) - 1, frames).astype(int)), mission.site.bounds
    others: Any = np.empty((len(kept), 0, 3)) if intruders is None else intruders[kept]
    others[~((others >= bounds.min) & (others <= bounds.max)).all(axis=2)] = np.nan
    return Motion(
        ids=[drone.id for drone in mission.drones],
        times_s=times_s[kept].round(3).tolist(),
        drones=drones[kept].round(3).tolist(),
        intruders=others.round(3).tolist(),
    )


def binned(times_s: Array, values: Array) -> tuple[Series, Series, Series]:
    """The least, the median and the greatest in each short stretch of time."""
    times_s, values = times_s[np.isfinite(values)], values[np.isfinite(values)]
    if not len(values):
        return ([], []), ([], []), ([], [])
    bins = ((times_s - times_s.min()) * (_BINS / max(np.ptp(times_s), 1e-9))).astype(int)
    order = np.lexsort([values, bins])
    firsts = np.flatnonzero(np.diff(bins[order], prepend=-1))
    lasts = np.r_[firsts[1:], len(order)] - 1
    least, median, most = (
        (times_s[order[places]].round(3).tolist(), values[order[places]].round(4).tolist())
        for places in (firsts, (firsts + lasts) // 2, lasts)
    )
    return least, median, most


def approach_of(scorer: Scorer, knowledge: Mapping[int, Decision]) -> Approach | None:
    if (closest := scorer.closest) is None:
        return None
    return Approach.model_validate(closest._asdict() | {"knowledge": knowledge})


def _link_table(links: Mapping[int, Array]) -> list[list[str]]:
    rows = []
    for drone_id, link in links.items():
        _, heard, tracked, mean_s, oldest_s = link[(link[:, 2] > 0) & (link[:, 1].cumsum() > 0)].T
        if len(heard):
            ages = (f"{1e3 * age_s:,.0f} ms" for age_s in (*np.percentile(mean_s, [50, 99]), oldest_s.max()))
            shares = heard / tracked
            worst = shares.argmax() + shares[shares.argmax() :].argmin()  # once the first packets have come
            rows.append((-oldest_s.max(), [str(drone_id), *ages, f"{heard[worst]:.0f} of {tracked[worst]:.0f}"]))
    name = "Drone" if len(rows) <= _MOST_LISTED else f"The worst {_MOST_LISTED} drones"
    heading = [name, "Mean age, median", "p99", "Oldest state", "Fewest heard"]
    return [heading, *(row for _, row in sorted(rows)[:_MOST_LISTED])] if rows else []


def health_of(links: Mapping[int, Array], times_s: Array, timings_us: Mapping[str, Array]) -> Health:
    """`links` has each drone's rows of `LINK_COLUMNS`. `timings_us` has `cycle`, and any stages, at `times_s`."""
    rows = np.vstack(list(links.values()))
    link_s, _, _, mean_s, oldest_s = rows[rows[:, 2] > 0].T
    _, median, slowest = binned(times_s, timings_us["cycle"])
    stages: list[Sequence[str]] = [["Microseconds", *PERCENTILES]]
    for name, values in timings_us.items():
        if len(known := values[np.isfinite(values)]):
            stages.append([name, *(f"{figure:,.1f}" for figure in percentiles_us(known / 1e6).values())])
    return Health(
        ages={"typical state": binned(link_s, mean_s)[1], "oldest state": binned(link_s, oldest_s)[2]},
        latencies={"median": median, "slowest": slowest},
        links=_link_table(links),
        stages=[list(row) for row in stages],
    )
