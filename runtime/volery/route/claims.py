"""Yielding on a grid: priority inheritance (PIBT) over rounds of local messages.

In each round every drone broadcasts one `Claim` and reads those of the drones in range, which `heard` lists.
First it claims its best cell that no higher rank wants. A drone whose cell is claimed by a higher rank
inherits that rank and must claim another; if it has none it refuses, and the claimant chooses again. Then
claims are fixed, and a drone moves only once it knows that its cell will be empty.
"""

import math

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table
from volery.route.grid import Grid
from volery.route.observation import MOVE_COUNT, STAY

# With the first round, which carries positions and hidden states, that makes eight to a move.
CLAIMING_ROUNDS, CONFIRMING_ROUNDS = 5, 2
NOBODY = -1
_INHERITANCE_STEP = 1e-9
_REFUSAL_STEP = 1e-6  # a refusal outranks its own line of pushers, and no higher one
_REFUSAL_ROUNDS = 7
_IN_THE_WAY = 0.95  # against the gain of a move, when it keeps a pushed drone on its pusher's path
_OCCUPIED = 0.3


class Claim(Record):
    cell: int
    target: int
    rank: float  # its own priority or an inherited one
    priority: float
    refusing: int  # rounds left
    waited: int  # moves for which it has been away from its goal and unable to go
    towing: int  # the drone that is to follow it out of a corridor
    wins: bool
    confirmed: bool


@kernel
def occupant_of(claims: Table[Claim], heard: Array, cell: int) -> int:
    for other in heard:
        if claims[other].cell == cell:
            return other
    return NOBODY


@kernel
def _claimant(claims: Table[Claim], heard: Array, cell: int) -> int:
    """The highest rank, of those heard, that wants to move into a cell."""
    best = NOBODY
    for other in heard:
        wants = claims[other].target == cell and claims[other].cell != cell
        if wants and (best == NOBODY or claims[other].rank > claims[best].rank):
            best = other
    return best


@kernel
def _is_open(claims: Table[Claim], heard: Array, own: Claim, rank: float, cell: int) -> bool:
    rival, occupant = _claimant(claims, heard, cell), occupant_of(claims, heard, cell)
    if rival != NOBODY and claims[rival].rank > rank:
        return False
    if occupant == NOBODY or claims[occupant].rank < rank:
        return True
    return claims[occupant].target != cell and claims[occupant].target != own.cell


@kernel
def _tower(claims: Table[Claim], heard: Array, me: int, rank: float) -> int:
    for other in heard:
        tower = claims[other]
        if tower.towing == me and tower.target != tower.cell and tower.target != claims[me].cell and tower.rank > rank:
            return other
    return NOBODY


@kernel
def choose(grid: Grid, to_go: Array, scores: Array, claims: Table[Claim], heard: Array, me: int, out: Claim) -> None:
    """One claiming round for one drone. `to_go` has a row for each drone's goal, which anyone can work out."""
    own, pusher = claims[me], _claimant(claims, heard, claims[me].cell)
    pushed = pusher != NOBODY and claims[pusher].rank - _INHERITANCE_STEP > own.priority
    rank = claims[pusher].rank - _INHERITANCE_STEP if pushed else own.priority
    tower = _tower(claims, heard, me, rank)
    rank = rank if tower == NOBODY else claims[tower].rank - _INHERITANCE_STEP
    chosen, best = STAY, -math.inf
    for move in range(1 if pushed else 0, MOVE_COUNT):
        cell, score = own.cell + grid.strides[move], scores[move]
        if move != STAY:
            occupant = occupant_of(claims, heard, cell)
            crowding = _OCCUPIED * (1 + own.waited * pushed) * (occupant != NOBODY)
            score += math.inf if occupant == tower != NOBODY else -crowding
            score -= _IN_THE_WAY * (pushed and to_go[pusher, cell] < to_go[pusher, own.cell])
        if score > best and (move == STAY or _is_open(claims, heard, own, rank, cell)):
            chosen, best = move, score
    out.cell, out.priority, out.towing, out.waited = own.cell, own.priority, own.towing, own.waited
    out.target, out.rank, out.refusing = own.cell + grid.strides[chosen], rank, 0
    if own.refusing and rank < own.rank:
        out.target, out.rank, out.refusing = own.cell, own.rank, own.refusing - 1
    elif pushed and chosen == STAY:
        out.rank, out.refusing = rank + _REFUSAL_STEP, _REFUSAL_ROUNDS


@kernel
def wins(claims: Table[Claim], heard: Array, own: Claim) -> bool:
    """Whether this drone wants to move, and is the one that may have its target."""
    rival = _claimant(claims, heard, own.target)
    return own.target != own.cell and (rival == NOBODY or claims[rival].rank < own.rank)


@kernel
def may_go(claims: Table[Claim], heard: Array, own: Claim) -> bool:
    """Whether every drone ahead in the line will move. Lines of three can be seen whole, and so can rings of four."""
    ahead, cell = own, own.cell
    for _ in range(3):
        if not ahead.wins:
            return False
        occupant = occupant_of(claims, heard, ahead.target)
        if occupant == NOBODY:
            return True
        cell, ahead = ahead.cell, claims[occupant]
        if ahead.target == cell:
            return False
        if ahead.confirmed or (ahead.wins and ahead.target == own.cell):
            return True
    return False
