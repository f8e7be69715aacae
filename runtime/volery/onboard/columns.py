"""The columns under starts and goals, in which drones take off and land. The bounds have no floor there."""

import cmath
from itertools import count

import numpy as np

from volery.fleet import fleet_of
from volery.limits import PAD_SEPARATIONS
from volery.map.field import make_field, nearest_shape
from volery.map.solids import name_of, site_shapes
from volery.mission.schema import Mission
from volery.mission.site import Site
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec

_TOUCHING_M = 1e-9


def ground_m(mission: Mission) -> float:
    """The height that the ground is taken to have."""
    return min(mission.site.bounds.min[2], 0.0)


def floorless(mission: Mission) -> Site:
    """The site as it is inside a column."""
    site, (east, north, _) = mission.site, mission.site.bounds.min
    fences = [fence.model_copy(update={"floor": None}) if fence.kind == "inclusion" else fence for fence in site.fences]
    bounds = site.bounds.model_copy(update={"min": (east, north, ground_m(mission) - mission.safety.separation)})
    return site.model_copy(update={"bounds": bounds, "fences": tuple(fences)})


def free_spot(wanted: Array, taken: Array, apart_m: float) -> Array:
    """The point itself or, if that is too near a row of `taken`, the first free one on rings around it."""
    rings = (ring * cmath.exp(1j * np.pi * turn / (3 * ring)) for ring in count(1) for turn in range(6 * ring))
    spot = wanted
    while (np.linalg.norm(taken[:, :2] - spot[:2], axis=1) < 0.99 * apart_m).any():
        step = apart_m * next(rings)
        spot = wanted + np.array([step.real, step.imag, 0])
    return spot


def _with_own_pads(tops: Array, apart_m: float) -> Array:
    """Drones that share a column cannot share the ground under it: all but the lowest move aside."""
    pads, order = tops.copy(), tops[:, 2].argsort(kind="stable")
    for done, place in enumerate(order):
        pads[place] = free_spot(tops[place], pads[order[:done]], apart_m)
    return pads


class Columns:
    """`take_off` and `landing` have a row for each drone, by rising id: the top of its column."""

    def __init__(self, mission: Mission) -> None:
        routes, site = fleet_of(mission).itineraries, floorless(mission)
        self.pad_m, self._ground_m = PAD_SEPARATIONS * mission.safety.separation, ground_m(mission)
        self.take_off, self.landing = (
            _with_own_pads(np.array([route[end] for route in routes]), self.pad_m) for end in (0, -1)
        )
        floors = [fence.floor for fence in mission.site.fences if fence.kind == "inclusion" and fence.floor is not None]
        self.floor_m = max([mission.site.bounds.min[2], *floors])
        self._site = make_field(
            site_shapes(site, mission.safety.clearance), np.array([site.bounds.min, site.bounds.max])
        )

    def blocker(self, top: Array, ground_m: float | None = None) -> str | None:
        """What is within its clearance of the column under a point, or fences it off."""
        low, high = self._site.bounds[:, :2]
        if ((top[:2] < low) | (top[:2] > high)).any():
            return "site.bounds"
        foot = Vec(top[0], top[1], self._ground_m if ground_m is None else ground_m)
        index = nearest_shape(self._site, foot, Vec(*top), -_TOUCHING_M)[0]
        return name_of(self._site.shapes[index]) if index >= 0 else None
