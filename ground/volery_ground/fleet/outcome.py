"""What a hardware-in-the-loop flight came to: its figures, its checks, its report and its JUnit file."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import plotly.graph_objects as go

from volery.numeric.records import column
from volery_ground.fleet.trial import Trial
from volery_ground.report.figures import paths_figure, separation_figure
from volery_ground.report.page import Rows
from volery_sim.flight import figure
from volery_sim.hil.airfield import RATE_HZ

_MOST_LAG_S = 0.25

Checks = dict[str, str | None]  # what was checked, and what is wrong with it


def checks_of(trial: Trial) -> Checks:
    airfield, no_go = (
        trial.airfield,
        "; ".join(f"drone {each}: {why}" for each, found in trial.no_go.items() for why in found),
    )
    checks: Checks = {"the fleet is ready, and starts": no_go or None}
    if no_go:
        return checks
    breaches = [
        f"{each.kind} by {' and '.join(map(str, each.drones))} at {each.time_s:.2f} s"
        for each in airfield.scorer.breaches
    ]
    checks["no breach"] = ", ".join(breaches) or None
    checks["no process ends by itself"] = ", ".join(f"see drone-{each}.log" for each in trial.crashed) or None
    lag = f"it fell {trial.most_lag_s:.2f} s behind. Use fewer drones, simple physics or an idle machine"
    checks["the rig keeps real time"] = lag if trial.most_lag_s > _MOST_LAG_S else None
    for drone_id, arrived, excused in zip(airfield.ids, airfield.arrived, airfield.excused, strict=True):
        status = trial.statuses[drone_id]
        state = "; ".join([f"it is {status.beacon.phase.name.lower()}", *status.problems])
        if not excused:
            checks[f"drone {drone_id} arrives and lands"] = (
                None if arrived and drone_id in trial.landed else state if arrived else f"it never arrived, and {state}"
            )
    return checks


def result_of(trial: Trial, checks: Checks) -> dict[str, Any]:
    airfield, scores, flown_s = (
        trial.airfield,
        trial.airfield.scorer.scores,
        max(trial.airfield.time_s - trial.started_s, 1e-9),
    )
    travel_s = np.maximum(column(scores, "arrived_s")[airfield.arrived] - airfield.set_off_s, 0)
    kept = "packet_age_s", "cycle_us", "missed_deadlines", "dropped"
    return {
        "passed": not any(checks.values()),
        "drones": len(airfield.ids),
        "arrived": int(airfield.arrived.sum()),
        "landed": len(trial.landed),
        "excused": int(airfield.excused.sum()),
        "breaches": len(airfield.scorer.breaches),
        "min_separation_m": figure(min(airfield.scorer.separations_m)),
        "min_clearance_m": figure(column(scores, "least_clearance_m").min() + airfield.mission.safety.clearance),
        "mean_travel_s": figure(travel_s.mean()) if len(travel_s) else None,
        "flight_s": round(flown_s, 2),
        "failures": {name: failure for name, failure in checks.items() if failure},
        "events": [
            {"time_s": round(time_s, 2), "drone": drone, "event": event} for time_s, drone, event in trial.events
        ],
        "by_drone": {
            each: {"phase": status.beacon.phase.name.lower(), "bytes_a_second": round(status.sent_bytes / flown_s)}
            | status.model_dump(include=set(kept))
            for each, status in sorted(trial.statuses.items())
        },
    }


def rows_of(trial: Trial, result: dict[str, Any]) -> list[tuple[str, object]]:
    setup, safety, drones = trial.setup, trial.airfield.mission.safety, result["by_drone"].values()
    firmwares = sorted({setup.roster.members[each].autopilot for each in trial.airfield.standins})
    method = [f"Stand-ins for {' and '.join(firmwares)} on {setup.physics} physics, not the firmware."] * bool(
        firmwares
    )
    method += [f"Drone {each} is scored on its own estimate." for each in setup.sitls]
    rows: list[tuple[str, object]] = [("Result", "passed" if result["passed"] else "FAILED")]
    rows += [("Failed", f"{name}: {failure}") for name, failure in result["failures"].items()]
    rows += [
        (name.capitalize(), f"{result[name]} of {result['drones']}")
        for name in ("arrived", "landed", "excused")
        if result[name]
    ]
    for name, key, required in (
        ("Closest pair", "min_separation_m", safety.separation),
        ("Closest obstacle", "min_clearance_m", safety.clearance),
    ):
        rows += [] if result[key] is None else [(name, f"{result[key]:.3g} m ({required:g} m required)")]
    rows += [("Mean travel", f"{result['mean_travel_s']:.1f} s")] if result["mean_travel_s"] else []
    for name, key, scale, unit in (("Packet age", "packet_age_s", 1e3, "ms"), ("Cycle time", "cycle_us", 1, "us")):
        if known := [each[key] for each in drones if each[key]]:
            rows.append(
                (
                    name,
                    "{:.0f} {unit} median, {:.0f} p99, on the worst drone".format(
                        *scale * np.max(known, axis=0), unit=unit
                    ),
                )
            )
    return [*rows, ("Method", " ".join(method))]


def sections_of(trial: Trial, result: dict[str, Any]) -> dict[str, go.Figure | Rows]:
    airfield = trial.airfield
    sections: dict[str, go.Figure | Rows] = {
        "Paths": paths_figure(airfield.mission, airfield.scorer.site, np.array(airfield.positions))
    }
    if result["min_separation_m"]:
        sections["Separation"] = separation_figure(airfield.mission, airfield.scorer.separations_m, RATE_HZ)
    sections["Events"] = [
        (f"{time_s:.2f} s", "all" if drone is None else f"drone {drone}", event)
        for time_s, drone, event in trial.events
    ]
    return sections


def write_junit(path: Path, title: str, checks: Checks, seconds: float) -> None:
    def text(words: str) -> str:
        return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", words)  # XML cannot hold these

    counts = {
        "tests": str(len(checks)),
        "failures": str(sum(map(bool, checks.values()))),
        "errors": "0",
        "time": f"{seconds:.2f}",
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", counts, name=text(title))
    for name, failure in checks.items():
        case = ElementTree.SubElement(suite, "testcase", classname="volery.hil", name=name)
        if failure:
            ElementTree.SubElement(case, "failure", message=text(failure))
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
