"""CURVE keys: each drone has its own pair, and a list of the public keys that it will talk to."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import zmq
import zmq.auth

from volery.errors import InputError

GROUND = "ground"


@dataclass(frozen=True)
class KeyPair:
    public: bytes
    secret: bytes = field(repr=False)


def new_key_pair() -> KeyPair:
    return KeyPair(*zmq.curve_keypair())


def key_name(drone_id: int) -> str:
    return f"drone-{drone_id}"


class KeyFolder:
    """ZeroMQ certificates: NAME.key is public, and NAME.key_secret belongs on one machine."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def make(self, name: str) -> bool:
        """Whether there was none, so that one was made."""
        if any((self.folder / f"{name}{suffix}").exists() for suffix in (".key", ".key_secret")):
            return False
        before = os.umask(0o077)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / ".gitignore").write_text("*.key_secret\n")
            zmq.auth.create_certificates(self.folder, name)
        finally:
            os.umask(before)
        return True

    def _load(self, path: Path) -> tuple[bytes, bytes]:
        try:
            public, secret = zmq.auth.load_certificate(path)
            if len(public) != 40 or (path.suffix == ".key_secret" and zmq.curve_public(secret or b"") != public):
                raise ValueError
        except (OSError, ValueError, zmq.ZMQError):
            mend = "Copy it from where `volery fleet init` was run, or run that to make the keys."
            raise InputError(f"{path}: this key is missing or damaged. {mend}") from None
        return public, secret or b""

    def public(self, name: str) -> bytes:
        return self._load(self.folder / f"{name}.key")[0]

    def certificate(self, name: str) -> bytes:
        """Made anew from the key, so that nothing else in its file can travel with it."""
        return b'curve\n    public-key = "%s"\n' % self.public(name)

    def secret_certificate(self, name: str) -> bytes:
        pair = self.pair(name)
        return b'curve\n    public-key = "%s"\n    secret-key = "%s"\n' % (pair.public, pair.secret)

    def pair(self, name: str) -> KeyPair:
        return KeyPair(*self._load(self.folder / f"{name}.key_secret"))


class AllowList:
    """What the authenticator asks about each client. Without one, CURVE accepts any key."""

    def __init__(self, public_keys: set[bytes]) -> None:
        self._public_keys = public_keys

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self._public_keys
