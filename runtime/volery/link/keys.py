"""CURVE keys: each drone has its own pair, and a list of the public keys that it will talk to."""

from dataclasses import dataclass, field

import zmq


@dataclass(frozen=True)
class KeyPair:
    public: bytes
    secret: bytes = field(repr=False)


def new_key_pair() -> KeyPair:
    return KeyPair(*zmq.curve_keypair())


class AllowList:
    """What the authenticator asks about each client. Without one, CURVE accepts any key."""

    def __init__(self, public_keys: set[bytes]) -> None:
        self._public_keys = public_keys

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self._public_keys
