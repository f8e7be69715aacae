"""Route: the LSTM agent of PGL-QMIX rates the seven moves, and the shield picks one to advise."""

import math

import numpy as np

from volery.failsafe import Cause
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import all_finite, at_most, put, vec
from volery.policy.session import RoutePolicy
from volery.route.observation import MOVE_COUNT, MOVES, OBSERVATION_SIZE, observe, share
from volery.route.shield import score_moves, shielded_move
from volery.stages.state import Drone, Memory

_POLICY_FAULT = Cause.POLICY_FAULT.value
_UNSOUND, _MOVED = 1, 2


@kernel
def _observe(memory: Memory, observation: Array) -> None:
    observe(memory[0].sight, observation)


@kernel
def _advise(memory: Memory, values: Array, scores: Array) -> None:
    view, advice = memory[0].sight, memory[0].advice
    score_moves(view, values, scores)
    advice.move = shielded_move(view, scores)
    lean = Vec(0.0, 0.0, 0.0)
    for move in range(1, MOVE_COUNT if view.neighbour_count else 0, 2):  # each axis, if both its moves are free
        if view.free[move] and view.free[move + 1]:
            lean += vec(MOVES[move]) * math.tanh(values[move] - values[move + 1])
    if view.neighbour_count and view.gain[advice.move] <= 0.0:  # the shield has it step aside
        lean += vec(MOVES[advice.move])
    put(advice.lean, at_most(lean, 1.0))


@kernel
def _move_is_over(memory: Memory) -> bool:
    """A move lasts as long as one separation takes at top speed."""
    limits, body, advice = memory[0].limits, memory[0].body, memory[0].advice
    move_s = limits.separation_m / limits.top_speed
    if advice.next_move_s - move_s <= body.time_s < advice.next_move_s:
        return False
    advice.next_move_s = body.time_s + move_s
    return True


@kernel
def _conclude(memory: Memory, outputs: Array, values: Array, no_values: Array, scores: Array, heed: bool) -> int:
    sound = all_finite(outputs)
    _advise(memory, values if sound and heed else no_values, scores)
    return _UNSOUND if not sound else _MOVED if _move_is_over(memory) else 0


class RouteStage:
    def __init__(self, drone: Drone, policy: RoutePolicy | None) -> None:
        self.policy, self._shared, no_values = policy, drone.own.hidden, np.zeros(MOVE_COUNT, np.float32)
        self.observation = policy.observation if policy else np.zeros(OBSERVATION_SIZE, np.float32)
        outputs = (policy.outputs, policy.values) if policy else (no_values, no_values)
        self._observe = bound(_observe, drone.memory, self.observation)
        self._conclude = bound(_conclude, drone.memory, *outputs, no_values, np.zeros(MOVE_COUNT), then=(True,))

    def run(self, classical: bool) -> int:
        if (policy := self.policy) is None:
            self._conclude(False)
            return 0
        self._observe()
        try:
            policy.run()
        except Exception:  # whatever a network does, the drone flies on
            policy.outputs[:] = np.nan
        outcome = self._conclude(not classical)
        if outcome == _UNSOUND:
            policy.reset()
            self._shared[:] = 0
            return _POLICY_FAULT
        if outcome == _MOVED:
            policy.advance()
            share(policy.hidden, self._shared)
        return 0
