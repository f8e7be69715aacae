"""A flight's page: the verdict, the flight in 3D, the closest approach, the link, and latency."""

import math
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from volery_ground.report.figures import RED, chart, flight_figure
from volery_ground.report.page import Grid, Markup, Part, write_page
from volery_ground.report.story import Approach, Story

_SHOWN_SEPARATIONS = 4  # so that far pairs do not flatten the near ones
_MOST_EVENTS = 200
_CONTROLS = """<div id="controls"><button id="play">Play</button>
<select id="speed" aria-label="Speed"><option value="0.25">0.25 x</option><option value="1" selected>1 x</option>
<option value="4">4 x</option><option value="16">16 x</option></select>
<input id="time" type="range" step="any" value="0" aria-label="Time"><output id="clock"></output>
<button id="closest">Closest approach</button></div>"""


def _player(story: Story) -> Markup:
    motion = story.motion.model_dump() | {"closest_s": story.approach and story.approach.time_s}
    data, script = to_json(motion, inf_nan_mode="null").decode(), files(__package__).joinpath("player.js").read_text()
    return Markup(f'{_CONTROLS}<script type="application/json" id="motion">{data}</script><script>{script}</script>')


def _vector(parts: list[float | None], unit: str) -> str:
    return ", ".join("?" if part is None else f"{part:.2f}" for part in parts) + f" {unit}"


def _knew(decision: dict[str, Any], other: int) -> dict[str, str]:
    peer, link = next((peer for peer in decision["peers"] if peer["id"] == other), None), decision["link"]
    return {
        "Thought that it was at": f"{_vector(decision['position'], 'm')}, with a sigma of {decision['sigma_m']:.2f} m",
        "Its velocity": _vector(decision["velocity"], "m/s"),
        "Thought that the other was at": _vector(peer["position"], "m") if peer else "it was not among its nearest",
        "So, apart by": f"{math.dist(peer['position'], decision['position']):.2f} m" if peer else "",
        "Age of that news": f"{1e3 * peer['age_s']:,.0f} ms" if peer else "",
        "Peers heard": f"{link['heard']} of {link['tracked']}",
        "Asked of the barrier": _vector(decision["wanted"], "m/s²"),
        "Allowed by it": _vector(decision["allowed"], "m/s²"),
        "Held back by": decision["binding"] or "nothing",
        "Failsafe": ", ".join([decision["action"], *decision["causes"]]).lower().replace("_", " "),
    }


def _approach_table(approach: Approach) -> Iterator[list[str]]:
    pairs = zip(approach.ids, reversed(approach.ids), strict=True)
    known = [_knew(approach.knowledge[own], other) if own in approach.knowledge else {} for own, other in pairs]
    yield [f"{approach.distance_m:.2f} m at {approach.time_s:.2f} s", *(f"Drone {each}" for each in approach.ids)]
    yield ["Was at", *(_vector(list(position), "m") for position in approach.positions)]
    for name in known[0] or known[1]:
        yield [name, *(each.get(name, "no log of this moment") for each in known)]


def _sections(story: Story) -> Iterator[tuple[str, list[Part]]]:
    yield "Flight", [flight_figure(story), _player(story)]
    if story.approach:
        separation = chart({"closest pair": story.separations}, "closest pair (m)")
        separation.add_hline(story.required_m, line={"color": RED, "dash": "dash"}, annotation_text="required")
        separation.update_yaxes(range=[0, _SHOWN_SEPARATIONS * max(story.required_m, story.approach.distance_m)])
        yield "Separation", [separation]
        yield "Closest approach", [Grid(_approach_table(story.approach))]
    if story.health and story.health.links:
        yield "Link health", [chart(story.health.ages, "age of peers' states (s)"), Grid(story.health.links)]
    if story.health:
        yield "Cycle latency", [chart(story.health.latencies, "cycle (us)", log=True), Grid(story.health.stages)]
    if story.events:
        rows = [
            (f"{time_s:.2f} s", "all" if drone is None else f"drone {drone}", words)
            for time_s, drone, words in story.events
        ]
        more = [("", "", f"and {len(rows) - _MOST_EVENTS:,} more")] if rows[_MOST_EVENTS:] else []
        yield "Events", [Grid([("Time", "Drone", "The first time of each"), *rows[:_MOST_EVENTS], *more])]


def write_report(folder: Path, story: Story) -> Path:
    story.save(folder)
    return write_page(folder, story.title, story.verdict, story.rows, dict(_sections(story)))
