"""Runs an airfield in real time, in a thread of its own, and joins each stand-in to its wire."""

import contextlib
import os
import selectors
import threading
import time
import tty
from collections.abc import Iterator
from typing import Protocol

from volery_sim.hil.airfield import RATE_HZ, Airfield
from volery_sim.hil.radio_cuts import Relays


class Port(Protocol):
    def fileno(self) -> int | None: ...
    def read(self, now_s: float) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close(self) -> None: ...


class PseudoTerminal:
    """The autopilot's end of a serial line. `device` is the other."""

    def __init__(self) -> None:
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.device = os.ttyname(self._theirs)

    def fileno(self) -> int:
        return self._ours

    def read(self, now_s: float) -> bytes:
        with contextlib.suppress(OSError):
            return os.read(self._ours, 65536)
        return b""

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            os.write(self._ours, data)

    def close(self) -> None:
        os.close(self._ours)
        os.close(self._theirs)


class Rig:
    def __init__(self, airfield: Airfield, ports: dict[int, Port], stack: contextlib.ExitStack) -> None:
        self.airfield, self._ports, self._selector = airfield, ports, stack.enter_context(selectors.PollSelector())
        self.relays, self.most_lag_s = Relays(self._selector, stack), 0.0
        self.error: BaseException | None = None
        self._watched: dict[int, int | None] = dict.fromkeys(ports)
        self._stopping, self._began_s = threading.Event(), 0.0

    def _serve(self, drone_id: int) -> None:
        port, standin = self._ports[drone_id], self.airfield.standins[drone_id]
        standin.receive(port.read(time.monotonic()), time.monotonic() - self._began_s)
        port.write(standin.outgoing())
        if (number := port.fileno()) != self._watched[drone_id]:  # a wire was lost, or opened again
            if (old := self._watched[drone_id]) is not None:
                self._selector.unregister(old)
            if number is not None:
                self._selector.register(number, selectors.EVENT_READ, lambda: self._serve(drone_id))
            self._watched[drone_id] = number

    def _run(self) -> None:
        """A step is taken once its time has passed, so no stamp lies in the future. None is ever skipped."""
        self._began_s = time.monotonic()
        try:
            while not self._stopping.is_set():
                spare_s = self._began_s + self.airfield.time_s + 1 / RATE_HZ - time.monotonic()
                for key, _ in self._selector.select(max(spare_s, 0.0)):
                    key.data()
                if spare_s <= 0:
                    self.most_lag_s = max(self.most_lag_s, -spare_s * (not self.airfield.grounded.all()))
                    self.airfield.advance()
                    for drone_id in self._ports:
                        self._serve(drone_id)
        except BaseException as error:  # raised again by whoever runs the rig
            self.error = error

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()
