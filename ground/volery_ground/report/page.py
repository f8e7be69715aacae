"""Writes a report: one page that needs no network, with the verdict first."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple, TypeAlias

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

FILE_NAME = "report.html"
Rows = Iterable[Iterable[object]]
LAYOUT = {"template": "plotly_white", "legend": {"y": 0.88}, "margin": {"l": 60, "r": 20, "t": 10, "b": 45}}
_BADGES = {"passed": "#15803d", "no breach": "#15803d", "incomplete": "#b45309"}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #0f172a; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 span { color: white; border-radius: 6px; padding: 0 .5em; margin-right: .5em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .15em 1.5em .15em 0; vertical-align: top; text-align: left; border-bottom: 1px solid #e2e8f0 }
td:first-child { color: #475569; white-space: nowrap }
#controls { display: flex; gap: .75em; align-items: center }
#time { flex: 1 } #clock, #play { min-width: 4.5em } button, select { font: inherit }
"""


class Grid(NamedTuple):
    """A table whose first row is its heading."""

    rows: Rows


class Markup(NamedTuple):
    """Our own HTML. Nothing that a user wrote may go into it."""

    html: str


Part: TypeAlias = go.Figure | Grid | Markup


def _table(rows: Rows, *, headed: bool) -> str:
    lines = []
    for number, row in enumerate(rows):
        tag = "th" if headed and number == 0 else "td"
        lines.append("<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row) + "</tr>")
    return f"<table>{''.join(lines)}</table>"


def _part(heading: str, part: Part) -> str:
    if isinstance(part, Grid):
        return _table(part.rows, headed=True)
    if isinstance(part, Markup):
        return part.html
    name = escape(heading.lower().replace(" ", "-"))
    return part.to_html(full_html=False, include_plotlyjs=False, div_id=name, config={"displaylogo": False})


def write_page(
    folder: Path, title: str, verdict: str | None, rows: Rows, sections: Mapping[str, Sequence[Part]]
) -> Path:
    """A section holds one figure at most."""
    badge = f'<span style="background: {_BADGES.get(verdict, "#dc2626")}">{verdict.upper()}</span>' if verdict else ""
    body = "".join(
        f"<h2>{escape(heading)}</h2>" + "".join(_part(heading, part) for part in parts)
        for heading, parts in sections.items()
    )
    path = (folder / FILE_NAME).resolve()
    path.write_text(
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<style>{_STYLE}</style></head><body><h1>{badge}{escape(title)}</h1>{_table(rows, headed=False)}"
        f"<script>{get_plotlyjs()}</script>{body}</body></html>",
        encoding="utf-8",
    )
    return path
