"""The failsafe state machine: which cause leads to which action, and when it clears. No I/O."""

import math
from enum import IntEnum, IntFlag
from functools import cache
from typing import NamedTuple


class Action(IntEnum):
    """In order of severity. The worst one that any cause asks for is taken."""

    FLY = 0
    CLASSICAL = 1  # fly on without the networks
    CAUTION = 2  # fly on at half speed
    RETURN = 3  # fly back to the last place that was inside the fences
    LAND = 4  # descend to the floor of the bounds, marked as not cooperating
    HOLD = 5  # brake in a straight line, and stay
    RELEASE = 6  # someone else is flying: command a stop, and tell the peers to give way


class Cause(IntFlag):
    NONE = 0
    STUCK = 1
    CONTRADICTION = 2
    POLICY_FAULT = 4
    FENCE_BREACH = 8
    LOW_BATTERY = 16
    LOST_PEERS = 32
    LATE_CYCLE = 64
    STALE_STATE = 128
    NOT_IN_CONTROL = 256
    SENSOR_CONFLICT = 512
    ESTIMATE_JUMP = 1024
    UNSEEN_SPACE = 2048
    ORDERED_LANDING = 4096
    ORDERED_HOLD = 8192


class Rule(NamedTuple):
    action: Action
    clears_after_s: float
    meaning: str


RULES = {
    Cause.STUCK: Rule(Action.FLY, 0.0, "No progress towards the goal. The drone replans"),
    Cause.CONTRADICTION: Rule(Action.FLY, 0.0, "No command met every constraint, so the barrier braked"),
    Cause.UNSEEN_SPACE: Rule(Action.FLY, 0.0, "The range sensor has not seen the way ahead, so the drone waits"),
    Cause.POLICY_FAULT: Rule(Action.CLASSICAL, 1.0, "A network raised an error, or gave NaN or infinity"),
    Cause.SENSOR_CONFLICT: Rule(Action.CAUTION, 0.5, "Radar and camera contradict each other about a threat"),
    Cause.ESTIMATE_JUMP: Rule(
        Action.CAUTION, 0.0, "The position jumped. The margin widens by the jump, and then shrinks"
    ),
    Cause.FENCE_BREACH: Rule(Action.RETURN, 0.0, "The estimate is outside the bounds or across a fence"),
    Cause.LOW_BATTERY: Rule(Action.LAND, math.inf, "The charge fell to `safety.min_battery`"),
    Cause.ORDERED_LANDING: Rule(Action.LAND, math.inf, "It was told to land"),
    Cause.ORDERED_HOLD: Rule(Action.HOLD, 0.0, "It was told to hold, or waits for its neighbours to take off"),
    Cause.LOST_PEERS: Rule(Action.HOLD, 0.0, "Most of the drone's witnesses have not heard it lately"),
    Cause.LATE_CYCLE: Rule(Action.HOLD, 0.0, "Over 3 periods since the last step, or time ran backwards"),
    Cause.STALE_STATE: Rule(Action.HOLD, 0.0, "No finite navigation solution for 0.5 s"),
    Cause.NOT_IN_CONTROL: Rule(Action.RELEASE, 0.0, "The autopilot reports that it is not following us"),
}
_LINGERING = [(cause.value, rule.clears_after_s) for cause, rule in RULES.items() if rule.clears_after_s]


@cache
def _judged(bits: int) -> tuple[Cause, Action]:
    return Cause(bits), max((RULES[cause].action for cause in Cause(bits)), default=Action.FLY)


class Failsafe:
    def __init__(self) -> None:
        self.action, self.causes, self.bits = Action.FLY, Cause.NONE, 0
        self._last_seen_s: dict[int, float] = {}

    def update(self, now_s: float, present: int) -> Action:
        """`present` holds the bits of the causes seen in this cycle."""
        if present or self.bits:
            for bit, clears_after_s in _LINGERING:
                if present & bit:
                    self._last_seen_s[bit] = now_s
                elif self.bits & bit and abs(now_s - self._last_seen_s[bit]) < clears_after_s:
                    present |= bit
            self.bits, (self.causes, self.action) = present, _judged(present)
        return self.action
