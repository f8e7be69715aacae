"""One MAVLink command at a time: sent until it is acknowledged, and done only once telemetry shows its effect."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from volery.autopilot.codec import Codec, Message, mavlink

_RESEND_S, _RETRY_S, _GIVE_UP_S = 0.3, 1.0, 6.0
_PATIENT = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_IN_PROGRESS


@dataclass
class Errand:
    name: str
    command: int
    parameters: tuple[float, ...]
    is_done: Callable[[], bool]
    began_s: float
    sends: int = 0
    next_send_s: float = -math.inf
    result: int | None = None

    def acknowledge(self, message: Message, now_s: float) -> None:
        if message.command == self.command and self.sends:
            self.result = message.result
            # One that was accepted is never sent again: by now a pilot may have chosen otherwise.
            self.next_send_s = math.inf if message.result in _PATIENT else now_s + _RETRY_S

    def pursue(self, codec: Codec, system: int, now_s: float) -> None:
        if now_s >= self.next_send_s and not self.is_done() and not self.failure(now_s):
            padded = (*self.parameters, *[0.0] * (7 - len(self.parameters)))
            codec.send.command_long_send(
                system, mavlink.MAV_COMP_ID_AUTOPILOT1, self.command, min(self.sends, 255), *padded
            )
            self.sends, self.next_send_s = self.sends + 1, now_s + _RESEND_S

    def failure(self, now_s: float) -> str | None:
        if self.is_done() or now_s - self.began_s < _GIVE_UP_S:
            return None
        if self.result is None:
            return f"the autopilot did not answer the command to {self.name}"
        entry = mavlink.enums["MAV_RESULT"].get(self.result)
        result = entry.name.removeprefix("MAV_RESULT_").lower() if entry else self.result
        return f"the autopilot did not {self.name} (its answer: {result})"
