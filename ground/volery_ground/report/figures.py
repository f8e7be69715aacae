"""The figures of a flight's report."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from volery.numeric.records import Array
from volery_ground.report.meshes import mesh_of
from volery_ground.report.page import LAYOUT
from volery_ground.report.story import Scenery, Series, Story

RED = "#dc2626"
_OUTLINES = {"bounds": "#cbd5e1", "inclusion": "#16a34a", "exclusion": RED}
_COLOURS = qualitative.D3
_MOST_PATH_POINTS, _MOST_LABELS = 8000, 30


def axes_of(points: Array) -> dict[str, Array]:
    return dict(zip("xyz", points.T, strict=True))


def joined(paths: Array) -> dict[str, Array]:
    """Paths over [time, path, axis], as one line with breaks."""
    return axes_of(np.insert(paths.swapaxes(0, 1), len(paths), np.nan, axis=1).reshape(-1, 3).astype(np.float32))


def scenery_traces(scenery: Scenery) -> list[go.Mesh3d | go.Scatter3d]:
    traces = []
    if scenery.solids:
        vertices, triangles = mesh_of(scenery.solids)
        style = {"color": "#94a3b8", "opacity": 0.6, "flatshading": True, "hoverinfo": "skip", "showlegend": True}
        faces = dict(zip("ijk", triangles.T, strict=True))
        traces.append(go.Mesh3d(**axes_of(vertices), **faces, name="obstacles", **style))
    for kind, points in scenery.outlines:
        name, line = kind if kind == "bounds" else f"{kind} fence", {"color": _OUTLINES[kind], "width": 3}
        traces.append(go.Scatter3d(**axes_of(np.array(points)), mode="lines", line=line, name=name, hoverinfo="skip"))
    return traces


def site_figure(traces: list[go.Mesh3d | go.Scatter3d], points: Array) -> go.Figure:
    """Its axes hold the `points`, at one scale, and stay still while things move."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    pad = 0.02 * (high - low).max()
    sides = high - low + 2 * pad
    scene = {
        f"{axis}axis": {"title": f"{name} (m)", "range": [least - pad, most + pad], "showspikes": False}
        for axis, name, least, most in zip("xyz", ("east", "north", "up"), low, high, strict=True)
    }
    scene["aspectratio"] = dict(zip("xyz", (2.6 * sides / np.linalg.norm(sides)).tolist(), strict=True))
    scene["camera"] = {"eye": {"x": 0.6, "y": -2.1, "z": 1.4}, "center": {"z": -0.15}}
    frame = {"height": 600, "margin": dict.fromkeys("lrtb", 0), "uirevision": "kept"}
    return go.Figure(traces, LAYOUT | frame | {"scene": scene})


def flight_figure(story: Story) -> go.Figure:
    """Its last two traces are the drones and the intruders, which player.js moves."""
    motion, traces = story.motion, scenery_traces(story.scenery)
    drones = np.array(motion.drones, float)
    intruders = np.array(motion.intruders, float).reshape(len(motion.times_s), -1, 3)
    kept = np.unique(np.linspace(0, len(drones) - 1, max(_MOST_PATH_POINTS // len(motion.ids), 20)).astype(int))
    quiet = {"mode": "lines", "hoverinfo": "skip"}
    for first, colour in enumerate(_COLOURS[: len(motion.ids)]):
        legend = {"name": "paths", "legendgroup": "paths", "showlegend": first == 0}
        paths = joined(drones[kept, first :: len(_COLOURS)])
        traces.append(go.Scatter3d(**paths, **quiet, **legend, line={"color": colour, "width": 2}))
    if intruders.size:
        traces.append(
            go.Scatter3d(**joined(intruders[kept]), **quiet, line={"color": RED, "dash": "dot"}, name="intruders")
        )
    if story.approach:
        line = {"color": "#0f172a", "width": 6}
        traces.append(
            go.Scatter3d(**axes_of(np.array(story.approach.positions)), **quiet, line=line, name="closest approach")
        )
    marker, labelled = {"size": 5, "color": np.resize(_COLOURS, len(motion.ids))}, len(motion.ids) <= _MOST_LABELS
    names = {
        "text": list(map(str, motion.ids)),
        "hovertemplate": "drone %{text}<br>%{x:.1f}, %{y:.1f}, %{z:.1f}<extra></extra>",
    }
    traces.append(
        go.Scatter3d(**axes_of(drones[0]), mode="markers" + "+text" * labelled, marker=marker, **names, name="drones")
    )
    marker = {"size": 5, "color": RED, "symbol": "diamond"}
    traces.append(
        go.Scatter3d(**axes_of(intruders[0]), mode="markers", marker=marker, name="intruder", showlegend=False)
    )
    return site_figure(traces, np.vstack([drones.reshape(-1, 3), story.scenery.outlines[0][1]]))


def chart(lines: Mapping[str, Series], title: str, *, log: bool = False) -> go.Figure:
    traces = [go.Scatter(x=x, y=y, mode="lines", name=name, line={"width": 1.5}) for name, (x, y) in lines.items()]
    scale = {"type": "log"} if log else {"rangemode": "tozero"}
    return go.Figure(traces, LAYOUT | {"xaxis_title": "time (s)", "yaxis": {"title": title, **scale}, "height": 280})
