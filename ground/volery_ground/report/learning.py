"""The figures of a search's front and of a sweep's curves."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from volery_ground.report.page import LAYOUT

Point = tuple[Mapping[str, float], float, float, float]  # settings, failures, slowdown, nearness
History = Sequence[Mapping[str, float]]


def front_figure(groups: Mapping[str, tuple[Sequence[Point], Mapping[str, object]]]) -> go.Figure:
    """Each group has its candidates, and the style of their markers."""
    figure = go.Figure(layout=LAYOUT)
    for name, (points, marker) in groups.items():
        texts = [
            "<br>".join([f"{failures:.1%} of drones fail", *(f"{key} {value:g}" for key, value in settings.items())])
            for settings, failures, _, _ in points
        ]
        x, y = ([point[axis] for point in points] for axis in (2, 3))
        figure.add_scatter(x=x, y=y, name=name, mode="markers", marker=marker, text=texts)
    return figure.update_layout(xaxis_title="Slowdown", yaxis_title="Distance required, over the closest approach")


def curves_figure(histories: Mapping[str, Sequence[History]], key: str) -> go.Figure:
    """For each recipe, the mean over its seeds, in a band from the least to the greatest."""
    figure = go.Figure(layout=LAYOUT)
    for (name, runs), colour in zip(histories.items(), cycle(qualitative.D3), strict=False):
        tests = list(zip(*runs, strict=False))
        updates = [test[0]["updates"] for test in tests]
        values = np.array([[each[key] for each in test] for test in tests])
        band = {"x": updates + updates[::-1], "y": [*values.max(axis=1), *values.min(axis=1)[::-1]], "mode": "none"}
        style = {"fill": "toself", "fillcolor": colour, "opacity": 0.15, "showlegend": False, "hoverinfo": "skip"}
        figure.add_scatter(**band, **style, legendgroup=name)
        figure.add_scatter(x=updates, y=values.mean(axis=1), name=escape(name), legendgroup=name, line_color=colour)
    return figure.update_layout(xaxis_title="Updates", yaxis_title=key.capitalize())
