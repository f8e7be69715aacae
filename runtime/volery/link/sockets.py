"""The link over ZeroMQ: each drone publishes on one socket, and subscribes to each peer on another."""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple, Self

import zmq
from zmq.auth.thread import ThreadAuthenticator

from volery.link.keys import AllowList, KeyPair

Socket = zmq.Socket[bytes]

_QUEUE_PACKETS = 64  # for each peer. A longer queue would only deliver states too old to use
_MOST_READ = 4 * _QUEUE_PACKETS
_HANDSHAKE_MS, _CONNECT_MS, _RECONNECT_MS = 4000, 500, 100
_FRAME_BYTES = 1024  # a packet of 512, with room for CURVE's own bytes
_TOPIC_BYTES = 4
_EVERYONE = bytes(_TOPIC_BYTES)
_DEAD_AFTER_S, _RENEW_EVERY_S = 1.4, 6.0
_DOMAIN = "volery"


class Address(NamedTuple):
    endpoint: str
    public_key: bytes


def secure_socket(context: zmq.Context[Socket], kind: int, keys: KeyPair, most_bytes: int) -> Socket:
    socket = context.socket(kind)
    socket.curve_publickey, socket.curve_secretkey = keys.public, keys.secret
    socket.linger, socket.hwm, socket.maxmsgsize = 0, _QUEUE_PACKETS, most_bytes
    # TCP's own retries back off for minutes, so a connection is given up early and begun again.
    socket.handshake_ivl, socket.connect_timeout, socket.reconnect_ivl = _HANDSHAKE_MS, _CONNECT_MS, _RECONNECT_MS
    socket.tcp_maxrt = 2 * _HANDSHAKE_MS
    return socket


def _topic(public_key: bytes) -> bytes:
    return sha256(public_key).digest()[:_TOPIC_BYTES]


@dataclass
class _Subscription:
    peer: Address
    renew_s: float


class Link:
    """Encrypted and authenticated both ways: a subscriber checks the publisher's key, which checks its own."""

    def __init__(self, endpoint: str, keys: KeyPair, allowed: Iterable[bytes]) -> None:
        """`endpoint` is where to publish, such as `tcp://127.0.0.1:*`. `allowed` holds the fleet's public keys."""
        self._context, self._keys, self._poller = zmq.Context(), keys, zmq.Poller()
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._subscriptions: dict[Socket, _Subscription] = {}
        self._servers: list[Socket] = []
        self._topics = {key: _topic(key) for key in allowed}
        try:
            self._publisher = self.serve(zmq.PUB, endpoint, self._topics, _FRAME_BYTES)
        except zmq.ZMQError:
            self.close()
            raise
        self.address = Address(self._publisher.getsockopt_string(zmq.LAST_ENDPOINT), keys.public)

    def serve(self, kind: int, endpoint: str, allowed: Iterable[bytes], most_bytes: int) -> Socket:
        """A socket that admits only these keys, and closes with the link."""
        domain, socket = f"{_DOMAIN}-{len(self._servers)}", secure_socket(self._context, kind, self._keys, most_bytes)
        self._authenticator.configure_curve_callback(domain, AllowList(set(allowed)))
        self._servers.append(socket)
        socket.curve_server, socket.zap_domain = True, domain.encode()
        socket.bind(endpoint)
        return socket

    def connect(self, peer: Address) -> None:
        socket = secure_socket(self._context, zmq.SUB, self._keys, _FRAME_BYTES)
        socket.curve_serverkey = peer.public_key
        for topic in (_EVERYONE, _topic(self._keys.public)):
            socket.subscribe(topic)
        self._subscriptions[socket] = _Subscription(peer, time.monotonic() + _RENEW_EVERY_S)
        self._poller.register(socket, zmq.POLLIN)
        socket.connect(peer.endpoint)

    def send(self, packet: bytes, to: Iterable[bytes] | None = None) -> None:
        """To every peer, or to those with these keys. Never blocks: a peer whose queue is full misses the packet."""
        for topic in (_EVERYONE,) if to is None else (self._topics[key] for key in to):
            self._publisher.send(topic + packet, zmq.NOBLOCK)

    def receive_by_sender(self) -> list[tuple[bytes, bytes]]:
        """Everything that has come, each with its sender's public key. Never blocks.

        A subscriber can stay dead after an outage, so one that has fallen silent is made anew.
        """
        heard, now_s = [], time.monotonic()
        for socket, _ in self._poller.poll(0):
            subscription = self._subscriptions[socket]
            subscription.renew_s = now_s + _DEAD_AFTER_S
            with contextlib.suppress(zmq.Again):
                for _ in range(_MOST_READ):
                    heard.append((subscription.peer.public_key, socket.recv(zmq.NOBLOCK)[_TOPIC_BYTES:]))
        if silent := next((socket for socket, each in self._subscriptions.items() if now_s > each.renew_s), None):
            self._poller.unregister(silent)  # one in each call, so that a blackout makes no cycle late
            silent.close()
            self.connect(self._subscriptions.pop(silent).peer)
        return heard

    def receive(self) -> list[bytes]:
        return [packet for _, packet in self.receive_by_sender()]

    def close(self) -> None:
        for socket in (*self._servers, *self._subscriptions):
            socket.close()
        self._authenticator.stop()
        self._context.term()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
