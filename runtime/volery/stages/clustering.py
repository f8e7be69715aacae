"""DBSCAN with AG-DRL's dynamic radius (equation 9) and shared nearest neighbours (equation 10).

A set of points is the bits of one integer, which is why it takes at most 64.
"""

import math
from typing import Annotated, Any

from numba import types
from numba.extending import intrinsic

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record
from volery.stages.state import CLUSTERED_PEERS

NOISE = -1
CORE_SIZE = 3  # points within the radius, itself included, that make a core point


class Cloud(Record):
    count: int
    east: Annotated[Array, "f8", CLUSTERED_PEERS]
    north: Annotated[Array, "f8", CLUSTERED_PEERS]
    up: Annotated[Array, "f8", CLUSTERED_PEERS]
    squares: Annotated[Array, "f8", CLUSTERED_PEERS]  # of distances from one point
    within: Annotated[Array, "i8", CLUSTERED_PEERS]  # for each point, those inside its radius
    nearest: Annotated[Array, "i8", CLUSTERED_PEERS]  # its k nearest, itself included
    links: Annotated[Array, "i8", CLUSTERED_PEERS]
    labels: Annotated[Array, "i8", CLUSTERED_PEERS]


@intrinsic
def size_of(context: Any, members: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda context, builder, call, values: builder.ctpop(values[0])


@kernel
def first_of(members: int) -> int:
    return size_of((members & -members) - 1)


@kernel
def _inside(cloud: Cloud, square: float) -> int:
    members = 0
    for other in range(cloud.count):
        members |= (cloud.squares[other] <= square) << other
    return members


@kernel
def _survey(cloud: Cloud, point: int, radius: float, decay: float, neighbours: int) -> None:
    east, north, up = cloud.east[point], cloud.north[point], cloud.up[point]
    for other in range(cloud.count):
        cloud.squares[other] = (
            (cloud.east[other] - east) ** 2 + (cloud.north[other] - north) ** 2 + (cloud.up[other] - up) ** 2
        )
    nearest = _inside(cloud, radius * radius)
    cloud.within[point] = _inside(cloud, (radius * math.exp(-decay * size_of(nearest) / cloud.count)) ** 2)
    while size_of(nearest) > neighbours:  # only points inside the first radius count as neighbours
        farthest, rest = first_of(nearest), nearest
        while rest:
            farthest = first_of(rest) if cloud.squares[first_of(rest)] > cloud.squares[farthest] else farthest
            rest &= rest - 1
        nearest &= ~(1 << farthest)
    cloud.nearest[point] = nearest


@kernel
def cluster(cloud: Cloud, radius: float, decay: float, neighbours: int, least_shared: int) -> int:
    """Label the points, and return the number of clusters.

    Two points are linked if each is within the other's radius and they share enough nearest neighbours.
    With no decay and nothing to share, this is plain DBSCAN.
    """
    for point in range(cloud.count):
        _survey(cloud, point, radius, decay, neighbours)
    for point in range(cloud.count):
        links, rest = 1 << point, cloud.within[point]
        while rest:
            other = first_of(rest)
            rest &= rest - 1
            if (
                cloud.within[other] >> point & 1
                and size_of(cloud.nearest[point] & cloud.nearest[other]) >= least_shared
            ):
                links |= 1 << other
        cloud.links[point], cloud.labels[point] = links, NOISE
    count = 0
    for seed in range(cloud.count):
        if cloud.labels[seed] != NOISE or size_of(cloud.links[seed]) < CORE_SIZE:
            continue
        frontier = 1 << seed
        while frontier:
            point = first_of(frontier)
            frontier &= frontier - 1
            if cloud.labels[point] == NOISE:
                cloud.labels[point] = count
                frontier |= cloud.links[point] if size_of(cloud.links[point]) >= CORE_SIZE else 0
        count += 1
    return count
