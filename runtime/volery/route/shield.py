"""The one-step shield: scores the moves, and forbids those that the map or a neighbour rules out."""

import math

from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vectors import norm, vec
from volery.route.observation import MOVE_COUNT, MOVES, STAY, View

_POLICY_SHARE = 0.2  # of a move: the policy orders the moves of about equal gain, and cannot undo progress
_HIT = 0.75  # moves between centres


@kernel
def score_moves(view: View, values: Array, scores: Array) -> None:
    """The cost-to-go that each move saves, leaned on by the policy's Q-values. Zero values lean on nothing."""
    best = -math.inf
    for move in range(MOVE_COUNT):
        best = max(best, values[move]) if view.free[move] else best
    for move in range(MOVE_COUNT):
        lean = _POLICY_SHARE * math.tanh(values[move] - best)
        scores[move] = view.gain[move] + lean if view.free[move] else -math.inf


@kernel
def _is_claimed(view: View, move: int) -> bool:
    """Whether a neighbour is at the move's end, or outranks this drone and is heading there."""
    target = vec(MOVES[move])
    for index in range(view.neighbour_count):
        neighbour = view.neighbours[index]
        offset = vec(neighbour.offset) - target
        if (move != STAY and norm(offset) < _HIT) or (
            neighbour.outranks and norm(offset + vec(neighbour.motion)) < _HIT
        ):
            return True
    return False


@kernel
def shielded_move(view: View, scores: Array) -> int:
    """The best move that nobody has claimed, with no messages exchanged. If there is none, stay."""
    chosen, best = STAY, -math.inf
    for move in range(MOVE_COUNT):
        if scores[move] > best and not _is_claimed(view, move):
            chosen, best = move, scores[move]
    return chosen
