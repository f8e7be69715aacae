"""Keeps a loop to absolute deadlines on the monotonic clock."""

import time
from collections.abc import Callable


class Pacer:
    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._deadline_s = time.monotonic() + self._period_s
        self.missed, self.late_s = 0, 0.0

    def wait(self, idle: Callable[[float], None] = time.sleep) -> None:
        """Until the next cycle. After an overrun, skip the cycles that are lost and do not rush.

        `idle` is called with the seconds that are left, and may return sooner.
        """
        if (spare_s := self._deadline_s - time.monotonic()) <= 0:
            self.missed += 1
            self._deadline_s -= spare_s
        while spare_s > 0:
            idle(spare_s)
            spare_s = self._deadline_s - time.monotonic()
        self.late_s = -spare_s
        if spare_s < -self._period_s:  # it was held up while it waited
            self._deadline_s = max(self._deadline_s, time.monotonic())
        self._deadline_s += self._period_s
