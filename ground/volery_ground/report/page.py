"""Writes a report: one page that needs no network, with the verdict first."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

FILE_NAME = "report.html"
Rows = Iterable[Iterable[object]]
LAYOUT = {"template": "plotly_white", "legend": {"y": 0.88}, "margin": {"l": 60, "r": 20, "t": 10, "b": 45}}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #0f172a; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 span { color: white; background: #dc2626; border-radius: 6px; padding: 0 .5em; margin-right: .5em }
h1 span.passed { background: #15803d }
table { border-collapse: collapse }
td { padding: .15em 1.5em .15em 0; vertical-align: top; border-bottom: 1px solid #e2e8f0 }
td:first-child { color: #475569; white-space: nowrap }
"""


def _table(rows: Rows) -> str:
    cells = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def _section(heading: str, content: go.Figure | Rows) -> str:
    if not isinstance(content, go.Figure):
        return f"<h2>{heading}</h2>{_table(content)}"
    name = heading.lower().replace(" ", "-")
    chart = content.to_html(full_html=False, include_plotlyjs=False, div_id=name, config={"displaylogo": False})
    return f"<h2>{heading}</h2>{chart}"


def write_page(
    folder: Path, title: str, verdict: str | None, rows: Rows, sections: dict[str, go.Figure | Rows]
) -> Path:
    path, badge = (folder / FILE_NAME).resolve(), f'<span class="{verdict}">{verdict.upper()}</span>' if verdict else ""
    body = "".join(map(_section, sections, sections.values()))
    path.write_text(
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<link rel="icon" href="data:,"><style>{_STYLE}</style><script>{get_plotlyjs()}</script></head><body>'
        f"<h1>{badge}{escape(title)}</h1>{_table(rows)}{body}</body></html>",
        encoding="utf-8",
    )
    return path
