"""PGL-QMIX's local prior: the part of the A* path that lies within the sensing radius."""

from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import norm, put, vec
from volery.route.observation import PRIOR_SLOTS, SENSING_RADIUS, View


@kernel
def extract_prior(view: View, path: Array, position: Vec, move_length: float) -> None:
    """Fill the view's slots from the nearest node of `path` onwards. Its nodes are one move apart.

    The paper keeps the nodes behind the drone too; with fixed slots, they would crowd out those ahead.
    The caller sets each node's distance to an obstacle, from its own kind of map.
    """
    first, nearest = 0, norm(vec(path[0]) - position)
    for index in range(1, len(path)):
        distance = norm(vec(path[index]) - position)
        if distance <= nearest:
            first, nearest = index, distance
    view.node_count = 0
    for index in range(first, min(first + PRIOR_SLOTS, len(path))):
        offset = (vec(path[index]) - position) * (1.0 / move_length)
        if norm(offset) > SENSING_RADIUS + 1e-9:
            break
        put(view.nodes[view.node_count].offset, offset)
        view.node_count += 1
