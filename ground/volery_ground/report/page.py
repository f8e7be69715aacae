"""Writes the report: one page that needs no network, with the verdict first."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from plotly.offline import get_plotlyjs

from volery.failsafe import RULES
from volery_ground.report.figures import latency_figure, paths_figure, separation_figure
from volery_sim.flight import Flight

FILE_NAME = "report.html"
_MOST_EVENTS = 200
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #0f172a; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 span { color: white; background: #dc2626; border-radius: 6px; padding: 0 .5em; margin-right: .5em }
h1 span.passed { background: #15803d }
table { border-collapse: collapse }
td { padding: .15em 1.5em .15em 0; vertical-align: top; border-bottom: 1px solid #e2e8f0 }
td:first-child { color: #475569; white-space: nowrap }
"""


def _table(rows: Iterable[Iterable[object]]) -> str:
    cells = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def _sections(flight: Flight) -> Iterable[tuple[str, str]]:
    figures = {"Paths": paths_figure, "Separation": separation_figure, "Cycle latency": latency_figure}
    if len(flight.world.mission.drones) == 1:
        del figures["Separation"]
    for heading, draw in figures.items():
        name = heading.lower().replace(" ", "-")
        yield (
            heading,
            draw(flight).to_html(full_html=False, include_plotlyjs=False, div_id=name, config={"displaylogo": False}),
        )
    if events := flight.journal.events[:_MOST_EVENTS]:
        rows = ((f"{time_s:.2f} s", f"drone {drone}", RULES[cause].meaning) for time_s, drone, cause in events)
        yield "The first time of each failsafe cause", _table(rows)


def write_report(flight: Flight, rows: list[tuple[str, object]], folder: Path) -> Path:
    title, verdict = (escape(flight.world.mission.name or "Volery flight"), "passed" if flight.passed else "failed")
    sections = "".join(f"<h2>{heading}</h2>{content}" for heading, content in _sections(flight))
    path = (folder / FILE_NAME).resolve()
    path.write_text(
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
        f'<link rel="icon" href="data:,"><style>{_STYLE}</style><script>{get_plotlyjs()}</script></head><body>'
        f'<h1><span class="{verdict}">{verdict.upper()}</span>{title}</h1>'
        f"<p>Simulated vehicles, scored on their true state. Seed {flight.world.seed}.</p>"
        f"{_table(rows[1:])}{sections}</body></html>",
        encoding="utf-8",
    )
    return path
