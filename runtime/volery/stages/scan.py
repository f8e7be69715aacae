"""Scan: range scans and point clouds go into the local map, and unseen space limits the speed."""

import math
from collections import Counter

import numpy as np

from volery.failsafe import Cause
from volery.limits import map_margin_m, stopping_speed
from volery.map.field import SiteField
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import norm, unit, vec
from volery.perception.local_map import LocalMap, add_beam, add_point, queue_all, sight_m, take_changed
from volery.perception.tracks import AGILE, velocity_of
from volery.samples import PointCloud, RangeScan
from volery.stages.state import Drone, Memory, Own, Peer

MAX_BEAMS = 200_000  # in one sample
_TRACED_BEAMS = 2000  # of a sample, spread evenly: every point is mapped, but only these mark space as seen
_LEARNED_A_CYCLE = 48  # boxes, by the planner; the barrier has them all at once
_OLDEST_S = 1.0
_UNSEEN_SPACE = Cause.UNSEEN_SPACE.value


@kernel
def _is_moving_thing(own: Own, peers: Table[Peer], near: Array, point: Vec) -> bool:
    """A peer or a moving intruder would leave a trail of false obstacles."""
    for index in near:
        peer = peers[index]
        if (
            own.body.time_s - peer.time_s < own.limits.patience_s
            and norm(vec(peer.here) - point) < 0.3 * own.limits.separation_m
        ):
            return True
    for index in range(own.track_count):
        track = own.tracks[index]
        close = norm(vec(track.filters[AGILE].state[0]) - point) < 1.5 * track.radius_m
        if close and track.hits > 10 and norm(velocity_of(track)) > 0.15 * own.limits.top_speed:
            return True
    return False


@kernel
def _map_beams(
    memory: Memory, peers: Table[Peer], order: Array, site: SiteField, local: LocalMap, head: Array, beams: Array
) -> None:
    """`head` holds the time, the origin and the sensor's range. Each beam is a direction and a length."""
    own, time_s, origin, range_m = memory[0], head[0], vec(head[1:]), head[4]
    near, stride = order[: min(own.contact.count, 16)], len(beams) // _TRACED_BEAMS + 1
    for index in range(len(beams)):
        direction, length_m = unit(vec(beams[index])), beams[index, 3]
        if not (length_m > 0.0 and abs(norm(direction) - 1.0) < 1e-6):  # no reading
            continue
        if index % stride == 0:
            add_beam(site, local, origin, direction, min(length_m, range_m), time_s)
        if length_m <= range_m and not _is_moving_thing(own, peers, near, origin + direction * length_m):
            add_point(site, local, origin + direction * length_m, time_s)


@kernel
def _limit_speed(memory: Memory, local: LocalMap) -> int:
    """Fly no faster than can be stopped a clearance short of unseen space, on the way flown and the way wanted."""
    limits, body, position = memory[0].limits, memory[0].body, vec(memory[0].body.position)
    keep_m, room_m = limits.clearance_m + map_margin_m(limits, body.sigma_m), math.inf
    for velocity in (vec(body.lead_velocity), vec(memory[0].intent.plan[0])):
        if norm(velocity) > 0.3 * limits.creep_speed:
            room_m = min(room_m, sight_m(local, position, unit(velocity), body.time_s) - keep_m)
    body.sighted_speed = stopping_speed(
        limits.braking, limits.lag_s + 2.0 * (limits.cycle_s + limits.run_on_s), min(room_m, 1e9)
    )
    return _UNSEEN_SPACE if room_m <= 0.0 else 0


class ScanStage:
    def __init__(self, drone: Drone) -> None:
        self._drone, self._local = drone, drone.local_map
        self._samples: list[tuple[Array, Array]] = []
        self.dropped: Counter[str] = Counter()

    def take(self, sample: PointCloud | RangeScan, now_s: float) -> None:
        if (sensor := self._drone.mission.sensors.range) is None:
            self.dropped["undeclared_sensor_sample"] += 1
            return
        east, north, up = sample.origin
        head = np.array([sample.time_s, east, north, up, sensor.range], float)
        vectors = np.asarray(sample.points if isinstance(sample, PointCloud) else sample.directions, float)
        if vectors.ndim != 2 or vectors.shape[1] != 3 or len(vectors) > MAX_BEAMS:
            raise ValueError
        if not (
            abs(now_s - head[0]) <= _OLDEST_S and math.dist(head[1:4], self._drone.body.position) < 10 * sensor.range
        ):
            raise ValueError
        beams = np.empty((len(vectors), 4))
        with np.errstate(all="ignore"):
            beams[:, :3] = vectors - head[1:4] if isinstance(sample, PointCloud) else vectors
            beams[:, 3] = np.linalg.norm(beams[:, :3], axis=1) if isinstance(sample, PointCloud) else sample.ranges
        self._samples.append((head, beams))

    def run(self) -> int:
        if (local := self._local) is None:
            return 0
        drone = self._drone
        while self._samples:
            _map_beams(drone.memory, drone.peers, drone.order, drone.site, local, *self._samples.pop(0))
        if drone.course.search_failed and not local.changed[0]:  # the planner may remember things that have gone
            drone.course.search_failed = False
            drone.atlas.unlearn()
            queue_all(local)
        if local.changed[0]:
            drone.atlas.learn(take_changed(local, _LEARNED_A_CYCLE))
        return _limit_speed(drone.memory, local)
