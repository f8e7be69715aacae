"""The page that `volery fuse` writes: the estimate beside the autopilot's own."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from volery.numeric.records import Array
from volery_ground.logs.fusing import Estimate
from volery_ground.logs.recording import Recording

_MOST_POINTS = 5000
_COLOURS = {"GPS": "#94a3b8", "autopilot": "#f59e0b", "Volery": "#2563eb"}


def autopilot_track(recording: Recording, estimate: Estimate) -> Array | None:
    """The autopilot's estimate at our times, moved by their median difference, since its origin is its own."""
    if len(recording.autopilot) < 2:
        return None
    time_s, north, east, down = recording.autopilot.T
    track = np.column_stack(
        [np.interp(estimate.time_s, time_s - recording.start_s, axis) for axis in (east, north, -down)]
    )
    return track + np.median(estimate.position - track, axis=0)


def fusion_figure(recording: Recording, estimate: Estimate, withheld_s: tuple[float, float] | None) -> go.Figure:
    figure = make_subplots(rows=4, shared_xaxes=True, vertical_spacing=0.02)
    tracks = {
        "GPS": (recording.gps[:, 0] - recording.start_s, recording.gps_positions()),
        "autopilot": (estimate.time_s, autopilot_track(recording, estimate)),
        "Volery": (estimate.time_s, np.column_stack([estimate.position, estimate.sigma_m])),
    }
    for name, (time_s, columns) in tracks.items():
        kept = slice(None, None, len(time_s) // _MOST_POINTS + 1)
        style = {"mode": "markers" if name == "GPS" else "lines", "marker": {"size": 3, "color": _COLOURS[name]}}
        for row, values in enumerate([] if columns is None else columns[kept].T, 1):
            trace = go.Scatter(x=time_s[kept], y=values, name=name, legendgroup=name, showlegend=row == 1, **style)
            figure.add_trace(trace, row=row, col=1)
    for row, title in enumerate(("east (m)", "north (m)", "up (m)", "sigma (m)"), 1):
        figure.update_yaxes(title=title, row=row, col=1)
    if withheld_s:
        figure.add_vrect(*withheld_s, fillcolor="#dc2626", opacity=0.1, line_width=0)
    figure.update_xaxes(title="time (s)", row=4, col=1)
    return figure.update_layout(template="plotly_white", height=800, margin={"t": 10}, legend={"y": 0.95})
