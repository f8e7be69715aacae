"""The shield on a grid: the rounds of messages in which drones settle who moves where."""

from typing import NamedTuple

import numpy as np

from volery.numeric.dice import Dice, uniform
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table, many, one
from volery.numeric.vectors import vec
from volery.route.claims import CLAIMING_ROUNDS, CONFIRMING_ROUNDS, NOBODY, Claim, choose, may_go, wins
from volery.route.corridors import drone_to_tow, toll_at
from volery.route.grid import NO_TOLL, cell_at, cost_to_go, make_queues
from volery.route.observation import MOVE_COUNT, STAY, View
from volery.route.shield import score_moves
from volery_sim.grid.world import IN_RANGE, Board, GridWorld, Walker

_TIE_BREAK = 0.02
# A long ring of claims cannot be confirmed in the rounds of one move. Growing noise breaks it up.
_PATIENT_MOVES, _IMPATIENCE = 4, 0.3


class Talks(NamedTuple):
    claims: Table[Claim]  # as last broadcast
    replies: Table[Claim]
    heard: Array  # for each drone, those in range
    heard_counts: Array
    scores: Array
    open_to_go: Array  # the moves to each goal, with no drone in the way
    tolls: Array  # for each drone, on the cells where it has seen another parked
    queues: Array


class Shield:
    """Call `listen` before the drones observe, and `negotiate` with what they then prefer."""

    def __init__(self, world: GridWorld, seed: int) -> None:
        count, to_go = len(world.walkers), world.board.to_go
        self._world, self._dice, self._moves = world, one(Dice, state=seed), np.zeros(count, np.int64)
        self._talks = Talks(
            claims=many(Claim, count),
            replies=many(Claim, count),
            heard=np.zeros((count, len(IN_RANGE)), np.int64),
            heard_counts=np.zeros(count, np.int64),
            scores=np.zeros((count, MOVE_COUNT)),
            open_to_go=to_go.copy(),
            tolls=np.zeros(to_go.shape, np.uint8),
            queues=make_queues(world.board.grid),
        )

    def listen(self) -> None:
        _listen(self._world.board, self._world.walkers, self._talks)

    def negotiate(self, values: Array) -> Array:
        world = self._world
        _negotiate(world.board, world.walkers, world.views, values, self._talks, self._dice, self._moves)
        return self._moves


@kernel
def _listen(board: Board, walkers: Table[Walker], talks: Talks) -> None:
    """Find who is in range. A drone that finds another parked on its way looks for a way round."""
    for drone in range(len(walkers)):
        walker, to_go, count, replan = walkers[drone], board.to_go[drone], 0, False
        for offset in IN_RANGE:
            cell = cell_at(board.grid, vec(walker.position) + vec(offset))
            other = board.occupant[cell]
            if other >= 0:
                talks.heard[drone, count] = other
                count += 1
            parked = other >= 0 and walkers[other].parked
            if (
                parked != (talks.tolls[drone, cell] != NO_TOLL)
                and not walker.parked
                and (not parked or to_go[cell] < to_go[walker.cell])
            ):
                talks.tolls[drone, cell], replan = toll_at(board.grid, cell) if parked else NO_TOLL, True
        talks.heard_counts[drone] = count
        if replan:
            talks.tolls[drone, walker.cell] = NO_TOLL
            cost_to_go(board.grid, cell_at(board.grid, vec(walker.goal)), talks.tolls[drone], to_go, talks.queues)


@kernel
def _prefer(board: Board, walkers: Table[Walker], views: Table[View], values: Array, talks: Talks, dice: Dice) -> None:
    for drone in range(len(walkers)):
        claim, walker = talks.claims[drone], walkers[drone]
        claim.rank += 1.0  # it ages as every waiting drone's priority does, or it would fade along a line
        if claim.cell != walker.cell:  # a claim that was not met stands, so that talks can run over several moves
            claim.cell, claim.target, claim.rank, claim.refusing = (walker.cell, walker.cell, walker.priority, 0)
        claim.priority = walker.priority
        claim.waited = 0 if walker.parked or walker.last_move != STAY else claim.waited + 1
    for drone in range(len(walkers)):
        scores = talks.scores[drone]
        score_moves(views[drone], values[drone], scores)
        for move in range(MOVE_COUNT):
            scores[move] += (_TIE_BREAK + _IMPATIENCE * max(talks.claims[drone].waited - _PATIENT_MOVES, 0)) * uniform(
                dice
            )
        heard = talks.heard[drone, : talks.heard_counts[drone]]
        towed = drone_to_tow(board.grid, board.to_go[drone], talks.open_to_go, scores, talks.claims, heard, drone)
        talks.claims[drone].towing = towed
        if towed != NOBODY:
            for move in range(MOVE_COUNT):
                scores[move] = -scores[move] if views[drone].free[move] else scores[move]


@kernel
def _negotiate(
    board: Board, walkers: Table[Walker], views: Table[View], values: Array, talks: Talks, dice: Dice, moves: Array
) -> None:
    """Every round reads `claims` and writes `replies`, so that no drone hears a round before it is over."""
    _prefer(board, walkers, views, values, talks, dice)
    claims, replies, count = talks.claims, talks.replies, len(walkers)
    for _ in range(CLAIMING_ROUNDS):
        for drone in range(count):
            heard = talks.heard[drone, : talks.heard_counts[drone]]
            choose(board.grid, talks.open_to_go, talks.scores[drone], claims, heard, drone, replies[drone])
            replies[drone].wins = replies[drone].confirmed = False
        for drone in range(count):
            claims[drone] = replies[drone]
    for _ in range(CONFIRMING_ROUNDS + 1):  # the last pass is each drone's own decision, and is not sent
        for drone in range(count):
            heard = talks.heard[drone, : talks.heard_counts[drone]]
            replies[drone].wins = wins(claims, heard, claims[drone])
            replies[drone].confirmed = may_go(claims, heard, replies[drone])
        for drone in range(count):
            claims[drone] = replies[drone]
    for drone in range(count):
        moves[drone] = STAY
        for move in range(MOVE_COUNT):
            if claims[drone].confirmed and claims[drone].cell + board.grid.strides[move] == claims[drone].target:
                moves[drone] = move
