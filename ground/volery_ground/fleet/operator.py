"""What a ground station knows of its drones, and the orders that it is trying to give them. No I/O."""

import math
import secrets
from dataclasses import dataclass, field

from volery.clocks import Offset
from volery.mission.values import Point
from volery.onboard.messages import Order, Request, Status, Verb, decode, encode

ORDER_LASTS_S = 4.0
SILENT_AFTER_S = 2.0


@dataclass
class Contact:
    """One drone. Times are on the station's monotonic clock."""

    status: Status | None = None
    heard_s: float = -math.inf
    clock: Offset = field(default_factory=Offset)  # to the drone's monotonic clock
    order: Order | None = None
    wish: tuple[Verb, Point | None, float] | None = None  # an order that waits for the drone to be heard
    outcome: str | None = None  # "" once the order is accepted

    def is_heard(self, now_s: float) -> bool:
        return now_s - self.heard_s < SILENT_AFTER_S

    def request(self, now_s: float) -> bytes:
        """An order goes with every request until it is answered."""
        if self.wish and self.status and self.is_heard(now_s):
            (verb, goal, wished_s), self.wish = self.wish, None
            issued_s, session = wished_s + self.clock.offset_s, self.status.session
            self.order = Order(
                id=secrets.token_hex(8),
                verb=verb,
                session=session,
                issued_s=issued_s,
                expires_s=issued_s + ORDER_LASTS_S,
                goal=goal,
            )
        clock = (self.status.session, -self.clock.offset_s, self.clock.error_s(now_s)) if self.status else None
        return encode(Request(sent_s=now_s, order=self.order, clock=clock))

    def take(self, data: bytes, now_s: float) -> None:
        if (status := decode(Status, data)) is None or status.asked_s > now_s:
            return
        if self.status and self.status.session != status.session:
            self.clock = Offset()
        self.status, self.heard_s = status, status.asked_s
        self.clock.take_round_trip(status.asked_s, status.monotonic_s, now_s)
        if self.order and status.answer and status.answer.id == self.order.id:
            self.order, self.outcome = None, status.answer.refusal or ""

    def give(self, verb: Verb, goal: Point | None, now_s: float) -> None:
        self.wish, self.order, self.outcome = (verb, goal, now_s), None, None

    def give_up(self) -> None:
        if self.outcome is None:
            self.outcome = (
                "no answer: it may have obeyed, or the order has expired" if self.order else "it is not heard"
            )
        self.wish = self.order = None
