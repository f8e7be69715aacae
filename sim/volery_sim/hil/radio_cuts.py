"""Cuts links between `volery fly` processes from the outside: their connections pass through relays here."""

import contextlib
import selectors
import socket
from collections.abc import Callable
from functools import partial

LOOPBACK = "127.0.0.1"

Pair = tuple[int, int]  # who listens, and to whom


class Relays:
    """A connection that was cut stays open and silent for good, as one can after a real outage."""

    def __init__(self, selector: selectors.BaseSelector, stack: contextlib.ExitStack) -> None:
        self._selector, self._stack = selector, stack
        self.is_cut: Callable[[Pair], bool] = lambda pair: False
        self._open: set[socket.socket] = set()
        stack.callback(self._close)

    def _close(self) -> None:
        for each in self._open:
            each.close()

    def add(self, pair: Pair, port: int) -> int:
        """Returns the port that leads to `port`."""
        listener = self._stack.enter_context(socket.create_server((LOOPBACK, 0)))
        self._selector.register(listener, selectors.EVENT_READ, lambda: self._accept(listener, pair, port))
        return int(listener.getsockname()[1])

    def _accept(self, listener: socket.socket, pair: Pair, port: int) -> None:
        near, far = listener.accept()[0], socket.socket()
        if self.is_cut(pair) or far.connect_ex((LOOPBACK, port)):
            near.close()
            far.close()
            return
        alive = [True]
        for source, sink in ((near, far), (far, near)):
            source.setblocking(False)
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._open.add(source)
            self._selector.register(source, selectors.EVENT_READ, partial(self._pass, source, sink, pair, alive))

    def _pass(self, source: socket.socket, sink: socket.socket, pair: Pair, alive: list[bool]) -> None:
        alive[0] &= not self.is_cut(pair)
        with contextlib.suppress(OSError):
            if data := source.recv(65536):
                sink.sendall(data * alive[0])
                return
        for end in {source, sink} & self._open:
            self._selector.unregister(end)
            self._open.remove(end)
            end.close()
