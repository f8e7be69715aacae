"""A flight's result in words, for the terminal and the report alike."""

from typing import Any

import numpy as np

from volery.fleet import fleet_of
from volery.mission.schema import Mission
from volery_sim.flight import Flight
from volery_sim.margins import goals_inside_margins, margins_m, speed_cap
from volery_sim.scorer import Scorer

_MOST_NAMED = 8


def result_of(flight: Flight) -> dict[str, Any]:
    mission = flight.world.mission
    return flight.summary() | {"margin_m": margins_m(mission), "speed_cap": speed_cap(mission)}


def listed(items: list[str]) -> str:
    return ", ".join(items[:_MOST_NAMED]) + (f" and {len(items) - _MOST_NAMED} more" if items[_MOST_NAMED:] else "")


def _counted(counts: dict[str, float], unit: str = "") -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:g}{unit}" for name, count in counts.items())


def breaches_of(scorer: Scorer) -> str:
    found = [f"{each.kind} by {' and '.join(map(str, each.drones))} at {each.time_s:.2f} s" for each in scorer.breaches]
    return f"{len(found)}: {listed(found)}" if found else "none"


def closest_rows(mission: Mission, scorer: Scorer) -> list[tuple[str, str]]:
    distances = (
        ("Closest pair", min(scorer.separations_m), mission.safety.separation),
        ("Closest obstacle", scorer.least_clearance_m, mission.safety.clearance),
    )
    return [(name, f"{least:.3g} m ({required:g} m required)") for name, least, required in distances if least < np.inf]


def _outcome(flight: Flight, result: dict[str, Any]) -> list[tuple[str, object]]:
    world = flight.world
    missing = [
        str(drone.id) for drone, there in zip(world.mission.drones, world.scorer.at_goal, strict=True) if not there
    ]
    rows = [
        ("Result", "passed" if flight.passed else "FAILED"),
        ("Arrived", f"{result['arrived']} of {result['drones']}" + (f" (not: {listed(missing)})" if missing else "")),
        ("Goals inside a margin", listed(goals_inside_margins(world.mission)) if missing else None),
        ("Without a radio", result["without_radio"] or None),
        ("Breaches", breaches_of(world.scorer)),
        *closest_rows(world.mission, world.scorer),
    ]
    if result["slowdown"]:
        rows.append(("Mean travel", f"{result['mean_travel_s']:.1f} s, {result['slowdown']:.2f} times the best alone"))
    if result.get("formation_error_m") is not None:
        rows.append(("Formation error", f"{result['formation_error_m']:.2f} m RMS in the open"))
    return rows


def rows_of(flight: Flight, result: dict[str, Any]) -> list[tuple[str, object]]:
    mission, margin, cap = flight.world.mission, dict(result["margin_m"]), result["speed_cap"]
    map_m, speed = margin.pop("map"), f"{cap['fastest']:.3g} m/s"
    if cap["slowest"] < cap["fastest"]:
        speed += f" the way the fleet goes, {cap['slowest']:.3g} m/s against it"
    if fleet_of(mission).limits.max_speed < mission.vehicle.max_speed:
        speed += ", to stop within its sensors' range"
    if cap["slowest"] < round(fleet_of(mission).limits.max_speed, 3):
        speed += (
            f", to stop within the link's {mission.link.range:g} m range after {mission.link.max_age_s:.2g} s unheard"
        )
    rows = [
        *_outcome(flight, result),
        ("Speed cap", speed),
        ("Margin to a peer", f"{_counted(margin, ' m')} (at top speed, straight ahead)"),
        ("Margin to the map", f"{map_m:g} m, from where the drone would stop"),
        ("Failsafe cycles", _counted(result["failsafe_cycles"])),
        ("Dropped", _counted(result["dropped"])),
        ("Cycle time", "{:.0f} us median, {:.0f} us p99".format(*np.percentile(flight.cycle_us, [50, 99]))),
    ]
    return [(name, value) for name, value in rows if value]
