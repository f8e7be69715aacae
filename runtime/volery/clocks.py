"""Another clock as seen from this one, with a bound on the error."""

import math

DRIFT = 5e-5  # between two crystals
_SLEW = 2e-3


class Offset:
    """What to add to the monotonic clock to get the other."""

    def __init__(self) -> None:
        self.offset_s, self._error_s, self._taken_s = 0.0, math.inf, 0.0

    def error_s(self, now_s: float) -> float:
        return self._error_s + DRIFT * abs(now_s - self._taken_s)

    def take(self, now_s: float, offset_s: float, error_s: float) -> None:
        """Keep a measurement if it is the tighter, or if it shows that the other clock was set."""
        known_s = self.error_s(now_s)
        if math.isfinite(offset_s) and (0 <= error_s <= known_s or abs(offset_s - self.offset_s) > error_s + known_s):
            self.offset_s, self._error_s, self._taken_s = offset_s, error_s, now_s

    def take_round_trip(self, sent_s: float, theirs_s: float, now_s: float) -> None:
        if sent_s <= now_s:
            self.take(now_s, theirs_s - (sent_s + now_s) / 2, (now_s - sent_s) / 2)


class FleetClock:
    """Before a flight it jumps to each better measurement. In one it only slews, so that it never runs backwards."""

    def __init__(self) -> None:
        self.source, self.offset_s, self._followed_s = Offset(), 0.0, 0.0

    def follow(self, now_s: float, *, flying: bool) -> float:
        """The fleet's time."""
        most_s, self._followed_s = _SLEW * (now_s - self._followed_s) if flying else math.inf, now_s
        self.offset_s += max(-most_s, min(most_s, self.source.offset_s - self.offset_s))
        return now_s + self.offset_s

    def error_s(self, now_s: float) -> float:
        return self.source.error_s(now_s) + abs(self.source.offset_s - self.offset_s)
