"""PGL-QMIX's shaped reward, for each drone. The team's reward is their sum."""

from typing import NamedTuple

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table
from volery.numeric.vectors import norm, vec
from volery.route.observation import SENSING_RADIUS, View
from volery_sim.grid.world import Board, Walker


class Weights(NamedTuple):
    step: float
    near_obstacle: float
    near_drone: float
    progress: float
    on_prior: float
    goal: float
    collision: float
    prior: bool


@kernel
def assess(
    weights: Weights, board: Board, walkers: Table[Walker], views: Table[View], potential: Array, rewards: Array
) -> None:
    """Reward the step just made, and update `potential` from the state before it to the state after.

    The paper's potential is plus the distances, which would reward flying away: here it is minus. Its
    difference is not discounted, so that a value does not depend on a distance too long to observe.
    """
    for drone in range(len(walkers)):
        walker, view = walkers[drone], views[drone]
        off_prior = norm(vec(view.nodes[0].offset)) if view.node_count else SENSING_RADIUS
        now = weights.goal * walker.parked
        if weights.prior:
            now -= weights.progress * board.to_go[drone, walker.cell] + weights.on_prior * off_prior
        else:
            now -= weights.progress * (abs(view.goal[0]) + abs(view.goal[1]) + abs(view.goal[2]))
        reward = now - potential[drone] - weights.collision * walker.collided
        if not walker.parked:
            nearest = norm(vec(view.neighbours[0].offset)) if view.neighbour_count else SENSING_RADIUS
            reward -= weights.step + weights.near_drone * max(0.0, 2.0 - nearest)
            reward -= weights.near_obstacle * max(0.0, 2.0 - view.obstacle_distance)
        potential[drone], rewards[drone] = now, reward
