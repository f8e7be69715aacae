"""Two drones that must pass in a corridor one cell wide: one backs out to a junction and tows the other.

Pushing alone cannot do it, since each would push the other off its goal for ever. The idea is from
Okumura's "Improving LaCAM for scalable eventually optimal multi-agent pathfinding".
"""

import math

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table
from volery.route.claims import NOBODY, Claim, occupant_of
from volery.route.grid import CORRIDOR_TOLL, ROOM_TOLL, Grid
from volery.route.observation import MOVE_COUNT, STAY

_LONGEST_CORRIDOR = 4096


@kernel
def _exits(grid: Grid, behind: int, cell: int) -> tuple[int, int]:
    """How many ways lead on from a cell, and one of them."""
    count, onward = 0, cell
    for move in range(1, MOVE_COUNT):
        target = cell + grid.strides[move]
        if target != behind and not grid.blocked[target]:
            count, onward = count + 1, target
    return count, onward


@kernel
def toll_at(grid: Grid, cell: int) -> int:
    """The kind of toll for passing a drone parked here. A doorway, one cell deep, is no corridor."""
    if _exits(grid, cell, cell)[0] > 2:
        return ROOM_TOLL
    for move in range(1, MOVE_COUNT):
        beside = cell + grid.strides[move]
        if not grid.blocked[beside] and _exits(grid, cell, beside)[0] == 1:
            return CORRIDOR_TOLL
    return ROOM_TOLL


@kernel
def _pushing_fails(grid: Grid, pusher_to_go: Array, pushed_to_go: Array, behind: int, cell: int) -> bool:
    """Push in thought. It fails if it meets no junction, and leaves the pushed drone wanting to go back."""
    while pusher_to_go[cell] < pusher_to_go[behind]:
        count, onward = _exits(grid, behind, cell)
        if count > 1:
            return False
        if count == 0:
            break
        behind, cell = cell, onward
    wants_back = pushed_to_go[behind] < pushed_to_go[cell]
    return wants_back and (pusher_to_go[behind] == 0 or pusher_to_go[cell] < pusher_to_go[behind])


@kernel
def _leads_to_junction(grid: Grid, behind: int, cell: int) -> bool:
    for _ in range(_LONGEST_CORRIDOR):
        count, onward = _exits(grid, behind, cell)
        if count != 1:
            return count > 1
        behind, cell = cell, onward
    return False


@kernel
def drone_to_tow(
    grid: Grid, own_to_go: Array, to_go: Array, scores: Array, claims: Table[Claim], heard: Array, me: int
) -> int:
    """The neighbour that this drone must back away from and let by. It knows its own detours, and nobody else's."""
    best = STAY
    for move in range(1, MOVE_COUNT):
        best = move if scores[move] > scores[best] else best
    here = claims[me].cell
    ahead = here + grid.strides[best]
    if best == STAY or not _leads_to_junction(grid, ahead, here):
        return NOBODY
    blocker = occupant_of(claims, heard, ahead)
    if blocker != NOBODY and _pushing_fails(grid, own_to_go, to_go[blocker], here, ahead):
        return blocker
    # A neighbour that has to go in deeper goes in first, unless that holds up one who outranks them both.
    towed, held_up = NOBODY, -math.inf
    for move in range(1, MOVE_COUNT):
        follower = occupant_of(claims, heard, here + grid.strides[move])
        if move == best or follower == NOBODY or to_go[follower, here] >= to_go[follower, claims[follower].cell]:
            continue
        if _pushing_fails(grid, to_go[follower], own_to_go, here, ahead):
            towed = follower
        else:
            held_up = max(held_up, claims[follower].priority)
    if towed == NOBODY or held_up > max(claims[me].priority, claims[towed].priority):
        return NOBODY
    return towed
