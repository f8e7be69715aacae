"""Mean field: the neighbours as the route policy sees them, and the swarm as clusters and a density flow."""

import math
from collections.abc import Callable

from volery.limits import PLAN_STEPS, Limits
from volery.link.packet import ARRIVED, UNCOOPERATIVE
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Table, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, put, vec
from volery.route.observation import MAX_NEIGHBOURS, SENSING_RADIUS, SHARED_SIZE, View
from volery.stages.clustering import Cloud, cluster
from volery.stages.state import CLUSTERED_PEERS, MAX_CLUSTERS, Body, Drone, Field, Memory, Peer

_RADIUS_SEPARATIONS, _DECAY, _NEIGHBOURS, _LEAST_SHARED = 4.0, 1.0, 6, 2
_FLOW_STEPS = PLAN_STEPS // 3  # how far ahead the density is carried
_DIFFUSION_SHARE = 0.5  # D, in separations times the top speed
_THIN = 0.05  # drones to a cubed separation, below which a crowd hardly matters


@kernel
def _show_neighbours(
    limits: Limits, body: Body, peers: Table[Peer], tracked: Array, priority: float, share_hidden: bool, view: View
) -> None:
    view.neighbour_count = 0
    for index in tracked[:MAX_NEIGHBOURS]:
        peer, neighbour = peers[index], view.neighbours[view.neighbour_count]
        if peer.distance_m > SENSING_RADIUS * limits.separation_m:
            break
        put(neighbour.offset, (vec(peer.here) - vec(body.position)) * (1.0 / limits.separation_m))
        put(neighbour.motion, at_most(vec(peer.velocity) * (1.0 / limits.top_speed), 1.0))
        neighbour.outranks = peer.priority > priority or peer.marks & UNCOOPERATIVE != 0
        neighbour.parked = peer.marks & ARRIVED != 0 or peer.stopped
        for unit in range(SHARED_SIZE):
            neighbour.hidden[unit] = peer.hidden[unit] * share_hidden
        view.neighbour_count += 1


@kernel
def _summarise(peers: Table[Peer], tracked: Array, cloud: Cloud, field: Field) -> None:
    for label in range(field.count):
        group = field.clusters[label]
        group.count = group.members = 0
        centre = velocity = Vec(0.0, 0.0, 0.0)
        origin, squares = vec(peers[tracked[0]].here), 0.0
        for place in range(cloud.count):
            if cloud.labels[place] == label:
                peer = peers[tracked[place]]
                offset = vec(peer.here) - origin
                group.count, group.members = group.count + 1, group.members | 1 << place
                centre, velocity, squares = (centre + offset, velocity + vec(peer.intent), squares + offset @ offset)
        centre = centre * (1.0 / group.count)
        put(group.centre, origin + centre)
        put(group.velocity, velocity * (1.0 / group.count))
        group.spread_m = math.sqrt(max(squares / group.count - centre @ centre, 0.0) / 3.0)


@kernel
def density_flow(limits: Limits, field: Field, point: Vec, ahead_s: float) -> Vec:
    """The diffusive velocity -D grad(rho) / (2 rho) at a point, `ahead_s` from now (equation 27).

    Each cluster is a Gaussian, which solves the Fokker-Planck equation exactly: its mean drifts with the
    cluster and its variance grows by D t. The paper's equation has a stray density factor, left out here.
    """
    diffusion = _DIFFUSION_SHARE * limits.separation_m * limits.top_speed
    density, gradient = _THIN / limits.separation_m**3, Vec(0.0, 0.0, 0.0)
    for label in range(field.count):
        group = field.clusters[label]
        offset = point - vec(group.centre) - vec(group.velocity) * ahead_s
        variance = group.spread_m**2 + diffusion * ahead_s
        share = group.count * math.exp(-0.5 * (offset @ offset) / variance) / (2.0 * math.pi * variance) ** 1.5
        density, gradient = density + share, gradient - offset * (share / variance)
    return gradient * (-0.5 * diffusion / density)


@kernel
def _mean_field(memory: Memory, peers: Table[Peer], order: Array, clouds: Table[Cloud], share_hidden: bool) -> None:
    own, cloud = memory[0], clouds[0]
    limits = own.limits
    body = own.body
    contact = own.contact
    intent = own.intent
    view = own.sight
    field = own.mean_field
    tracked = order[: contact.count]
    _show_neighbours(limits, body, peers, tracked, intent.priority, share_hidden, view)
    cloud.count = min(contact.count, CLUSTERED_PEERS)
    for place in range(cloud.count):
        here = peers[tracked[place]].here
        cloud.east[place], cloud.north[place], cloud.up[place] = here[0], here[1], here[2]
    radius_m = _RADIUS_SEPARATIONS * limits.separation_m
    field.count = min(cluster(cloud, radius_m, _DECAY, _NEIGHBOURS, _LEAST_SHARED), MAX_CLUSTERS)
    _summarise(peers, tracked, cloud, field)
    ahead = vec(body.lead)
    for step in range(_FLOW_STEPS):
        ahead += vec(intent.plan[step]) * limits.plan_step_s
    put(field.flow, density_flow(limits, field, ahead, _FLOW_STEPS * limits.plan_step_s))


class MeanFieldStage:
    def __init__(self, drone: Drone) -> None:
        inputs = drone.memory, drone.peers, drone.order, many(Cloud, 1), drone.mission.policy.share_hidden
        self.run: Callable[[], None] = bound(_mean_field, *inputs)
