"""What the actor sees and decides. Each field is one input or output of its graph.

Vectors are in the *path frame*: forward along the path, left, and up. Lengths are in separations, speeds in top
speeds and accelerations in thrusts, so one network serves any vehicle. Change OBSERVATION_VERSION with this file.
"""

from enum import IntEnum
from typing import Annotated

from volery.numeric.records import Array, Record
from volery.route.observation import SHARED_SIZE

FRAMES = 4  # the present, and three more that are one plan step apart
FIRST_PEER, FIRST_INTRUDER, NODES = 1, 8, 10  # node 0 is the drone itself
ACTIONS = 7


class NodeFeature(IntEnum):
    """Where each begins. Those that are three apart are vectors."""

    OFFSET = 0
    VELOCITY = 3
    PLANNED_CHANGE = 6  # of velocity, in the first step of its plan
    INTENT = 9  # the mean velocity of its plan
    NEARNESS = 12
    THREAT = 13  # how near it will pass
    RANK = 14  # a peer's over this drone's. For an intruder, the belief that it pursues
    PARKED = 15
    PEER = 16  # 1 with fresh news of it, and less with old
    INTRUDER = 17  # the evidence for it


class OwnFeature(IntEnum):
    """Likewise. Unbounded ones saturate towards 1."""

    VELOCITY = 0
    TARGET = 3  # the node of the path that it heads for
    MANOEUVRE = 6
    CONTROL = 9
    OBSTACLE = 12  # away from the nearest, and longer the nearer it is
    ROUTE_LEAN = 15
    FLOW = 18
    REMAINING = 21
    NARROWS = 22  # 1 inside a place where two cannot pass, and 0 with none ahead
    STALLED = 23
    ARRIVED = 24
    CONFLICT = 25
    MANOEUVRE_LEFT = 26
    STOPPING = 27  # the distance that it takes from top speed
    AGE = 28  # of the packets, as the distance flown meanwhile
    SPEED_SHARE = 29
    DISPERSION = 30
    HEADROOM = 31


NODE_FEATURES, OWN_FEATURES = max(NodeFeature) + 1, max(OwnFeature) + 1


class Glimpse(Record):
    nodes: Annotated[Array, "f4", NODE_FEATURES, FRAMES, NODES]  # the oldest frame first
    adjacency: Annotated[Array, "f4", NODES, NODES]
    own: Annotated[Array, "f4", OWN_FEATURES]
    shared: Annotated[Array, "f4", SHARED_SIZE]  # the mean field of the neighbours' hidden states


class Choice(Record):
    """Each from -1 to 1. The weight and the margin count only where they are positive."""

    acceleration: Annotated[Array, "f4", 3]
    weight: Annotated[float, "f4"]  # the actor's share of the blend with the game
    caution: Annotated[float, "f4"]  # widens or narrows the game's berth
    urge: Annotated[float, "f4"]  # raises or lowers the drone's rank
    margin: Annotated[float, "f4"]  # extra room for the barrier


class Reply(Record):
    action: Choice
    swerves: Annotated[Array, "f4", 3, NODES]  # where each node will be in a plan step, off its straight line
