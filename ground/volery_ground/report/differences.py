"""Where another policy's commands differ from those that were flown."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from volery.record.entries import Decision
from volery.samples import Vector
from volery_ground.report.digests import binned
from volery_ground.report.figures import RED, chart
from volery_ground.report.page import Grid, Part

NOTABLE_SHARE = 0.1  # of `vehicle.max_accel`
_JOINED_S, _MOST_LISTED = 0.5, 10


class Differences:
    """Of the accelerations. Times are from the log's start."""

    def __init__(self, pairs: Iterable[tuple[Decision, Vector]], max_accel: float) -> None:
        rows, self._bindings = [], []
        for logged, other in pairs:
            rows.append((logged["time_s"], *logged["command"]["acceleration"], *other))
            self._bindings.append(logged["binding"])
        table = np.array(rows).reshape(-1, 7)
        self.times_s, self.flown, self.other = table[:, 0] - table[:1, 0], table[:, 1:4], table[:, 4:]
        self.sizes, self._notable = np.linalg.norm(self.other - self.flown, axis=1), NOTABLE_SHARE * max_accel

    def stretches(self) -> list[dict[str, Any]]:
        """Those that would have changed the velocity most, first."""
        cycles, steps_s = np.flatnonzero(self.sizes > self._notable), np.diff(self.times_s, append=self.times_s[-1:])
        found = []
        for run in filter(len, np.split(cycles, np.flatnonzero(np.diff(self.times_s[cycles]) > _JOINED_S) + 1)):
            worst = run[self.sizes[run].argmax()]
            stretch = {"from_s": self.times_s[run[0]], "to_s": self.times_s[run[-1]], "at_s": self.times_s[worst]}
            stretch |= {"flown": self.flown[worst], "other": self.other[worst], "sum": self.sizes[run] @ steps_s[run]}
            found.append(
                {key: value.round(2).tolist() for key, value in stretch.items()} | {"binding": self._bindings[worst]}
            )
        return sorted(found, key=lambda stretch: -stretch["sum"])[:_MOST_LISTED]

    def summary(self) -> dict[str, Any]:
        return {
            "differing_cycles": int((self.sizes > self._notable).sum()),
            "rms_difference": round(float(np.sqrt(np.square(self.sizes).mean())), 4),
            "max_difference": round(float(self.sizes.max()), 4),
            "stretches": self.stretches(),
        }

    def sections(self) -> dict[str, list[Part]]:
        size = chart({"difference": binned(self.times_s, self.sizes)[2]}, "difference (m/s²)")
        size.add_hline(self._notable, line={"color": RED, "dash": "dash"}, annotation_text="notable")
        heading = "From (s)", "To (s)", "Most at (s)", "Flown (m/s²)", "Instead (m/s²)", "In all (m/s)", "Held back by"
        sections: dict[str, list[Part]] = {
            "Difference": [size, Grid([heading, *(each.values() for each in self.stretches())])]
        }
        for axis, name in enumerate(("East", "North", "Up")):
            lines = {
                label: binned(self.times_s, each[:, axis])[1]
                for label, each in (("flown", self.flown), ("instead", self.other))
            }
            sections[name] = [chart(lines, "acceleration (m/s²)")]
        return sections
