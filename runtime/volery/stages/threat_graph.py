"""The threat graph that the actor reads: the drone, and the peers and intruders that will pass nearest."""

import math
from typing import Annotated

from volery.limits import PLAN_STEPS, Limits
from volery.link.packet import ARRIVED, PLAN_VELOCITY_STEPS, UNCOOPERATIVE
from volery.map.field import SiteField, nearest_shape
from volery.numeric.jit import inline_kernel, kernel
from volery.numeric.records import Array, Record, Table, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, at_most, clamp, norm, put, unit, vec
from volery.perception.tracks import PURSUE, Track, place_at, velocity_of
from volery.policy.actor_ports import (
    FIRST_INTRUDER,
    FIRST_PEER,
    FRAMES,
    NODE_FEATURES,
    NODES,
    Glimpse,
    NodeFeature,
    OwnFeature,
)
from volery.stages.rivals import mean_velocity, threat_m
from volery.stages.state import MAX_TRACKS, Node, Own, Peer

EMPTY = -1
_CANDIDATE_PEERS = 32
_LOYALTY = 0.85  # a thing keeps its node until another is this much nearer, so that a node's past is its own
_EDGE_SEPARATIONS = 4.0  # the paper's 20 m, for 5 m
_NOW = FRAMES - 1


class Seat(Record):
    key: float  # who holds the node: a peer's place, or the time that a track was born
    source: int  # its place among the peers or the tracks, or EMPTY
    threat_m: float
    is_new: bool
    offset: Triple
    velocity: Triple


class ThreatGraph(Record):
    forward: Triple
    frame_s: float  # when the newest of the past frames was kept
    seats: Annotated[Table[Seat], Seat, NODES]
    candidates: Annotated[Table[Seat], Seat, MAX_TRACKS]
    degrees: Annotated[Array, "f8", NODES]


@inline_kernel
def into_path_frame(graph: ThreatGraph, vector: Vec) -> Vec:
    east, north = graph.forward[0], graph.forward[1]
    return Vec(vector.x * east + vector.y * north, vector.y * east - vector.x * north, vector.z)


@inline_kernel
def into_site_frame(graph: ThreatGraph, vector: Vec) -> Vec:
    east, north = graph.forward[0], graph.forward[1]
    return Vec(vector.x * east - vector.y * north, vector.y * east + vector.x * north, vector.z)


@kernel
def swerve_unit_m(limits: Limits) -> float:
    return limits.thrust * limits.plan_step_s**2


@kernel
def _seat(graph: ThreatGraph, count: int, first: int, last: int) -> None:
    """Give the nodes from `first` up to `last` to the most threatening candidates."""
    for node in range(first, last):
        seat = graph.seats[node]
        held, seat.source, seat.threat_m, seat.is_new = seat.source != EMPTY, EMPTY, math.inf, False
        for index in range(count if held else 0):
            candidate = graph.candidates[index]
            if candidate.key == seat.key and candidate.is_new:
                seat.source, seat.threat_m, candidate.is_new = candidate.source, _LOYALTY * candidate.threat_m, False
                break
    for index in range(count):
        candidate, least = graph.candidates[index], first
        for node in range(first + 1, last):
            least = node if graph.seats[node].threat_m > graph.seats[least].threat_m else least
        if candidate.is_new and candidate.threat_m < graph.seats[least].threat_m:
            graph.seats[least] = candidate


@kernel
def _track_offset(own: Own, track: Track) -> Vec:
    there = place_at(track, own.body.time_s)
    return there - vec(own.body.position)


@kernel
def _choose(own: Own, peers: Table[Peer], order: Array, graph: ThreatGraph) -> None:
    intent, count = mean_velocity(own.intent), min(own.contact.count, _CANDIDATE_PEERS)
    for place in range(count):
        candidate, peer = graph.candidates[place], peers[order[place]]
        candidate.key, candidate.source, candidate.is_new = order[place], order[place], True
        candidate.threat_m = threat_m(own.limits, vec(peer.here) - vec(own.body.position), vec(peer.intent) - intent)
    _seat(graph, count, FIRST_PEER, FIRST_INTRUDER)
    count = 0
    for index in range(own.track_count):
        candidate, track = graph.candidates[count], own.tracks[index]
        candidate.key, candidate.source, candidate.is_new = track.born_s, index, True
        candidate.threat_m = threat_m(own.limits, _track_offset(own, track), velocity_of(track) - intent)
        count += track.is_threat
    _seat(graph, count, FIRST_INTRUDER, NODES)


@inline_kernel
def _write(graph: ThreatGraph, features: Array, at: int, vector: Vec) -> None:
    turned = into_path_frame(graph, vector)
    features[at], features[at + 1], features[at + 2] = turned.x, turned.y, turned.z


@kernel
def _describe_motion(own: Own, graph: ThreatGraph, seat: Seat, planned: Vec, intent: Vec, features: Array) -> None:
    limits, offset, velocity = own.limits, vec(seat.offset), vec(seat.velocity)
    scale_m = 2.0 * limits.separation_m + 0.5 * limits.top_speed**2 / limits.braking
    _write(graph, features, NodeFeature.OFFSET.value, offset * (2.0 / (scale_m + norm(offset))))
    _write(graph, features, NodeFeature.VELOCITY.value, at_most(velocity * (1.0 / limits.top_speed), 2.0))
    _write(
        graph,
        features,
        NodeFeature.PLANNED_CHANGE.value,
        at_most((planned - velocity) * (1.0 / (limits.thrust * limits.plan_step_s)), 2.0),
    )
    _write(graph, features, NodeFeature.INTENT.value, at_most(intent * (1.0 / limits.top_speed), 2.0))
    features[NodeFeature.NEARNESS.value] = 2.0 * limits.separation_m / (limits.separation_m + norm(offset))
    features[NodeFeature.THREAT.value] = 2.0 * limits.separation_m / (2.0 * limits.separation_m + seat.threat_m)


@kernel
def _describe_node(own: Own, peers: Table[Peer], graph: ThreatGraph, node: int, features: Array) -> None:
    limits, body, seat = own.limits, own.body, graph.seats[node]
    for index in range(NODE_FEATURES):
        features[index] = 0.0
    if node < FIRST_PEER:
        put(seat.velocity, vec(body.velocity))
        _describe_motion(own, graph, seat, vec(own.intent.plan[0]), mean_velocity(own.intent), features)
    elif seat.source != EMPTY and node < FIRST_INTRUDER:
        peer = peers[seat.source]
        put(seat.offset, vec(peer.here) - vec(body.position))
        put(seat.velocity, vec(peer.velocity))
        planned = vec(peer.plan[0]) * (limits.max_speed / PLAN_VELOCITY_STEPS)
        _describe_motion(own, graph, seat, planned, vec(peer.intent), features)
        lead = math.inf if peer.marks & UNCOOPERATIVE else peer.priority - own.intent.priority
        features[NodeFeature.RANK.value] = math.tanh(0.5 * lead)
        features[NodeFeature.PARKED.value] = peer.marks & ARRIVED != 0 or peer.stopped
        features[NodeFeature.PEER.value] = 1.0 - 0.5 * clamp((body.time_s - peer.time_s) / limits.patience_s, 0.0, 2.0)
    elif seat.source != EMPTY:
        track = own.tracks[seat.source]
        put(seat.offset, _track_offset(own, track))
        put(seat.velocity, velocity_of(track))
        _describe_motion(own, graph, seat, velocity_of(track), velocity_of(track), features)
        features[NodeFeature.RANK.value] = track.belief[PURSUE]
        features[NodeFeature.INTRUDER.value] = track.existence


@kernel
def _connect(limits: Limits, graph: ThreatGraph, adjacency: Array) -> None:
    """Equation 23, normalised by the degrees. The radius grows with the closing speed."""
    for node in range(NODES):
        graph.degrees[node] = 0.0
    for node in range(NODES):
        for other in range(node + 1):
            first, second = graph.seats[node], graph.seats[other]
            edge = first.source != EMPTY and second.source != EMPTY
            if edge and other > 0:
                offset = vec(first.offset) - vec(second.offset)
                closing = max((vec(second.velocity) - vec(first.velocity)) @ unit(offset), 0.0)
                edge = norm(offset) < _EDGE_SEPARATIONS * limits.separation_m + closing**2 / limits.braking
            adjacency[node, other] = adjacency[other, node] = edge
            graph.degrees[node] += edge
            graph.degrees[other] += edge and other != node
    for node in range(NODES):
        graph.degrees[node] = 1.0 / math.sqrt(max(graph.degrees[node], 1.0))
    for node in range(NODES):
        for other in range(NODES):
            adjacency[node, other] *= graph.degrees[node] * graph.degrees[other]


@kernel
def _saturated(value: float, scale: float) -> float:
    return 1.0 - scale / (scale + max(value, 0.0))


@kernel
def _describe_self(own: Own, site: SiteField, path: Table[Node], graph: ThreatGraph, features: Array) -> None:
    limits, body, course, intent = own.limits, own.body, own.course, own.intent
    position, per_speed = vec(body.position), 1.0 / limits.top_speed
    horizon_s, sight_m = PLAN_STEPS * limits.plan_step_s, 3.0 * limits.separation_m
    onward, manoeuvring = vec(path[course.target].point) - position, intent.manoeuvre.until_s > body.time_s
    _, room_m, away = nearest_shape(site, position, position, sight_m)
    _write(graph, features, OwnFeature.VELOCITY.value, vec(body.lead_velocity) * per_speed)
    _write(graph, features, OwnFeature.TARGET.value, onward * (1.0 / (sight_m + norm(onward))))
    _write(graph, features, OwnFeature.MANOEUVRE.value, vec(intent.manoeuvre.velocity) * (per_speed * manoeuvring))
    _write(graph, features, OwnFeature.CONTROL.value, vec(intent.control) * (1.0 / limits.thrust))
    _write(graph, features, OwnFeature.OBSTACLE.value, unit(away) * (1.0 - room_m / sight_m))
    _write(graph, features, OwnFeature.ROUTE_LEAN.value, vec(own.advice.lean))
    _write(graph, features, OwnFeature.FLOW.value, at_most(vec(own.mean_field.flow) * (10.0 * per_speed), 1.0))
    features[OwnFeature.REMAINING.value] = _saturated(course.remaining_m, horizon_s * limits.top_speed)
    features[OwnFeature.NARROWS.value] = 1.0 - _saturated(path[course.nearest].to_narrows_m, sight_m)
    features[OwnFeature.STALLED.value] = _saturated(course.stalled_s, horizon_s)
    features[OwnFeature.ARRIVED.value] = course.arrived
    features[OwnFeature.CONFLICT.value] = _saturated(intent.conflict_s, limits.plan_step_s)
    features[OwnFeature.MANOEUVRE_LEFT.value] = clamp((intent.manoeuvre.until_s - body.time_s) / horizon_s, 0.0, 1.0)
    features[OwnFeature.STOPPING.value] = _saturated(0.5 * limits.top_speed**2 / limits.braking, sight_m)
    features[OwnFeature.AGE.value] = _saturated(own.contact.usual_age_s * limits.top_speed, limits.separation_m)
    features[OwnFeature.SPEED_SHARE.value] = course.speed_share
    features[OwnFeature.DISPERSION.value] = _saturated(course.dispersion, 0.3)
    features[OwnFeature.HEADROOM.value] = _saturated(
        min(body.position[2] - site.bounds[0, 2], site.bounds[1, 2] - body.position[2]), sight_m
    )


@kernel
def glimpse(
    own: Own, peers: Table[Peer], order: Array, site: SiteField, path: Table[Node], graph: ThreatGraph, seen: Glimpse
) -> None:
    """Write all but the shared hidden states."""
    onward = vec(path[own.course.target].point) - vec(own.body.position)
    if math.hypot(onward.x, onward.y) > 0.5 * own.limits.separation_m or norm(vec(graph.forward)) < TINY:
        put(graph.forward, unit(Vec(onward.x + 1e-6, onward.y, 0.0)))
    _choose(own, peers, order, graph)
    frame_is_over = not 0.0 <= own.body.time_s - graph.frame_s < own.limits.plan_step_s - 0.5 * own.limits.cycle_s
    if frame_is_over:
        graph.frame_s = own.body.time_s
    for node in range(NODES):
        _describe_node(own, peers, graph, node, seen.own)  # which is free until the end
        no_past = graph.seats[node].is_new or graph.seats[node].source == EMPTY
        for feature in range(NODE_FEATURES):
            for frame in range(_NOW if frame_is_over or no_past else 0):
                seen.nodes[feature, frame, node] = (
                    seen.own[feature] if no_past else seen.nodes[feature, frame + 1, node]
                )
            seen.nodes[feature, _NOW, node] = seen.own[feature]
    _connect(own.limits, graph, seen.adjacency)
    _describe_self(own, site, path, graph, seen.own)
