"""Keeps a loop to absolute deadlines on the monotonic clock."""

import time


class Pacer:
    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._deadline_s = time.monotonic() + self._period_s
        self.missed = 0

    def wait(self) -> None:
        """Sleep until the next cycle. After an overrun, skip the cycles that are lost and do not rush."""
        spare_s = self._deadline_s - time.monotonic()
        if spare_s > 0:
            time.sleep(spare_s)
        else:
            self.missed += 1
            self._deadline_s -= spare_s
        self._deadline_s += self._period_s
