"""Carries a log's entries to the process that writes them, and never waits for it.

A thread would take the interpreter's lock from the loop, and would die with it.
"""

import contextlib
import fcntl
import os
import subprocess
import sys
from collections import deque
from pathlib import Path

import msgpack

from volery.errors import InputError
from volery.record.entries import Cycle, Header, Traffic
from volery.record.shelf import LEAST_LIMIT_MB
from volery.record.sinks import packer

MOST_WAITING_BYTES = 32 << 20
READY = b"ready\n"
_PIPE_BYTES, _LISTEN_EVERY = 1 << 20, 256
_FINISH_WITHIN_S = 10.0


class Spool:
    def __init__(self, folder: Path, limit_mb: int) -> None:
        if limit_mb < LEAST_LIMIT_MB:
            raise InputError(f"A log needs at least {LEAST_LIMIT_MB} MB, not {limit_mb}. Raise the limit.")
        command = [sys.executable, "-P", "-m", "volery.record.scribe", str(folder.resolve()), str(limit_mb * 10**6)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self._pipe, self._answers = self.process.stdin, self.process.stdout
        with contextlib.suppress(OSError):  # a smaller pipe only leaves more waiting here
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._pack, self._waiting, self._waiting_bytes = packer(), deque[memoryview](), 0
        self.lost = 0
        self.problem: str | None = None
        self.notice: str | None = None  # the last that the writer said
        self._open, self._count = True, 0

    def begin(self, header: Header) -> None:
        """This alone waits: it is before the flight."""
        with contextlib.suppress(BrokenPipeError):
            self._pipe.write(msgpack.packb(header))
            self._pipe.flush()
        if (answer := self._answers.readline()) != READY:
            self.close()
            raise InputError(answer.decode().strip() or "The log's writer could not start. See its message above.")
        for end in (self._pipe, self._answers):
            os.set_blocking(end.fileno(), False)

    def put(self, entry: Cycle | Traffic) -> None:
        if not self._open:
            self.lost += self.problem is not None
            return
        try:
            data = self._pack(entry) if self._waiting_bytes < MOST_WAITING_BYTES else b""
        except (ValueError, TypeError, OverflowError):  # no sample, however odd, may end a flight
            data = b""
        self.lost += not data
        if data:
            self._waiting.append(memoryview(data))
            self._waiting_bytes += len(data)
        self._send()
        self._count += 1
        if self._open and self._count % _LISTEN_EVERY == 0:
            self._listen()

    def _listen(self) -> None:
        if said := self._answers.read():
            self.notice = said.decode(errors="replace").splitlines()[-1]

    def _send(self) -> None:
        waiting = self._waiting
        try:
            while waiting:
                count = os.write(self._pipe.fileno(), waiting[0])
                self._waiting_bytes -= count
                if count < len(waiting[0]):
                    waiting[0] = waiting[0][count:]
                    return
                waiting.popleft()
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._listen()
            self.problem, self._open = self.notice or "its log's writer has ended", False
            waiting.clear()

    def finish(self) -> None:
        """End the log without waiting, once all has been sent. Call it until then."""
        self._send()
        if self._open and not self._waiting:
            self._open = False
            self._pipe.close()

    def close(self) -> None:
        for _ in range(round(100 * _FINISH_WITHIN_S)):
            self.finish()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(0.01)
                break
        self.process.kill()
        self.process.wait()
        self._open = False
        for end in (self._pipe, self._answers):
            with contextlib.suppress(OSError):
                end.close()
