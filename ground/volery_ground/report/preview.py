"""A page that shows a site before it is flown: its map, fences, starts, goals and paths."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from volery.numeric.records import Array
from volery_ground.report.figures import axes_of, scenery_traces, site_figure
from volery_ground.report.page import Rows, write_page
from volery_ground.report.story import Scenery


def write_preview(
    folder: Path,
    title: str,
    rows: Rows,
    scenery: Scenery,
    paths: Mapping[str, Array],
    rally: Sequence[Sequence[float]] = (),
) -> Path:
    """`paths` has the corners of each drone's, by its name."""
    traces = scenery_traces(scenery)
    if paths:
        line = np.vstack([np.vstack([path, np.full(3, np.nan)]) for path in paths.values()])
        traces.append(
            go.Scatter3d(
                **axes_of(line), mode="lines", line={"color": "#2563eb", "width": 4}, name="paths", hoverinfo="skip"
            )
        )
        for name, end, symbol, colour in (("starts", 0, "circle", "#16a34a"), ("goals", -1, "diamond", "#ea580c")):
            points = np.array([path[end] for path in paths.values()])
            marker = {"size": 4, "symbol": symbol, "color": colour}
            traces.append(go.Scatter3d(**axes_of(points), mode="markers", marker=marker, name=name, text=list(paths)))
    if rally:
        points, marker = np.insert(np.array(rally), 2, 0, axis=1), {"size": 4, "symbol": "x", "color": "#7c3aed"}
        traces.append(go.Scatter3d(**axes_of(points), mode="markers", marker=marker, name="rally points"))
    drawn = np.vstack([np.column_stack([trace.x, trace.y, trace.z]) for trace in traces])
    return write_page(folder, title, None, rows, {"Site": [site_figure(traces, drawn)]})
