"""Where to go when the mission's own path will not do: round peers that cannot move, or down to the floor."""

import math

import numpy as np

from volery.limits import PAD_SEPARATIONS, map_margin_m, usual_spacing_m
from volery.link.packet import GROUNDED, UNCOOPERATIVE
from volery.numeric.records import Array
from volery.stages.reach import reach_axis
from volery.stages.state import Drone

_LANDING_SPACINGS = 2.5  # between a landing column and any peer below
_SIDESTEPS = [0j] + [ring * np.exp(0.25j * np.pi * turn) for ring in (1, 2, 3) for turn in range(8)]


def immovable_peers(drone: Drone, goal: Array) -> list[tuple[Array, float]]:
    """Balls that cover the peers that will not make way, but neither the drone nor its goal."""
    balls = []
    for index in drone.order[: drone.contact.count]:
        peer = drone.peers[index]
        if peer.stopped or peer.marks & UNCOOPERATIVE:
            tail, tip, radius_m = reach_axis(drone.limits, peer)
            ends = np.array([[end.x, end.y, end.z] for end in (tail, tip)])
            centre, radius_m = ends.mean(axis=0), radius_m + 0.5 * math.dist(*ends) + usual_spacing_m(drone.limits)
            balls.append((centre, min(radius_m, *(0.9 * math.dist(centre, end) for end in (drone.body.stop, goal)))))
    return balls


def landing_path(drone: Drone) -> Array:
    """Straight down, or to the nearest column that is free of obstacles and peers. If there is none, it waits."""
    here, (low, high), apart_m = drone.body.stop, drone.site.bounds, _LANDING_SPACINGS * usual_spacing_m(drone.limits)
    margin_m = map_margin_m(drone.limits, drone.body.sigma_m)
    peers = np.asarray(drone.peers)["here"][drone.order[: drone.contact.count]]
    below = peers[peers[:, 2] < here[2], :2]
    table = np.asarray(drone.peers)
    standing, pad_m = table["position"][table["marks"] & GROUNDED != 0, :2], PAD_SEPARATIONS * drone.limits.separation_m
    for sidestep in _SIDESTEPS:
        top = np.clip(
            here + 1.05 * apart_m * np.array([sidestep.real, sidestep.imag, 0]), low + margin_m, high - margin_m
        )
        floor = np.array([*top[:2], min(low[2] + 1.3 * margin_m, top[2])])
        taken = any(
            (np.linalg.norm(others - top[:2], axis=1) <= room_m).any()
            for others, room_m in ((below, apart_m), (standing, pad_m))
        )
        if not taken and min(drone.atlas.slack_m(here, top), drone.atlas.slack_m(top, floor)) > 0:
            return np.array([here, top, floor])
    return np.array([here, here])


def rehearse_diversions(drone: Drone) -> None:
    """Load their kernels before the flight."""
    reach_axis(drone.limits, drone.peers[0])
    landing_path(drone)
