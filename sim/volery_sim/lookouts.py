"""Simulated radars, cameras and lidars, with range, field of view, occlusion, misses and false alarms."""

import math
from typing import NamedTuple

import numpy as np

from volery.map.field import DONE, ROOT, SiteField, make_field, next_shape
from volery.map.shapes import Shape, closest_approach
from volery.map.solids import site_shapes
from volery.mission.schema import Detector, Mission
from volery.mission.site import Site
from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import norm, vec
from volery.samples import Detection, RangeScan, Sample
from volery_sim.raw_sensors import Interference

LIDAR_BEAMS, LIDAR_RATE_HZ, LIDAR_NOISE_M = 1000, 10, 0.02
_CONFIDENCE, _FALSE_CONFIDENCE = 0.9, 0.5
_PEER_RADIUS_SEPARATIONS = 0.06
_TOUCH_M = 1e-4


class Scene(NamedTuple):
    """The truth at one moment."""

    stamps_s: list[float]  # by each drone's clock
    positions: Array
    errors: Array  # of each drone's estimate of its position
    yaws: Array
    intruders: Array
    radii: Array


def true_site(mission: Mission) -> Site:
    """The site with what is missing from its map."""
    return mission.site.model_copy(update={"obstacles": mission.site.obstacles + mission.sim.unmapped})


def solids_of(mission: Mission) -> SiteField:
    """What a beam can hit."""
    site = true_site(mission).model_copy(update={"fences": ()})
    return make_field(site_shapes(site, 0.0), np.array([site.bounds.min, site.bounds.max], float))


@kernel
def _touches(shape: Shape, start: Vec, end: Vec) -> bool:
    point, core = closest_approach(shape, start, end)
    return norm(point - core) <= shape.reach + _TOUCH_M


@kernel
def cast(solids: SiteField, origin: Vec, direction: Vec, length_m: float) -> float:
    """The distance to the first surface along a beam, or infinity."""
    found_m, cursor = math.inf, ROOT
    while cursor != DONE:
        index, cursor = next_shape(solids.boxes, cursor, origin, origin + direction * length_m, 0.0)
        if index >= 0 and _touches(solids.shapes[index], origin, origin + direction * length_m):
            clear_m = 0.0
            for _ in range(12):
                middle_m = 0.5 * (clear_m + length_m)
                if _touches(solids.shapes[index], origin + direction * clear_m, origin + direction * middle_m):
                    length_m = middle_m
                else:
                    clear_m = middle_m
            found_m = length_m
    return found_m


@kernel
def _sweep(solids: SiteField, origin: Array, directions: Array, range_m: float, ranges: Array) -> None:
    for index in range(len(directions)):
        ranges[index] += cast(solids, vec(origin), vec(directions[index]), range_m)


@kernel
def _in_sight(
    solids: SiteField, origins: Array, yaws: Array, targets: Array, range_m: float, cosine: float, seen: Array
) -> None:
    """Keep, in a matrix of [drone, target], the targets that are in range, in the field of view and not hidden."""
    for drone in range(len(origins)):
        facing = Vec(math.cos(yaws[drone]), math.sin(yaws[drone]), 0.0)
        for target in range(len(targets)):
            offset = vec(targets[target]) - vec(origins[drone])
            distance_m = norm(offset)
            in_view = seen[drone, target] and 0.0 < distance_m <= range_m and offset @ facing >= cosine * distance_m
            seen[drone, target] = (
                in_view and cast(solids, vec(origins[drone]), offset * (1.0 / distance_m), distance_m) == math.inf
            )


class Lookouts:
    def __init__(self, mission: Mission, rng: np.random.Generator) -> None:
        self._mission, self._rng = mission, rng
        self._solids = solids_of(mission)
        self._interference = Interference(mission.sim.sensor_faults, rng)
        self._due_s = dict.fromkeys(("radar", "camera", "range"), 0.0)
        heights = 1 - (2 * np.arange(LIDAR_BEAMS) + 1) / LIDAR_BEAMS
        angles = np.arange(LIDAR_BEAMS) * np.pi * (3 - 5**0.5)
        self._beams = np.column_stack(
            [np.sqrt(1 - heights**2) * np.cos(angles), np.sqrt(1 - heights**2) * np.sin(angles), heights]
        )

    def _is_due(self, name: str, rate_hz: float, time_s: float) -> tuple[float, Array] | None:
        if time_s < self._due_s[name] - 1e-6:
            return None
        self._due_s[name] += 1 / rate_hz
        return self._interference.on(name, time_s)

    def _detect(
        self, name: str, sensor: Detector, spoilt: tuple[float, Array], scene: Scene, samples: list[list[Sample]]
    ) -> None:
        rng, conditions, count = self._rng, self._mission.sim, len(scene.positions)
        targets = np.vstack([scene.intruders, scene.positions])
        radii = [*scene.radii.tolist(), *[_PEER_RADIUS_SEPARATIONS * self._mission.safety.separation] * count]
        seen = rng.random((count, len(targets))) < conditions.detection_chance
        cosine = math.cos(math.radians(sensor.field_of_view) / 2)
        _in_sight(self._solids, scene.positions, scene.yaws, targets, sensor.range, cosine - 1e-9, seen)
        drones, found = np.nonzero(seen)
        places = (
            targets[found]
            + scene.errors[drones]
            + spoilt[1]
            + spoilt[0] * sensor.error * rng.standard_normal((len(found), 3))
        )
        for drone, target, place in zip(drones.tolist(), found.tolist(), places.tolist(), strict=True):
            samples[drone].append(Detection(scene.stamps_s[drone], name, place, radii[target], _CONFIDENCE))  # type: ignore[arg-type]
        for drone in np.repeat(np.arange(count), rng.poisson(conditions.false_alarms, count)).tolist():
            place = scene.positions[drone] + sensor.range * rng.uniform(-0.57, 0.57, 3)
            samples[drone].append(Detection(scene.stamps_s[drone], name, place, 1.0, _FALSE_CONFIDENCE))  # type: ignore[arg-type]

    def _scan(self, range_m: float, spoilt: tuple[float, Array], scene: Scene, samples: list[list[Sample]]) -> None:
        """A sphere of beams, turned anew each time so that their gaps move."""
        directions = self._beams @ np.linalg.qr(self._rng.standard_normal((3, 3)))[0]
        for drone, position in enumerate(scene.positions):
            ranges = spoilt[0] * LIDAR_NOISE_M * self._rng.standard_normal(LIDAR_BEAMS)
            _sweep(self._solids, position, directions, range_m, ranges)
            samples[drone].append(
                RangeScan(scene.stamps_s[drone], position + scene.errors[drone] + spoilt[1], directions, ranges)
            )

    def look(self, time_s: float, scene: Scene, samples: list[list[Sample]]) -> None:
        """Add to each drone's samples. What it sees is placed with the error of its navigation solution."""
        sensors = self._mission.sensors
        for name, sensor in (("radar", sensors.radar), ("camera", sensors.camera)):
            if sensor and (spoilt := self._is_due(name, sensor.rate_hz, time_s)):
                self._detect(name, sensor, spoilt, scene, samples)
        if sensors.range and (spoilt := self._is_due("range", LIDAR_RATE_HZ, time_s)):
            self._scan(sensors.range.range, spoilt, scene, samples)
