"""Writes the flight scenarios in configs/benchmarks. Run it after changing one here."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml

FOLDER = Path(__file__).parent.parent / "configs" / "benchmarks"
BAD_LINK = {"delay": 0.3, "jitter": 0.05, "loss": 0.3}

Keys = dict[str, Any]


def points(rows: Any) -> list[Any]:
    return (np.round(rows, 3) + 0.0).tolist()


def standard(name: str, low: Any, high: Any, starts: Any, goals: Any, **sim: Any) -> Keys:
    drones = [{"id": index + 1, "start": start} for index, start in enumerate(points(starts))]
    for drone, goal in zip(drones, points(goals), strict=False):
        drone["goal"] = goal
    return {
        "name": name,
        "control": {"rate_hz": 20},
        "vehicle": {"max_speed": 10, "max_accel": 2, "response_time": 0.25},
        "safety": {"separation": 5, "clearance": 5},
        "link": {"range": 1000, "rate_hz": 10, "clock_error": 0.02},
        "sim": {"time_limit": 150, "position_error": 0.2, "velocity_noise": 0.02, **sim},
        "site": {"bounds": {"min": points(low), "max": points(high)}},
        "drones": drones,
    }


def ring(count: int, radius: float, height: float) -> tuple[Any, Any]:
    angles = 2 * math.pi * np.arange(count) / count
    starts = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(count, height)])
    return starts, starts * (-1, -1, 1)


def swap(name: str, count: int, radius: float, **sim: Any) -> Keys:
    side = radius + 40
    return standard(name, (-side, -side, 10), (side, side, 90), *ring(count, radius, 50), **BAD_LINK, **sim)


def with_spheres(mission: Keys) -> Keys:
    centres = np.random.default_rng(25).uniform(0, 100, (25, 2))
    spheres = [{"shape": "sphere", "center": [*centre, 20], "radius": 2} for centre in points(centres)]
    mission["site"]["obstacles"] = spheres
    return mission


def crossing(count: int = 30) -> Keys:
    slots = np.array([(-75 + 15 * row, 12.5 + 15 * file, 20) for row in range(5) for file in range(6)])
    slots = slots[np.sort(np.linalg.norm(slots - (-15, 50, 20), axis=1).argsort(kind="stable")[:count])]
    goals = slots + np.array([190, 0, 0])
    mission = standard("crossing", (-100, -20, 5), (200, 120, 45), slots, goals, **BAD_LINK, shuffle_goals=True)
    mission["link"]["range"] = 50
    return with_spheres(mission)


def intruders(count: int = 30) -> Keys:
    mission = crossing(count) | {
        "name": "intruders",
        "sensors": {"radar": {"range": 80, "error": 0.5}, "camera": {"range": 50, "error": 0.3}},
    }
    mission["sim"]["intruders"] = [
        {"manoeuvre": ("cruise", "cross", "cross")[index % 3], "appears": 5 + 2 * index} for index in range(6)
    ]
    return mission


def formation(shape: str) -> Keys:
    place = np.arange(12)
    forward, left = {
        "line": (0 * place, -place),
        "v": (-abs(place - 6) / 2**0.5, -place / 2**0.5),
        "grid": (-(place // 4), -(place % 4)),
    }[shape]
    slots = 10.0 * np.column_stack([forward, left, 0 * place])
    starts = slots - slots.mean(axis=0) + (-45, 50, 20)
    mission = standard(f"formation-{shape}", (-100, -20, 5), (200, 120, 45), starts, [])
    return {"formation": {"shape": shape, "spacing": 10, "goal": [145, 50, 20]}} | with_spheres(mission)


def two_rectangles(count: int) -> Keys:
    """AG-DRL's: from (10, 50) to (90, 50). Its rectangles have no thickness or height; these are walls of 1 m.

    The drones keep a grid of 15 m. Its front rank starts at the first point, and its last rank ends at the second.
    """
    rank, file = np.divmod(np.arange(count), math.ceil(math.sqrt(count)))
    starts = np.column_stack([10 - 15 * rank, 50 - 15 * (file - file.max() / 2), 20 + 0 * rank])
    goal = starts.mean(axis=0) + np.array([80 + 15 * rank.max(), 0, 0])
    mission = standard("two-rectangles", (-80, -20, 5), (180, 120, 45), starts, [])
    mission["link"]["range"] = 50
    walls = [{"shape": "box", "min": [east - 0.5, 40, 0], "max": [east + 0.5, 50, 45]} for east in (40, 60)]
    mission["site"]["obstacles"] = walls
    return {"formation": {"shape": "grid", "spacing": 15, "goal": points(goal)}} | mission


def agile_ring(delay_ms: int) -> Keys:
    noise = {"position_error": 0, "velocity_noise": 0, "delay": delay_ms / 1000}
    return standard(f"agile-ring-{delay_ms}ms", (-15, -15, 0), (15, 15, 6), *ring(10, 10, 3), **noise) | {
        "control": {"rate_hz": 50},
        "vehicle": {"max_speed": 10, "max_accel": 20, "max_jerk": 30, "response_time": 0.02},
        "safety": {"separation": 0.43, "clearance": 0.43},
        "link": {"range": 1000, "rate_hz": 50, "clock_error": 0.001},
        "arrival": {"radius": 0.3},
    }


def scattered(rng: np.random.Generator, count: int, side: float, apart: float) -> Any:
    places = np.empty((0, 3))
    while len(places) < count:
        place = rng.uniform(0, side, 3).round(3)
        if not len(places) or np.linalg.norm(places - place, axis=1).min() >= apart:
            places = np.vstack([places, place])
    return places


def crowd(name: str, count: int, side: float, **sim: Any) -> Keys:
    rng = np.random.default_rng(count)
    starts, goals = (scattered(rng, count, side, 0.15) for _ in range(2))
    noise = {"position_error": 0, "velocity_noise": 0, "shuffle_goals": True}
    return standard(name, [-0.01] * 3, [side + 0.01] * 3, starts, goals, **noise, **sim) | {
        "control": {"rate_hz": 33},
        "vehicle": {"max_speed": 0.5, "max_accel": 10, "response_time": 0.01},
        "safety": {"separation": 0.1, "clearance": 0.1},
        "link": {"range": 0.5, "rate_hz": 33, "clock_error": 0.001},
        "arrival": {"radius": 0.1},
    }


def doorway(name: str, thickness: float, north: float, up: float) -> Keys:
    """A wall across the whole site, with a 3 m opening centred at `north`, `up`."""
    half = thickness / 2
    west = np.array([(-half - 8 - 4 * rank, -6 + 4 * file, 4) for rank in range(2) for file in range(4)])
    starts = np.vstack([west, west * (-1, 1, 1)])
    link = {"position_error": 0.05, "delay": 0.1, "loss": 0.1, "time_limit": 180}
    mission = standard(name, (-half - 20, -12, 0), (half + 20, 12, 8), starts, starts * (-1, 1, 1), **link)
    pieces = [(-12, north - 1.5, 0, 8), (north + 1.5, 12, 0, 8)]
    pieces += [(north - 1.5, north + 1.5, 0, up - 1.5), (north - 1.5, north + 1.5, up + 1.5, 8)]
    mission["site"]["obstacles"] = [
        {"shape": "box", "min": points([-half, south, floor]), "max": points([half, far, top])}
        for south, far, floor, top in pieces
    ]
    return mission | {
        "vehicle": {"max_speed": 4, "max_accel": 3, "response_time": 0.25},
        "safety": {"separation": 2, "clearance": 0.7},
    }


def scenarios() -> list[Keys]:
    outages = [
        swap(f"outage-{kind}", 12, 48, faults=[{"kind": kind, "start": 4, "duration": 12, "share": share}])
        for kind, share in (("blackout", 1), ("partition", 0.5), ("links", 0.3), ("mute", 0.3), ("deaf", 0.3))
    ]
    return [
        swap("swap-30", 30, 48),
        swap("swap-100", 100, 159),
        crossing(),
        intruders(),
        two_rectangles(30),
        *(agile_ring(delay_ms) for delay_ms in (0, 100, 300)),
        crowd("crowd-128", 128, 2),
        crowd("crowd-128-delayed", 128, 2, delay=0.1),
        crowd("crowd-1024", 1024, 4),
        doorway("doorway-thin", 0.2, 3.37, 2.83),
        doorway("doorway-thick", 6, -5.21, 5.14),
        doorway("doorway-tunnel", 30, 1.3, 4.4),
        *outages,
        swap("outage-dead", 12, 48, faults=[{"kind": "dead", "start": 3, "share": 0.3}]),
        *(formation(shape) for shape in ("line", "v", "grid")),
    ]


class OneLineEntries(yaml.SafeDumper):
    """Writes each drone and obstacle on one line."""

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        return super().represent_mapping(tag, mapping, not {"site", "bounds"} & set(mapping))


def as_text(mission: Keys) -> str:
    body = yaml.dump(mission, Dumper=OneLineEntries, default_flow_style=None, sort_keys=False, width=200)
    return f"# Written by benchmarks/scenarios.py.\n{body}"


if __name__ == "__main__":
    for scenario in scenarios():
        (FOLDER / f"{scenario['name']}.yaml").write_text(as_text(scenario))
