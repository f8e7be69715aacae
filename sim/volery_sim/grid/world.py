"""A grid world: drones on voxels, one move a step, each seeing only what is within its sensing radius."""

from itertools import product
from typing import Annotated, NamedTuple

import numpy as np

from volery.map.astar import PathFinder, voxel_flags
from volery.numeric.dice import Dice, uniform
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, Triple, column, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import clamp, norm, put, vec
from volery.route.grid import Grid, cell_at, cost_to_go, make_grid, make_queues
from volery.route.observation import (
    MAX_NEIGHBOURS,
    MOVE_COUNT,
    MOVES,
    SENSING_RADIUS,
    SHARED_SIZE,
    STAY,
    View,
    observe,
    share,
)
from volery.route.prior import extract_prior

_REACH = range(-int(SENSING_RADIUS), int(SENSING_RADIUS) + 1)
_BY_DISTANCE = np.array(sorted(product(_REACH, repeat=3), key=lambda offset: np.dot(offset, offset)), float)
IN_RANGE = _BY_DISTANCE[np.linalg.norm(_BY_DISTANCE, axis=1) <= SENSING_RADIUS][1:]


class Walker(Record):
    position: Triple
    goal: Triple
    cell: int
    last_move: int
    priority: float  # steps since it was last at its goal, and a fixed fraction that breaks ties
    parked: bool
    collided: bool  # in the last step
    path_start: int
    path_end: int
    hidden: Annotated[Array, "i1", 2, SHARED_SIZE]  # as last broadcast, and a move before that


class Reception(Record):
    """How hidden states travel. Each link draws anew at each move."""

    late: float  # the chance that one is a move old
    missing: float  # the chance that it is not there, and reads as zero
    dice: Dice


class Board(NamedTuple):
    grid: Grid
    occupant: Array  # for each cell, the drone on it or -1
    to_go: Array  # for each drone and cell, the moves to its goal
    paths: Array  # every drone's A* path, end to end


class Unreachable(ValueError):
    def __init__(self, drone: int) -> None:
        super().__init__(f"drone {drone} has no path to its goal")
        self.drone = drone


class GridWorld:
    def __init__(self, blocked: Array, starts: Array, goals: Array) -> None:
        """`blocked` is a 3D array of booleans; `starts` and `goals` are rows of x, y, z."""
        grid, count = make_grid(blocked), len(starts)
        flags, finder = voxel_flags(blocked.shape, np.argwhere(blocked)), PathFinder(blocked.shape)
        paths = []
        for drone, (start, goal) in enumerate(zip(starts.tolist(), goals.tolist(), strict=True)):
            path = finder.find(flags, tuple(start), tuple(goal), diagonal=False)
            if path is None:
                raise Unreachable(drone)
            paths.append(path)
        self.shortest = np.array([len(path) - 1 for path in paths])
        to_go = np.empty((count, len(grid.blocked)), np.uint16)
        self.board = Board(grid, np.full(len(grid.blocked), -1, np.int32), to_go, np.vstack(paths).astype(float))

        self.walkers, self.views = many(Walker, count), many(View, count)
        self.positions, self.parked = column(self.walkers, "position"), column(self.walkers, "parked")
        self.collided = column(self.walkers, "collided")
        self.positions[:], column(self.walkers, "goal")[:] = starts, goals
        column(self.walkers, "path_end")[:] = np.cumsum(self.shortest + 1)
        column(self.walkers, "path_start")[1:] = column(self.walkers, "path_end")[:-1]
        column(self.walkers, "priority")[:] = self.shortest.argsort(kind="stable").argsort() / count
        _set_out(self.board, self.walkers, np.zeros_like(grid.blocked, np.uint8), make_queues(grid))
        self._receptions = many(Reception, 1)
        self.steps, self.reception = 0, self._receptions[0]

    def observe(self, hidden: Array, observations: Array) -> None:
        """Broadcast each drone's hidden state, and write what each then sees."""
        _observe_all(self.board, self.walkers, self.views, self._receptions, hidden, observations)

    def step(self, moves: Array) -> None:
        """Make the moves. Drones that would hit the map or each other stay, and are marked in `collided`."""
        _step(self.board, self.walkers, moves.copy())
        self.steps += 1


@kernel
def _set_out(board: Board, walkers: Table[Walker], no_tolls: Array, queues: Array) -> None:
    for drone in range(len(walkers)):
        walker = walkers[drone]
        walker.cell = cell_at(board.grid, vec(walker.position))
        board.occupant[walker.cell] = drone
        cost_to_go(board.grid, cell_at(board.grid, vec(walker.goal)), no_tolls, board.to_go[drone], queues)
        walker.parked = board.to_go[drone, walker.cell] == 0


@kernel
def _obstacle_distance(grid: Grid, place: Vec) -> float:
    for offset in IN_RANGE:
        if grid.blocked[cell_at(grid, place + vec(offset))]:
            return norm(vec(offset))
    return SENSING_RADIUS


@kernel
def _hear_neighbours(board: Board, walkers: Table[Walker], reception: Reception, walker: Walker, view: View) -> None:
    view.neighbour_count = 0
    for offset in IN_RANGE:
        other = board.occupant[cell_at(board.grid, vec(walker.position) + vec(offset))]
        if other >= 0 and view.neighbour_count < MAX_NEIGHBOURS:
            heard, neighbour = walkers[other], view.neighbours[view.neighbour_count]
            put(neighbour.offset, vec(offset))
            put(neighbour.motion, vec(MOVES[heard.last_move]))
            neighbour.outranks, neighbour.parked = heard.priority > walker.priority, heard.parked
            age, there = int(uniform(reception.dice) < reception.late), uniform(reception.dice) >= reception.missing
            for unit in range(SHARED_SIZE):
                neighbour.hidden[unit] = heard.hidden[age, unit] * there
            view.neighbour_count += 1


@kernel
def _observe_all(
    board: Board, walkers: Table[Walker], views: Table[View], receptions: Table[Reception], hidden: Array, out: Array
) -> None:
    for drone in range(len(walkers)):
        sent = walkers[drone].hidden
        for unit in range(SHARED_SIZE):
            sent[1, unit] = sent[0, unit]
        share(hidden[drone], sent[0])
    for drone in range(len(walkers)):
        walker, view, to_go = walkers[drone], views[drone], board.to_go[drone]
        position = vec(walker.position)
        for move in range(MOVE_COUNT):
            target = walker.cell + board.grid.strides[move]
            view.free[move] = not board.grid.blocked[target]
            view.gain[move] = clamp(float(to_go[walker.cell]) - float(to_go[target]), -1.0, 1.0)
        put(view.goal, vec(walker.goal) - position)
        put(view.motion, vec(MOVES[walker.last_move]))
        view.obstacle_distance = _obstacle_distance(board.grid, position)
        extract_prior(view, board.paths[walker.path_start : walker.path_end], position, 1.0)
        for index in range(view.node_count):
            node = view.nodes[index]
            node.obstacle_distance = _obstacle_distance(board.grid, position + vec(node.offset))
        _hear_neighbours(board, walkers, receptions[0], walker, view)
        observe(view, out[drone])


@kernel
def _conflicts(board: Board, walkers: Table[Walker], moves: Array, drone: int) -> bool:
    """Whether this drone's move ends on the map, on another drone's cell, or swaps two drones."""
    strides = board.grid.strides
    target = walkers[drone].cell + strides[moves[drone]]
    for move in range(MOVE_COUNT):
        other = board.occupant[target + strides[move]]
        if other >= 0 and other != drone:
            theirs = walkers[other].cell + strides[moves[other]]
            if theirs == target or (move == STAY and theirs == walkers[drone].cell):
                return True
    return board.grid.blocked[target]


@kernel
def _step(board: Board, walkers: Table[Walker], moves: Array) -> None:
    for drone in range(len(walkers)):
        walkers[drone].collided = False
    bounced = True
    while bounced:  # a drone that bounces back may be in the way of the one behind it
        bounced = False
        for drone in range(len(walkers)):
            if moves[drone] != STAY and _conflicts(board, walkers, moves, drone):
                walkers[drone].collided = bounced = True
        for drone in range(len(walkers)):
            if walkers[drone].collided:
                moves[drone] = STAY
    for drone in range(len(walkers)):
        board.occupant[walkers[drone].cell] = -1
    for drone in range(len(walkers)):
        walker = walkers[drone]
        walker.last_move = moves[drone]
        walker.cell += board.grid.strides[moves[drone]]
        put(walker.position, vec(walker.position) + vec(MOVES[moves[drone]]))
        board.occupant[walker.cell] = drone
        walker.parked = board.to_go[drone, walker.cell] == 0
        walker.priority = walker.priority % 1.0 if walker.parked else walker.priority + 1.0
