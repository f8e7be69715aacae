"""Small random missions to train and tune on. `difficulty`, from 0 to 1, adds drones, intruders and link trouble."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from volery.checks import find_problems
from volery.mission.itinerary import formation_offsets
from volery.mission.schema import Mission
from volery.numeric.records import Array

Drill = Literal["door", "ring", "field", "crowd", "formation", "agile"]
Keys = dict[str, Any]
Rng = np.random.Generator


def _count(rng: Rng, least: int, most: int, difficulty: float) -> int:
    return round(least + (most - least) * difficulty * rng.uniform(0.6, 1.0))


def _base(rng: Rng, speed: float, accel: float, separation: float, delay: float) -> Keys:
    """A vehicle within a fifth of these figures."""
    speed, accel, separation = np.array([speed, accel, separation]) * rng.uniform(0.8, 1.2, 3)
    return {
        "vehicle": {"max_speed": speed, "max_accel": accel},
        "safety": {"separation": separation, "clearance": separation},
        "link": {"range": 1000},
        "sim": {"delay": delay * rng.uniform(0.3, 1.2), "jitter": 0.15 * delay, "loss": min(delay, 0.3) * rng.random()},
    }


def _flying(keys: Keys, low: Any, high: Any, starts: Array, goals: Any, obstacles: Any = ()) -> Keys:
    drones = [
        {"id": index, "start": start, "goal": goal}
        for index, (start, goal) in enumerate(zip(starts, goals, strict=True))
    ]
    return keys | {"drones": drones, "site": {"bounds": {"min": low, "max": high}, "obstacles": obstacles}}


def _block(count: int, files: int, spacing: float) -> Array:
    """Ranks going back from the origin, westwards."""
    rank, file = np.divmod(np.arange(count), files)
    return spacing * np.column_stack([-rank, file - (files - 1) / 2, 0 * rank])


def _circle(rng: Rng, count: int, radius: float) -> Array:
    turns = np.exp(2j * np.pi * (np.arange(count) / count + rng.random()))
    return radius * np.column_stack([turns.real, turns.imag, np.zeros(count)])


def _spheres(rng: Rng, count: int, side: float, width: float) -> list[Keys]:
    centres = rng.uniform((0, -width / 2, -3), (side, width / 2, 3), (count, 3))
    return [{"shape": "sphere", "center": centre, "radius": rng.uniform(1, 3)} for centre in centres]


def _door(rng: Rng, difficulty: float) -> Keys:
    keys, count = _base(rng, 4, 3, 2, 0.12), _count(rng, 2, 9, difficulty)
    move = keys["safety"]["separation"]
    keys["safety"]["clearance"], keys["sim"]["position_error"] = 0.35 * move, 0.025 * move
    half, opening = move * math.exp(rng.uniform(-3.5, 1.5)), move * rng.uniform(0.7, 0.9)
    corner = np.array([half + 11 * move, 6 * move, 2 * move])
    north, up = rng.uniform(-0.5, 0.5, 2) * corner[1:]
    beside = [(-corner[1], north - opening, -corner[2], corner[2]), (north + opening, corner[1], -corner[2], corner[2])]
    within = [
        (north - opening, north + opening, *span) for span in ((-corner[2], up - opening), (up + opening, corner[2]))
    ]
    wall = [
        {"shape": "box", "min": (-half, south, floor), "max": (half, far, top)}
        for south, far, floor, top in beside + within
    ]
    west = _block(count, int(rng.integers(3, 6)), 2 * move) - (half + move * rng.uniform(3, 5), 0, 0)
    starts = np.vstack([west, west * (-1, 1, 1)])
    return _flying(keys, -corner, corner, starts, starts * (-1, 1, 1), wall)


def _ring(rng: Rng, difficulty: float) -> Keys:
    keys, count = _base(rng, 10, 2, 5, 0.33), _count(rng, 4, 30, difficulty)
    radius = keys["safety"]["separation"] * max(count * rng.uniform(0.31, 0.45), 8)
    starts, corner = _circle(rng, count, radius), np.array([radius + 40, radius + 40, rng.uniform(20, 45)])
    return _flying(keys, -corner, corner, starts, -starts)


def _agile(rng: Rng, difficulty: float) -> Keys:
    keys: Keys = _base(rng, 10, 20, 0.45, 0.2 * difficulty) | {"control": {"rate_hz": 50}, "arrival": {"radius": 0.3}}
    keys["vehicle"] |= {"max_jerk": 30, "response_time": 0.02}
    keys["link"] |= {"rate_hz": 50, "clock_error": 0.001}
    keys["sim"] |= {"position_error": 0, "loss": 0}
    starts = _circle(rng, _count(rng, 4, 12, difficulty), rng.uniform(7, 12))
    return _flying(keys, (-16, -16, -3), (16, 16, 3), starts, -starts)


def _field(rng: Rng, difficulty: float) -> Keys:
    keys, count = _base(rng, 10, 2, 5, 0.33), _count(rng, 3, 20, difficulty)
    keys["link"]["range"] = rng.uniform(45, 70)
    starts, side = _block(count, 4, 3 * keys["safety"]["separation"]) - (15, 0, 0), rng.uniform(50, 80)
    goals = rng.permutation(starts) + np.array([side + 15 - starts[:, 0].min(), 0, 0])
    if manoeuvres := rng.choice(["cruise", "cross", "cross", "turn"], _count(rng, 0, 8, difficulty)).tolist():
        keys["sensors"] = {"radar": {"range": 80, "error": 0.5}, "camera": {"range": 50, "error": 0.3}}
        keys["sim"]["intruders"] = [
            {"manoeuvre": each, "appears": rng.uniform(3, 13), "speed": rng.uniform(4, 7)} for each in manoeuvres
        ]
    spheres = _spheres(rng, int(rng.integers(6, 16)), side, 70)
    return _flying(keys, (-120, -55, -17), (220, 55, 23), starts, goals, spheres)


def _crowd(rng: Rng, difficulty: float) -> Keys:
    keys: Keys = _base(rng, 0.5, 10, 0.1, 0.08 * difficulty) | {"control": {"rate_hz": 33}, "arrival": {"radius": 0.1}}
    keys["vehicle"]["response_time"] = 0.01
    keys["link"] = {"range": 0.5, "rate_hz": 33, "clock_error": 0.001}
    keys["sim"] |= {"position_error": 0, "loss": 0}
    count, cells = _count(rng, 8, 32, difficulty), np.array(list(np.ndindex(5, 5, 5)))
    starts, goals = (0.22 * rng.permutation(cells)[:count] + rng.uniform(0.03, 0.08, (count, 3)) for _ in range(2))
    return _flying(keys, (0, 0, 0), (1, 1, 1), starts, goals)


def _formation(rng: Rng, difficulty: float) -> Keys:
    keys, count, side = _base(rng, 10, 2, 5, 0.1), _count(rng, 3, 9, difficulty), rng.uniform(30, 50)
    spacing = keys["safety"]["separation"] * rng.uniform(2, 3)
    keys["formation"] = {"shape": str(rng.choice(["line", "v", "grid"])), "spacing": spacing, "goal": (side + 40, 0, 0)}
    spheres = _spheres(rng, _count(rng, 2, 10, difficulty), side, 70)
    site = (-100, -90, -15), (150, 90, 25)
    gathered = Mission.model_validate(_flying(keys, *site, np.tile([-40.0, 0, 0], (count, 1)), [None] * count))
    return _flying(keys, *site, formation_offsets(gathered) - (40, 0, 0), [None] * count, spheres)


_MAKERS: dict[Drill, Callable[[Rng, float], Keys]] = {
    "door": _door,
    "ring": _ring,
    "field": _field,
    "crowd": _crowd,
    "formation": _formation,
    "agile": _agile,
}


def drill(kind: Drill, difficulty: float, rng: Rng) -> Mission:
    while True:
        mission = Mission.model_validate(_MAKERS[kind](rng, difficulty))
        if not find_problems(mission):
            return mission
