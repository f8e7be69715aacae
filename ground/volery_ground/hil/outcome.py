"""What a hardware-in-the-loop flight came to: its figures, its checks, its report and its JUnit file."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from volery.numeric.records import column
from volery_ground.hil.trial import Trial
from volery_ground.report import digests
from volery_ground.report.fleet_logs import FleetLogs
from volery_ground.report.story import Story
from volery_ground.verdict import breaches_of, closest_rows
from volery_sim.flight import figure
from volery_sim.hil.airfield import RATE_HZ

_MOST_LAG_S = 0.25

Checks = dict[str, str | None]  # what was checked, and what is wrong with it


def checks_of(trial: Trial) -> Checks:
    airfield = trial.airfield
    no_go = "; ".join(f"drone {each}: {why}" for each, found in trial.no_go.items() for why in found)
    checks: Checks = {"the fleet is ready, and starts": no_go or None}
    if no_go:
        return checks
    checks["no breach"] = breaches_of(airfield.scorer) if airfield.scorer.breaches else None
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
    airfield = trial.airfield
    scores = trial.airfield.scorer.scores
    flown_s = max(trial.airfield.time_s - trial.started_s, 1e-9)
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
        "min_clearance_m": figure(airfield.scorer.least_clearance_m),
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
    setup, drones = trial.setup, result["by_drone"].values()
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
    rows += closest_rows(trial.airfield.mission, trial.airfield.scorer)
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


def story_of(trial: Trial, title: str, result: dict[str, Any], rows: list[tuple[str, object]]) -> Story:
    """The motion is the true one. What the drones knew is from the logs of those whose processes ran here."""
    airfield, scorer, mission = trial.airfield, trial.airfield.scorer, trial.airfield.mission
    times_s, closest = np.arange(len(airfield.positions)) / RATE_HZ, scorer.closest
    with ExitStack() as stack:
        logs = FleetLogs(trial.logs, stack) if trial.logs else None
        knowledge = logs.knowledge(closest.ids, trial.zero_s + closest.time_s) if logs and closest else {}
        health = logs.health(trial.zero_s) if logs else None
    return Story(
        title=title,
        verdict="passed" if result["passed"] else "failed",
        rows=[(name, str(value)) for name, value in rows],
        scenery=digests.scenery_of(mission, scorer),
        motion=digests.motion_of(mission, times_s, np.array(airfield.positions)),
        required_m=mission.safety.separation,
        separations=digests.binned(times_s[1:], np.array(scorer.separations_m))[0],
        approach=digests.approach_of(scorer, knowledge),
        health=health,
        events=trial.events,
    )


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
