"""What every drone of a mission works out alike before the flight."""

from functools import cached_property, lru_cache
from zlib import crc32

import numpy as np

from volery.errors import InputError
from volery.limits import PLAN_STEPS, derive_limits
from volery.link.packet import NOBODY, WITNESSES
from volery.mission.itinerary import formation_offsets, itineraries
from volery.mission.schema import Mission
from volery.numeric.records import Array

EDGE_OF_RANGE = 0.85  # past this share of the link's range, a silent peer may simply have left it


class Fleet:
    """Arrays are in order of rising id. A drone's place in that order is how packets name it."""

    def __init__(self, mission: Mission) -> None:
        order = np.argsort([drone.id for drone in mission.drones])
        routes = itineraries(mission)
        self.ids = [mission.drones[index].id for index in order]
        self.itineraries = [routes[index] for index in order]
        self.starts = np.array([route[0] for route in self.itineraries])
        self.offsets = formation_offsets(mission)[order]
        self.limits = derive_limits(mission)
        self.origin = np.add(mission.site.bounds.min, mission.site.bounds.max) / 2
        self.witnesses = np.full((len(order), WITNESSES), NOBODY, np.uint16)
        for place, start in enumerate(self.starts):
            distances = np.linalg.norm(self.starts - start, axis=1)
            distances[place] = np.inf
            nearest = distances.argsort(kind="stable")[:WITNESSES]
            near = nearest[distances[nearest] < EDGE_OF_RANGE * self.limits.range_m]
            self.witnesses[place, : len(near)] = near
        # Drones that disagree on anything the guarantee rests on must not trust each other's packets.
        terms = [mission.control, mission.vehicle, mission.safety, mission.link, mission.sensors, mission.site.bounds]
        agreed = [term.model_dump_json() for term in terms] + [
            mission.site.origin,
            self.ids,
            (self.starts + 0.0).tolist(),
        ]
        self.tag = crc32(repr([*agreed, (self.limits.drift.round(2) + 0.0).tolist()]).encode())

    @cached_property
    def first_plans(self) -> Array:
        """What each drone is expected to do until it says: its velocities on the straight way to its next stop."""
        legs, limits = np.array([route[1] - route[0] for route in self.itineraries]), self.limits
        lengths = np.maximum(np.linalg.norm(legs, axis=1, keepdims=True), 1e-9)
        peak = np.minimum(np.sqrt(limits.thrust * lengths), limits.top_speed)
        gained = limits.thrust * limits.plan_step_s * np.arange(1, PLAN_STEPS + 1)
        speeds = np.clip(np.minimum(gained, peak + limits.thrust * lengths / peak - gained), 0, peak)
        return speeds[:, :, None] * (legs / lengths)[:, None]

    @cached_property
    def slot_gaps(self) -> Array:
        """The distinct offsets from a formation's slot to the slots nearest to it."""
        gaps = [
            (self.offsets - slot)[np.linalg.norm(self.offsets - slot, axis=1).argsort()[1:9]] for slot in self.offsets
        ]
        return np.unique(np.vstack(gaps).round(3), axis=0)

    def place_of(self, drone_id: int) -> int:
        if drone_id not in self.ids:
            raise InputError(
                f"The mission has no drone {drone_id!r}. Its ids run from {self.ids[0]} to {self.ids[-1]}."
            )
        return self.ids.index(drone_id)


@lru_cache(maxsize=2)
def fleet_of(mission: Mission) -> Fleet:
    return Fleet(mission)
