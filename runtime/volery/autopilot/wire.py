"""Bytes to and from an autopilot, over a serial port, UDP or TCP. Nothing here blocks, and a lost wire is reopened.

pymavlink's own connections block while they reconnect, and run a device name that looks like a program.
"""

import contextlib
import errno
import os
import socket
import termios
from typing import Any, NamedTuple, Self

import serial

from volery.errors import InputError

FORMS = "serial:DEVICE:BAUD, udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or tcpin:HOST:PORT"
_REOPEN_AFTER_S = 0.5
_MOST_READS, _READ_BYTES = 1024, 65536
_MOST_UDP_PEERS = 8


class Connection(NamedTuple):
    kind: str
    where: str
    number: int  # a baud rate or a port

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, rest = text.strip().partition(":")
        kind, (where, _, number) = kind.lower(), rest.rpartition(":")
        most = 20_000_000 if kind == "serial" else 65535
        known = kind in ("serial", "udpin", "udpout", "tcp", "tcpin")
        if not (known and where and number.isascii() and number.isdigit() and 0 < int(number) <= most):
            raise ValueError(f"expected {FORMS}, not {text!r}.")
        return cls(kind, where, int(number))

    def __str__(self) -> str:
        return ":".join(map(str, self))


class Wire:
    def __init__(self, connection: Connection) -> None:
        """A device or a local port must be there now. A TCP server may come later."""
        self._kind, self._connection, self._failed_s = connection.kind, connection, 0.0
        self._port: serial.Serial | socket.socket | None = None
        self._listener: socket.socket | None = None
        self._peers: dict[object, None] = {}  # those that have sent to a `udpin`
        try:
            if self._kind != "serial":
                found: Any = socket.getaddrinfo(connection.where.strip("[]"), connection.number)[0]
                self._family, self._address = found[0], found[-1]
            if self._kind == "tcpin":
                self._listener = socket.create_server(self._address[:2], family=self._family)
                self._listener.setblocking(False)
            else:
                self._open()
        except (OSError, ValueError) as error:
            self.close()
            raise InputError(
                f"{connection}: cannot open it ({error}). Check the name, and that nothing else has it."
            ) from None

    def _open(self) -> None:
        if self._kind == "serial":
            try:
                self._port = serial.Serial(self._connection.where, self._connection.number, timeout=0, exclusive=True)
            except (termios.error, ValueError) as error:  # from an adapter that comes and goes
                raise OSError(errno.EIO, str(error)) from None
            return
        if self._listener:
            self._port = self._listener.accept()[0]
        else:
            self._port = socket.socket(self._family, socket.SOCK_STREAM if self._kind == "tcp" else socket.SOCK_DGRAM)
        self._port.setblocking(False)
        if self._kind.startswith("tcp"):
            self._port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._port.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)  # old setpoints must not queue
        if self._kind == "udpin":
            self._port.bind(self._address)
        elif not self._listener:
            self._port.connect_ex(self._address)

    def _lose(self, now_s: float) -> None:
        if self._port:
            self._port.close()
        self._port, self._failed_s = None, now_s

    def fileno(self) -> int | None:
        """What to wait on, unless the wire is down."""
        return self._port.fileno() if self._port else None

    def _read_once(self) -> bytes:
        assert self._port
        if not isinstance(self._port, socket.socket):
            return self._port.read(_READ_BYTES)
        data, peer = self._port.recvfrom(_READ_BYTES)
        if self._kind == "udpin" and peer not in self._peers:
            self._peers = dict.fromkeys([*self._peers, peer][-_MOST_UDP_PEERS:])
        if not data and self._kind.startswith("tcp"):
            raise ConnectionResetError
        return data

    def read(self, now_s: float) -> bytes:
        """All that has come."""
        parts: list[bytes] = []
        try:
            if not self._port and abs(now_s - self._failed_s) > _REOPEN_AFTER_S:
                self._open()
            while self._port and len(parts) < _MOST_READS and (data := self._read_once()):
                parts.append(data)
        except BlockingIOError:
            pass
        except OSError as error:
            still_connecting = error.errno == errno.ENOTCONN
            if not (still_connecting or self._kind.startswith("udp")):  # for UDP, it only means that nobody listens yet
                self._lose(now_s)
        return b"".join(parts)

    def write(self, data: bytes) -> None:
        """What does not fit is dropped: MAVLink finds the next frame by itself."""
        if not (data and self._port):
            return
        for peer in self._peers if self._kind == "udpin" else (None,):
            with contextlib.suppress(OSError):  # `read` notices a wire that is down
                if peer and isinstance(self._port, socket.socket):
                    self._port.sendto(data, peer)  # type: ignore[call-overload]
                else:
                    os.write(self._port.fileno(), data)

    def close(self) -> None:
        self._lose(0.0)
        if self._listener:
            self._listener.close()
