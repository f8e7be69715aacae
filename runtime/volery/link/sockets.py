"""The link over ZeroMQ: each drone publishes on one socket and subscribes to its peers on another."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import zmq
from zmq.auth.thread import ThreadAuthenticator

from volery.link.keys import AllowList, KeyPair
from volery.link.packet import MAX_PACKET_BYTES

MAX_PACKETS_A_READ = 4096
_QUEUE_PACKETS = 64  # for each peer. A longer queue would only deliver states too old to use
_HANDSHAKE_MS = 2000
_FRAME_BYTES = 2 * MAX_PACKET_BYTES  # with room for CURVE's own bytes
_DOMAIN = "volery"


class Address(NamedTuple):
    endpoint: str
    public_key: bytes


class Link:
    """Encrypted and authenticated both ways: a subscriber checks the publisher's key, which checks its own."""

    def __init__(self, endpoint: str, keys: KeyPair, allowed: Iterable[bytes]) -> None:
        """`endpoint` is where to publish, such as `tcp://127.0.0.1:*`. `allowed` holds the fleet's public keys."""
        self._context = zmq.Context()
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(_DOMAIN, AllowList(set(allowed)))
        self._publisher, self._subscriber = self._socket(zmq.PUB, keys), self._socket(zmq.SUB, keys)
        self._publisher.curve_server, self._publisher.zap_domain = True, _DOMAIN.encode()
        self._subscriber.subscribe(b"")
        try:
            self._publisher.bind(endpoint)
        except zmq.ZMQError:
            self.close()
            raise
        self.address = Address(self._publisher.getsockopt_string(zmq.LAST_ENDPOINT), keys.public)

    def _socket(self, kind: int, keys: KeyPair) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = self._context.socket(kind)
        socket.curve_publickey, socket.curve_secretkey = keys.public, keys.secret
        socket.linger, socket.hwm = 0, _QUEUE_PACKETS
        socket.maxmsgsize, socket.handshake_ivl = _FRAME_BYTES, _HANDSHAKE_MS
        return socket

    def connect(self, peer: Address) -> None:
        self._subscriber.curve_serverkey = peer.public_key
        self._subscriber.connect(peer.endpoint)

    def send(self, packet: bytes) -> None:
        """Never blocks: a peer whose queue is full misses the packet."""
        self._publisher.send(packet, zmq.NOBLOCK)

    def receive(self) -> list[bytes]:
        """Everything that has come. Never blocks."""
        packets: list[bytes] = []
        try:
            while len(packets) < MAX_PACKETS_A_READ:
                packets.append(self._subscriber.recv(zmq.NOBLOCK))
        except zmq.Again:
            pass
        return packets

    def close(self) -> None:
        self._publisher.close()
        self._subscriber.close()
        self._authenticator.stop()
        self._context.term()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
