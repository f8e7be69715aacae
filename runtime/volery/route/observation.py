"""What the route policy sees. Flight, grids and training each fill a `View`; only `observe` reads it.

Everything is relative to the drone and measured in moves, so one network serves any vehicle and swarm.
"""

import math
from typing import Annotated

import numpy as np

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, Triple
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, norm, put, vec

MOVES = np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)], float)
MOVE_COUNT, STAY = len(MOVES), 0
SENSING_RADIUS = 3.0
PRIOR_SLOTS = 5
MAX_NEIGHBOURS = 16
SHARED_SIZE = 64  # the units of a hidden state that are broadcast
SHARED_SCALE = 127.0  # they travel as signed bytes
# The first units of a hidden state are taught a meaning: the goal as the drone saw it, then the move after next.
GOAL_UNIT, NEXT_MOVE_UNIT, TAUGHT_UNITS = 0, 3, 6
TAUGHT_SHARE = 0.6  # of a unit's range, where it is nearly linear

# The layout of an observation. Change OBSERVATION_VERSION with it or with the meaning of any entry.
OBSERVATION_VERSION = 2
MOVE_FEATURES = 13
OWN_AT = MOVE_COUNT * MOVE_FEATURES
OFF_PRIOR_AT = OWN_AT + 10
_PRIOR_AT = OFF_PRIOR_AT + 1
FIELD_AT = _PRIOR_AT + 5 * PRIOR_SLOTS
SHARED_AT = FIELD_AT + 7
OBSERVATION_SIZE = SHARED_AT + SHARED_SIZE


class Neighbour(Record):
    offset: Triple
    motion: Triple  # its last move
    outranks: bool
    parked: bool
    hidden: Annotated[Array, "i1", SHARED_SIZE]


class PriorNode(Record):
    offset: Triple
    obstacle_distance: float


class View(Record):
    free: Annotated[Array, "u1", MOVE_COUNT]  # the map allows this move
    gain: Annotated[Array, "f8", MOVE_COUNT]  # the cost-to-go that it saves, from -1 to 1
    goal: Triple
    motion: Triple
    obstacle_distance: float
    node_count: int
    nodes: Annotated[Table[PriorNode], PriorNode, PRIOR_SLOTS]  # the local prior, nearest node first
    neighbour_count: int
    neighbours: Annotated[Table[Neighbour], Neighbour, MAX_NEIGHBOURS]  # those within the sensing radius


@kernel
def share(hidden: Array, shared: Array) -> None:
    """Quantise a hidden state for broadcast."""
    for index in range(min(len(hidden), SHARED_SIZE)):
        shared[index] = math.floor(hidden[index] * SHARED_SCALE + 0.5)


@kernel
def _nearest_neighbour(view: View, point: Vec) -> float:
    nearest = SENSING_RADIUS
    for index in range(view.neighbour_count):
        nearest = min(nearest, norm(vec(view.neighbours[index].offset) - point))
    return nearest


@kernel
def node_score(view: View, node: PriorNode) -> float:
    """PGL-QMIX's score of a node of the prior: high where there is room, near the drone and its goal.

    Distances to obstacles and drones end at the sensing radius, since nothing is seen past it.
    """
    place = vec(node.offset)
    room = min(node.obstacle_distance, SENSING_RADIUS) + _nearest_neighbour(view, place)
    return room / (norm(place) + norm(vec(view.goal) - place) + 1.0)


@kernel
def _nearness(offset: Vec) -> float:
    return max(0.0, 1.0 - norm(offset))


@kernel
def _beside(offset: Vec) -> float:
    return max(0.0, 1.0 - 2.5 * abs(norm(offset) - 1.0))


@kernel
def _onward_nearness(view: View, target: Vec, offset: Vec) -> float:
    """The share of the next moves towards the goal, from a move's end, that something at `offset` from it blocks."""
    onward, blocked, count = vec(view.goal) - target, 0.0, 0
    for move in range(1, MOVE_COUNT if offset @ offset < 4.0 else 0):
        if vec(MOVES[move]) @ onward > 0.5:
            blocked, count = blocked + _nearness(offset - vec(MOVES[move])), count + 1
    return blocked / max(count, 1)


@kernel
def _read_intent(view: View, neighbour: Neighbour, target: Vec, features: Array) -> None:
    """A mean over the neighbours would lose who means to go where, so the taught units are read one by one."""
    hidden, offset, scale = neighbour.hidden, vec(neighbour.offset) - target, 1.0 / (SHARED_SCALE * TAUGHT_SHARE)
    goal, next_move = vec(hidden[GOAL_UNIT:]) * (SENSING_RADIUS * scale), vec(hidden[NEXT_MOVE_UNIT:]) * scale
    if goal @ goal + next_move @ next_move == 0.0:  # it has not come
        return
    features[0] += _beside(offset) * max(-(next_move @ offset), 0.0)
    features[1] += _nearness(offset) * max(-(next_move @ target), 0.0)
    bound = offset + goal - vec(neighbour.motion)
    features[2] += _nearness(bound)
    features[3] += _onward_nearness(view, target, bound)


@kernel
def _describe_move(view: View, move: int, features: Array) -> None:
    target = vec(MOVES[move])
    features[0], features[1], features[2] = view.free[move], view.gain[move], move == STAY
    for index in range(view.neighbour_count):
        neighbour = view.neighbours[index]
        offset = vec(neighbour.offset) - target
        features[4 if neighbour.parked else 3] += _nearness(offset)
        features[5] += _nearness(offset + vec(neighbour.motion))
        if neighbour.parked:
            features[8] += _onward_nearness(view, target, offset)
        else:
            features[6 if neighbour.outranks else 7] += _beside(offset)  # it may go there too
            _read_intent(view, neighbour, target, features[9:])


@kernel
def _mean_field(view: View, features: Array) -> None:
    """The neighbours' density, and the means of their place, motion and hidden state, weighted by nearness."""
    total = 0.0
    place = motion = Vec(0.0, 0.0, 0.0)
    hidden = features[SHARED_AT - FIELD_AT :]
    for index in range(view.neighbour_count):
        neighbour = view.neighbours[index]
        offset = vec(neighbour.offset)
        weight = 1.0 / max(offset @ offset, 1.0)
        total += weight
        place += offset * weight
        motion += vec(neighbour.motion) * weight
        for unit in range(SHARED_SIZE):
            hidden[unit] += weight * neighbour.hidden[unit]
    if total > 0.0:
        features[0] = math.log1p(total)
        put(features[1:], place * (1.0 / (total * SENSING_RADIUS)))
        put(features[4:], motion * (1.0 / total))
        for unit in range(SHARED_SIZE):
            hidden[unit] *= 1.0 / (total * SHARED_SCALE)


@kernel
def observe(view: View, observation: Array) -> None:
    for index in range(OBSERVATION_SIZE):
        observation[index] = 0.0
    for move in range(MOVE_COUNT):
        _describe_move(view, move, observation[move * MOVE_FEATURES :])

    own, goal = observation[OWN_AT:], vec(view.goal)
    put(own, at_most(goal * (1.0 / SENSING_RADIUS), 1.0))
    put(own[3:], vec(view.motion))
    own[6] = norm(goal) / (norm(goal) + 2.0 * SENSING_RADIUS)
    own[7] = _nearness(goal)
    own[8] = min(view.obstacle_distance / SENSING_RADIUS, 1.0)
    own[9] = _nearest_neighbour(view, Vec(0.0, 0.0, 0.0)) / SENSING_RADIUS
    observation[OFF_PRIOR_AT] = norm(vec(view.nodes[0].offset)) / SENSING_RADIUS if view.node_count else 1.0

    for index in range(view.node_count):
        slot = observation[_PRIOR_AT + 5 * index :]
        put(slot, vec(view.nodes[index].offset) * (1.0 / SENSING_RADIUS))
        slot[3] = node_score(view, view.nodes[index]) / SENSING_RADIUS
        slot[4] = 1.0
    _mean_field(view, observation[FIELD_AT:])
