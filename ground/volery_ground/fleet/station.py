"""The ground station's sockets. It only ever connects, so several can run at once, from any address."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Self

import zmq

from volery.link.keys import GROUND, key_name
from volery.link.sockets import Socket, secure_socket
from volery.mission.values import Point
from volery.onboard.messages import MAX_MESSAGE_BYTES, Verb
from volery.onboard.roster import Roster
from volery_ground.fleet.operator import ORDER_LASTS_S, Contact

ASK_EVERY_S = 0.2
_RENEW_AFTER_S = 5.0


class Station:
    def __init__(self, roster: Roster) -> None:
        self._roster, self._keys = roster, roster.keys.pair(GROUND)
        self._theirs = {drone_id: roster.keys.public(key_name(drone_id)) for drone_id in roster.members}
        self.contacts = {drone_id: Contact() for drone_id in roster.members}
        self._context, self._poller = zmq.Context(), zmq.Poller()
        self._sockets: dict[Socket, int] = {}
        self._opened_s: dict[int, float] = {}
        self._asked_s = dict.fromkeys(roster.members, 0.0)
        for drone_id in roster.members:
            self._open(drone_id)

    def _open(self, drone_id: int) -> None:
        socket = secure_socket(self._context, zmq.DEALER, self._keys, MAX_MESSAGE_BYTES)
        socket.curve_serverkey = self._theirs[drone_id]
        socket.immediate = True  # nothing queues for a drone that is away
        socket.connect(self._roster.members[drone_id].endpoint(ground=True))
        self._poller.register(socket, zmq.POLLIN)
        self._sockets[socket], self._opened_s[drone_id] = drone_id, time.monotonic()

    def _ask(self, socket: Socket, drone_id: int) -> None:
        contact, now_s = self.contacts[drone_id], time.monotonic()
        if now_s - max(contact.heard_s, self._opened_s[drone_id]) > _RENEW_AFTER_S:
            self._poller.unregister(socket)
            socket.close()
            self._open(self._sockets.pop(socket))
        elif now_s - self._asked_s[drone_id] >= ASK_EVERY_S and socket.poll(0, zmq.POLLOUT):
            self._asked_s[drone_id] = now_s
            socket.send(contact.request(time.monotonic()), zmq.NOBLOCK)

    def listen(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        """Keep asking every drone for its status."""
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s and not until():
            for socket, drone_id in list(self._sockets.items()):
                self._ask(socket, drone_id)
            for socket, _ in self._poller.poll(20):
                self.contacts[self._sockets[socket]].take(socket.recv(), time.monotonic())

    def order(self, verb: Verb, ids: Iterable[int], goals: Mapping[int, Point] | None = None) -> dict[int, str]:
        """Each drone's reason for not obeying, which is empty if it has."""
        told = {drone_id: self.contacts[drone_id] for drone_id in ids}
        for drone_id, contact in told.items():
            contact.give(verb, goals[drone_id] if goals else None, time.monotonic())
            self._asked_s[drone_id] = 0.0
        self.listen(ORDER_LASTS_S + 0.5, lambda: all(contact.outcome is not None for contact in told.values()))
        for contact in told.values():
            contact.give_up()
        return {drone_id: contact.outcome or "" for drone_id, contact in told.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for socket in self._sockets:
            socket.close()
        self._context.term()
