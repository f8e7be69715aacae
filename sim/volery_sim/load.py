"""A load to time the cycle on: all that one drone sensed and heard in a busy simulated flight."""

import math
from typing import Any, NamedTuple

import numpy as np

from volery.mission.schema import Mission
from volery.policy.bundle import Bundle
from volery.record.entries import Inputs
from volery.samples import Sample
from volery_sim.simulate import LocalCrew, fly
from volery_sim.world import World

RATE_HZ = 50
OBSTACLES = 25
_PERIOD_S = 0.1  # of the broadcasts. As a jitter, it spreads the packets over all the cycles
_BLOCK, _SPACING_M = (6, 5), 15.0
_SENSORS = {"radar": {"range": 80, "error": 0.5}, "camera": {"range": 50, "error": 0.3}}
_PERCEIVED: dict[str, Any] = {"raw_sensors": True, "intruders": [{"appears": 0.5}] * 3}


class Load(NamedTuple):
    mission: Mission
    drone_id: int
    cycles: list[Inputs]


def busy_mission(peers: int, seconds: float, perception: bool) -> Mission:
    """Blocks of 30 drones, side by side. Each drone flies through the middle of its block, and back."""
    places = np.arange(peers + 1)
    blocks, size = places // math.prod(_BLOCK), np.array(_BLOCK) * _SPACING_M
    centres = np.column_stack(divmod(blocks, math.ceil(math.sqrt(blocks[-1] + 1)))) * size
    offsets = (np.column_stack(divmod(places % math.prod(_BLOCK), _BLOCK[1])) + 0.5) * _SPACING_M - size / 2
    near, far = (np.insert(centres + side * offsets, 2, 30.0, axis=1).tolist() for side in (1, -1))
    laps = math.ceil(seconds / 10)
    spheres = np.random.default_rng(0).uniform((-40, -35, 11), (40, 35, 16), (OBSTACLES, 3))
    spheres[:, 2] = 30 + spheres[:, 2] * np.resize([1, -1], OBSTACLES)
    return Mission.model_validate(
        {
            "control": {"rate_hz": RATE_HZ},
            "vehicle": {"max_speed": 10, "max_accel": 2},
            "safety": {"separation": 5, "clearance": 5},
            "link": {"range": 130},
            "sensors": _SENSORS if perception else {},
            "sim": {"time_limit": seconds, "jitter": _PERIOD_S} | (_PERCEIVED if perception else {}),
            "site": {
                "bounds": {"min": [*-size, 0], "max": [*(centres.max(axis=0) + size), 60]},
                "obstacles": [{"shape": "sphere", "center": center, "radius": 2} for center in spheres.tolist()],
            },
            "drones": [
                {"id": place, "start": start, "waypoints": [turn, start] * laps, "goal": turn}
                for place, (start, turn) in enumerate(zip(near, far, strict=True))
            ],
        }
    )


def record_load(peers: int, seconds: float, bundle: Bundle | None = None, *, perception: bool = True) -> Load:
    mission = busy_mission(peers, seconds, perception)
    crew, load = LocalCrew(mission, bundle), Load(mission, 0, [])
    step = crew.pilots[0].step

    def recorded(now_s: float, samples: list[Sample], packets: list[bytes]) -> object:
        load.cycles.append(Inputs(now_s, samples, packets))
        return step(now_s, samples, packets)

    crew.pilots[0].step = recorded  # type: ignore[method-assign, assignment]
    fly(World(mission, 0), crew)
    return load
