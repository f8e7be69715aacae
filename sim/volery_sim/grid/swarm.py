"""Flies a grid world with the route layer: each drone's ONNX policy, then the shield's rounds of messages."""

from typing import NamedTuple

import numpy as np

from volery.numeric.dice import Dice, uniform
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table, many, one
from volery.numeric.vectors import vec
from volery.policy.bundle import Bundle
from volery.route.claims import CLAIMING_ROUNDS, CONFIRMING_ROUNDS, NOBODY, Claim, choose, may_go, wins
from volery.route.corridors import drone_to_tow
from volery.route.grid import cell_at, cost_to_go
from volery.route.observation import MOVE_COUNT, OBSERVATION_SIZE, SHARED_SIZE, STAY, View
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
    parked_at: Array  # for each drone, the cells where it has seen another parked
    queues: Array


class GridFlight(NamedTuple):
    paths: Array  # [step, drone, axis]
    solved: bool
    collisions: int

    @property
    def costs(self) -> Array:
        """For each drone, the step from which it stays where it ends."""
        away = (self.paths != self.paths[-1]).any(axis=2)
        return np.where(away.any(axis=0), len(away) - away[::-1].argmax(axis=0), 0)


def fly_grid(
    world: GridWorld, bundle: Bundle | None, max_steps: int, *, seed: int = 0, shield: bool = True
) -> GridFlight:
    """With no bundle, moves are ranked by their cost-to-go alone."""
    count, to_go = len(world.walkers), world.board.to_go
    policies = [bundle.route_policy() for _ in range(count)] if bundle else []
    heard, tolls = np.zeros((count, len(IN_RANGE)), np.int64), np.zeros(to_go.shape, bool)
    talks = Talks(
        many(Claim, count),
        many(Claim, count),
        heard,
        np.zeros(count, np.int64),
        np.zeros((count, MOVE_COUNT)),
        to_go.copy(),
        tolls,
        np.empty((2, to_go.shape[1]), np.int64),
    )
    observations, values = (np.zeros((count, OBSERVATION_SIZE), np.float32), np.zeros((count, MOVE_COUNT), np.float32))
    hidden, moves, dice = (np.zeros((count, SHARED_SIZE), np.float32), np.zeros(count, np.int64), one(Dice, state=seed))
    paths, collisions = [world.positions.astype(np.int32)], 0
    while not world.parked.all() and world.steps < max_steps:
        if shield:
            _listen(world.board, world.walkers, talks)
        world.observe(hidden, observations)
        for drone, policy in enumerate(policies):
            policy.observation[:] = observations[drone]
            policy.run()
            policy.advance()
            values[drone], hidden[drone, : len(policy.hidden)] = policy.values, policy.hidden[:SHARED_SIZE]
        if shield:
            _negotiate(world.board, world.walkers, world.views, values, talks, dice, moves)
        else:
            moves[:] = np.where(np.asarray(world.views)["free"], values, -np.inf).argmax(axis=1)
        world.step(moves)
        collisions += int(world.collided.sum())
        paths.append(world.positions.astype(np.int32))
    return GridFlight(np.array(paths), bool(world.parked.all()), collisions)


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
                parked != talks.parked_at[drone, cell]
                and not walker.parked
                and (not parked or to_go[cell] < to_go[walker.cell])
            ):
                talks.parked_at[drone, cell], replan = parked, True
        talks.heard_counts[drone] = count
        if replan:
            talks.parked_at[drone, walker.cell] = False
            cost_to_go(board.grid, cell_at(board.grid, vec(walker.goal)), talks.parked_at[drone], to_go, talks.queues)


@kernel
def _prefer(board: Board, walkers: Table[Walker], views: Table[View], values: Array, talks: Talks, dice: Dice) -> None:
    for drone in range(len(walkers)):
        claim, walker = talks.claims[drone], walkers[drone]
        if claim.cell != walker.cell:  # a claim that was not met stands, so that talks can run over several moves
            claim.cell, claim.target, claim.rank, claim.refusing = (walker.cell, walker.cell, walker.priority, 0)
        claim.priority, claim.waited = (
            walker.priority,
            0 if walker.parked or walker.last_move != STAY else claim.waited + 1,
        )
    for drone in range(len(walkers)):
        scores = talks.scores[drone]
        score_moves(views[drone], values[drone], scores)
        for move in range(MOVE_COUNT):
            scores[move] += (_TIE_BREAK + _IMPATIENCE * max(talks.claims[drone].waited - _PATIENT_MOVES, 0)) * uniform(
                dice
            )
        heard = talks.heard[drone, : talks.heard_counts[drone]]
        towed = drone_to_tow(board.grid, talks.open_to_go, scores, talks.claims, heard, drone)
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
