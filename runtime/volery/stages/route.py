"""Route: the LSTM agent of PGL-QMIX rates the seven moves, and the shield picks one to advise."""

import math

import numpy as np

from volery.failsafe import Cause
from volery.numeric.jit import kernel
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import all_finite, at_most, put, vec
from volery.policy.session import RoutePolicy
from volery.route.observation import MOVE_COUNT, MOVES, OBSERVATION_SIZE, observe, share
from volery.route.shield import score_moves, shielded_move
from volery.stages.state import Drone, Memory

_POLICY_FAULT = Cause.POLICY_FAULT.value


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


class RouteStage:
    def __init__(self, drone: Drone, policy: RoutePolicy | None) -> None:
        self._memory = drone.memory
        self.policy, self._shared = policy, drone.own.hidden
        self.observation = policy.observation if policy else np.zeros(OBSERVATION_SIZE, np.float32)
        self._no_values, self._scores = np.zeros(MOVE_COUNT, np.float32), np.zeros(MOVE_COUNT)

    def run(self, classical: bool) -> int:
        policy = self.policy
        sound = policy is None or self._infer(policy)
        values = policy.values if policy and sound and not classical else self._no_values
        _advise(self._memory, values, self._scores)
        return 0 if sound else _POLICY_FAULT

    def _infer(self, policy: RoutePolicy) -> bool:
        _observe(self._memory, policy.observation)
        try:
            policy.run()
            sound = all_finite(policy.outputs)
        except Exception:  # whatever a network does, the drone flies on
            sound = False
        if not sound:
            policy.reset()
            self._shared[:] = 0
        elif _move_is_over(self._memory):
            policy.advance()
            share(policy.hidden, self._shared)
        return sound
