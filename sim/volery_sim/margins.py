"""The barrier's margin item by item, and the speed cap, under a mission's simulated conditions."""

import numpy as np

from volery.fleet import fleet_of
from volery.limits import map_margin_m, peer_margin_m
from volery.map.atlas import atlas_of
from volery.map.field import bounds_slack, slack
from volery.mission.schema import Mission
from volery.numeric.records import one
from volery.numeric.vec_type import Vec
from volery.stages.reach import reach_along
from volery.stages.state import Peer
from volery_sim.navigation import position_error_m


def margins_m(mission: Mission) -> dict[str, float]:
    """What is kept beyond the separation, ahead of a peer at top speed whose packet has the usual age."""
    limits, sigma_m = fleet_of(mission).limits, position_error_m(mission)
    velocity, tracking_m = (limits.top_speed, 0, 0), limits.tracking_m

    def ahead_m(free_s: float) -> float:
        peer = one(Peer, velocity=velocity, lead_velocity=velocity, most_free_s=free_s)
        return reach_along(limits, peer, Vec(1.0, 0.0, 0.0))

    lag_m = limits.top_speed * limits.lag_s
    age_s = mission.sim.delay + (mission.sim.jitter + limits.period_s) / 2 + limits.cycle_s
    items = {
        "position_error": peer_margin_m(limits, sigma_m, sigma_m) - tracking_m,
        "tracking": tracking_m,
        "packet_age": ahead_m(age_s) - ahead_m(0.0),
        "clock_error": ahead_m(age_s + limits.clock_error_s) - ahead_m(age_s),
        "lag": lag_m,
        "braking": ahead_m(0.0) - lag_m,
        "map": map_margin_m(limits, sigma_m),
    }
    return {name: round(float(value), 3) for name, value in items.items()}


def speed_cap(mission: Mission) -> dict[str, float]:
    """The top speed in the fastest and slowest level directions."""
    limits = fleet_of(mission).limits
    slowest = min(limits.max_speed, limits.speed_radius - float(np.linalg.norm(limits.drift)))
    return {"fastest": round(float(limits.top_speed), 3), "slowest": round(float(slowest), 3)}


def goals_inside_margins(mission: Mission) -> list[str]:
    """Goals that this position error keeps a drone from reaching, each with the room that it needs."""
    fleet, atlas, sigma_m = fleet_of(mission), atlas_of(mission), position_error_m(mission)
    limits, goals, found = fleet.limits, np.array([route[-1] for route in fleet.itineraries]), []
    to_map_m = 1.25 * map_margin_m(limits, sigma_m)
    to_peer_m = limits.separation_m + 1.25 * peer_margin_m(limits, sigma_m, sigma_m)
    for place, goal in enumerate(goals):
        room_m = min(slack(atlas.site, Vec(*goal), Vec(*goal), to_map_m), bounds_slack(atlas.site, Vec(*goal)))
        if room_m < to_map_m - 0.5 * limits.arrival_m:
            found.append(f"drone {fleet.ids[place]}'s needs {to_map_m:.2g} m from the bounds, fences and clearance")
        distances_m = np.linalg.norm(goals[:place] - goal, axis=1)
        if place and distances_m.min() < to_peer_m - 0.5 * limits.arrival_m:
            found.append(
                f"drone {fleet.ids[place]}'s needs {to_peer_m:.2g} m from drone {fleet.ids[distances_m.argmin()]}'s"
            )
    return found
