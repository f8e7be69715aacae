"""Random missions that stay within the assumptions of the guarantee (docs/safety.md), and try all else."""

import math
from typing import Any

import numpy as np

from volery.checks import find_problems, place_fault
from volery.map.atlas import Atlas
from volery.mission.schema import Mission

Keys = dict[str, Any]
_MOST_CYCLES = 1000


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    """Evenly in the logarithm."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _vehicle(rng: np.random.Generator, separation_m: float) -> Keys:
    speed = min(separation_m * _between(rng, 0.5, 8), 25)
    accel = speed / _between(rng, 0.15, 5)
    vehicle = {"max_speed": speed, "max_accel": accel, "response_time": _between(rng, 0.01, 0.5)}
    if rng.random() < 0.3:
        vehicle["max_jerk"] = accel * _between(rng, 1, 10)
    if rng.random() < 0.3:
        vehicle |= {"max_climb": speed * rng.uniform(0.2, 1), "max_descent": speed * rng.uniform(0.1, 1)}
    return vehicle


def _site(rng: np.random.Generator, separation_m: float, size: np.ndarray) -> Keys:
    obstacles = []
    for _ in range(rng.integers(0, 9)):
        place, sides = rng.uniform(0, size), separation_m * np.exp(rng.uniform(-3, 1, 3))
        obstacles.append(
            [
                {"shape": "sphere", "center": place, "radius": sides[0]},
                {"shape": "cylinder", "base": place * (1, 1, 0), "radius": sides[0], "height": place[2] + sides[1]},
                {"shape": "box", "min": place - sides, "max": place + sides},
            ][rng.integers(3)]
        )
    fences = []
    for kind, scale in (("inclusion", 0.7), ("exclusion", 0.2)):
        if rng.random() < 0.3:  # a star, which is concave
            corners = np.exp(2j * np.pi * (np.arange(8) + rng.uniform(0, 0.8, 8)) / 8) * rng.uniform(0.4, 1, 8)
            centre = size[:2] * (0.5 if kind == "inclusion" else rng.uniform(0.2, 0.8, 2))
            polygon = centre + scale * size[:2] * np.column_stack([corners.real, corners.imag])
            fences.append({"kind": kind, "polygon": polygon.tolist(), "ceiling": size[2] * rng.uniform(0.6, 1.5)})
    return {"bounds": {"min": (0, 0, 0), "max": size}, "obstacles": obstacles, "fences": fences}


def _radio(rng: np.random.Generator, link: Keys, covers_site: bool, seconds: float) -> Keys:
    period_s = 1 / link["rate_hz"]
    radio: Keys = {"delay": rng.uniform(0, 4) * period_s, "jitter": rng.uniform(0, 2) * period_s}
    if not covers_site:  # strangers must be heard within `max_age`
        return radio | {"loss": rng.uniform(0, 0.2), "burst": 1.3}
    faults = [
        {
            "kind": str(rng.choice(["blackout", "partition", "links", "mute", "deaf", "dead"])),
            "start": rng.uniform(0, 0.7 * seconds),
            "duration": None if rng.random() < 0.3 else _between(rng, 0.02, 0.5) * seconds,
            "share": rng.uniform(0.1, 0.7),
        }
        for _ in range(rng.integers(0, 4))
    ]
    return radio | {"loss": rng.uniform(0, 0.5), "burst": rng.uniform(1.5, 6), "faults": faults}


def _draw(rng: np.random.Generator) -> Mission:
    separation_m, rate_hz = _between(rng, 0.15, 10), float(rng.choice([10, 20, 33, 50]))
    size = separation_m * rng.uniform((7, 7, 2.5), (20, 20, 10))
    vehicle, covers_site = _vehicle(rng, separation_m), rng.random() < 0.7
    safety = {"separation": separation_m, "clearance": separation_m * rng.uniform(0.2, 1)}
    if rng.random() < 0.25:
        safety["vertical_separation"] = separation_m * rng.uniform(1, 2)
    link = {
        "range": separation_m * (40 if covers_site else rng.uniform(4, 10)),
        "rate_hz": rate_hz / rng.integers(1, 4),
        "clock_error": _between(rng, 0.001, 0.05),
    }
    seconds = min(_MOST_CYCLES / rate_hz, 60)
    error_m = safety["clearance"] * rng.choice([0, 0.02, 0.04, 0.08])
    noise = {"position_error": error_m, "velocity_noise": min(error_m / 10, vehicle["max_speed"] / 400)}
    conditions = {"time_limit": seconds, "velocity_gain": rng.uniform(0.5, 2.5), **noise}
    return Mission.model_validate(
        {
            "control": {"rate_hz": rate_hz},
            "vehicle": vehicle,
            "safety": safety,
            "link": link,
            "sim": conditions | _radio(rng, link, covers_site, seconds),
            "site": _site(rng, separation_m, size),
            "drones": [{"id": 0, "start": size / 2, "goal": size / 2}],
        }
    )


def _places(rng: np.random.Generator, mission: Mission, atlas: Atlas, count: int) -> list[list[float]]:
    """Up to `count` free places. Some fall inside the barrier's margins, which drones must then leave."""
    places: list[list[float]] = []
    edge_m = 0.1 * mission.safety.separation + 2 * (mission.sim.position_error or 0)
    for _ in range(20 * count):
        place = rng.uniform(edge_m, np.subtract(mission.site.bounds.max, edge_m))
        apart = all(math.dist(place, other) > mission.vertical_separation_m + edge_m for other in places)
        if len(places) < count and apart and atlas.slack_m(place, place) > edge_m and not place_fault(atlas, place):
            places.append(place.tolist())
    return places


def random_mission(seed: int) -> Mission:
    rng = np.random.default_rng([seed, 3])
    while True:
        mission, count = _draw(rng), int(rng.integers(2, 13))
        atlas = Atlas(mission)
        ends = zip(_places(rng, mission, atlas, count), _places(rng, mission, atlas, count), strict=False)
        drones = [{"id": index, "start": start, "goal": goal} for index, (start, goal) in enumerate(ends)]
        if len(drones) > 1:
            mission = Mission.model_validate(dict(mission) | {"drones": drones})
            if not find_problems(mission):
                return mission
