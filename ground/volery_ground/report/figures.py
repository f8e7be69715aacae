"""The figures of a flight's report."""

import numpy as np
import plotly.graph_objects as go

from volery.failsafe import RULES
from volery.map.field import SiteField
from volery.mission.schema import Mission
from volery.numeric.records import Array
from volery.profiling import WARM_UP_CYCLES
from volery_ground.report.meshes import mesh_of
from volery_ground.report.page import LAYOUT, Rows
from volery_sim.flight import Flight

MOST_DRAWN_SHAPES, _MOST_EVENTS = 20_000, 200
_MOST_PATH_POINTS, _MOST_CHART_POINTS, _MOST_NAMED_PATHS = 60_000, 3000, 100


def _axes(points: Array) -> dict[str, Array]:
    return dict(zip("xyz", points.T, strict=True))


def _site_traces(mission: Mission, site: SiteField) -> list[go.Mesh3d | go.Scatter3d]:
    shapes, traces = site.shapes, []
    solids = [shapes[index] for index in range(min(len(shapes), MOST_DRAWN_SHAPES)) if not shapes[index].is_fence]
    if solids:
        vertices, triangles = mesh_of(solids, mission.safety.clearance)
        name = "obstacles" if len(shapes) <= MOST_DRAWN_SHAPES else f"obstacles ({len(solids):,} of {len(shapes):,})"
        faces = dict(zip("ijk", triangles.T, strict=True))
        style = {"color": "#94a3b8", "opacity": 0.6, "flatshading": True, "hoverinfo": "skip", "showlegend": True}
        traces.append(go.Mesh3d(**_axes(vertices), **faces, name=name, **style))
    low, high = mission.site.bounds.min[2], mission.site.bounds.max[2]
    for fence in mission.site.fences:
        heights = np.clip(
            [low if fence.floor is None else fence.floor, high if fence.ceiling is None else fence.ceiling], low, high
        )
        outline = np.array([*fence.polygon, fence.polygon[0]])
        points = np.vstack([np.insert(outline, 2, height, axis=1) for height in heights])
        line = {"color": "#16a34a" if fence.kind == "inclusion" else "#dc2626", "dash": "dash"}
        traces.append(go.Scatter3d(**_axes(points), mode="lines", line=line, name=f"{fence.kind} fence"))
    return traces


def paths_figure(mission: Mission, site: SiteField, positions: Array, intruders: Array | None = None) -> go.Figure:
    """Positions are over [moment, drone or intruder, axis]."""
    kept = np.unique(
        np.linspace(0, len(positions) - 1, min(max(_MOST_PATH_POINTS // len(mission.drones), 20), 600)).astype(int)
    )
    paths, traces = positions[kept].swapaxes(0, 1), _site_traces(mission, site)
    if len(paths) <= _MOST_NAMED_PATHS:
        for drone, path in zip(mission.drones, paths, strict=True):
            traces.append(go.Scatter3d(**_axes(path), mode="lines", line={"width": 5}, name=f"drone {drone.id}"))
    else:
        joined = np.insert(paths, paths.shape[1], np.nan, axis=1).reshape(-1, 3)
        traces.append(go.Scatter3d(**_axes(joined), mode="lines", name="drones"))
    low, high = site.bounds
    for path in () if intruders is None else intruders[kept].swapaxes(0, 1):
        inside, line = (
            path[((path >= low) & (path <= high)).all(axis=1)],
            {"color": "#dc2626", "dash": "dot", "width": 4},
        )
        traces.append(go.Scatter3d(**_axes(inside), mode="lines", line=line, name="intruder"))
    for name, points, symbol in (("start", positions[0], "circle-open"), ("end", positions[-1], "diamond")):
        marker, ids = (
            {"size": 4, "symbol": symbol, "color": "#0f172a"},
            [f"drone {drone.id}" for drone in mission.drones],
        )
        traces.append(go.Scatter3d(**_axes(points), mode="markers", marker=marker, name=name, text=ids))
    titles = {f"{axis}axis_title": f"{name} (m)" for axis, name in zip("xyz", ("east", "north", "up"), strict=True)}
    scene = {"aspectmode": "data", "camera": {"eye": {"x": 0.7, "y": -2.0, "z": 1.3}}, **titles}
    return go.Figure(traces, LAYOUT | {"height": 620, "scene": scene, "margin": dict.fromkeys("lrtb", 0)})


def _thinned(values: Array, rate_hz: float, worst: np.ufunc) -> dict[str, Array]:
    """At most a chart's worth of points, each the worst of its stretch."""
    firsts = np.arange(0, len(values), -(-len(values) // _MOST_CHART_POINTS))
    return {"x": firsts / rate_hz, "y": worst.reduceat(values, firsts)}


def separation_figure(mission: Mission, separations_m: list[float], rate_hz: float) -> go.Figure:
    closest = _thinned(np.array(separations_m), rate_hz, np.minimum)
    axes = {"xaxis_title": "time (s)", "yaxis": {"title": "closest pair (m)", "rangemode": "tozero"}}
    figure = go.Figure(go.Scatter(**closest, mode="lines"), LAYOUT | axes | {"height": 300})
    return figure.add_hline(
        mission.safety.separation, line={"color": "#dc2626", "dash": "dash"}, annotation_text="required"
    )


def latency_figure(flight: Flight) -> go.Figure:
    cycle_us, rate_hz = np.array(flight.journal.cycle_us), flight.world.mission.control.rate_hz
    cycle_us[: min(WARM_UP_CYCLES, len(cycle_us) - 1)] = np.nan
    traces = [
        go.Scatter(**_thinned(values, rate_hz, np.fmax), mode="lines", name=name, line={"width": 1})
        for name, values in (("median drone", np.median(cycle_us, axis=1)), ("slowest drone", cycle_us.max(axis=1)))
    ]
    axes = {"xaxis_title": "time (s)", "yaxis": {"title": "Pilot.step (us)", "type": "log"}}
    return go.Figure(traces, LAYOUT | axes | {"height": 300})


def flight_sections(flight: Flight) -> dict[str, go.Figure | Rows]:
    world, mission = flight.world, flight.world.mission
    paths = paths_figure(mission, world.scorer.site, np.array(world.positions), np.array(world.intruder_positions))
    sections: dict[str, go.Figure | Rows] = {"Paths": paths}
    if len(mission.drones) > 1:
        sections["Separation"] = separation_figure(mission, world.scorer.separations_m, mission.control.rate_hz)
    sections["Cycle latency"] = latency_figure(flight)
    if events := flight.journal.events[:_MOST_EVENTS]:
        rows = [(f"{time_s:.2f} s", f"drone {drone}", RULES[cause].meaning) for time_s, drone, cause in events]
        sections["The first time of each failsafe cause"] = rows
    return sections
