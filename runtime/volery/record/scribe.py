"""The process that writes a drone's log. It ends, and finishes the file, when the drone's process does."""

import contextlib
import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgpack

from volery.record.entries import Header
from volery.record.sinks import unpacked
from volery.record.spool import READY
from volery.record.writer import LogWriter

_SAVE_EVERY_S, _NAP_S = 0.5, 0.1
_READ_BYTES = 1 << 20


def _arrivals() -> Iterator[list[Any]]:
    """What has come, several times a second. Napping keeps it from waking, and cooling the caches, in every cycle."""
    unpacker = msgpack.Unpacker(max_buffer_size=0, strict_map_key=False)
    while True:
        data = os.read(0, _READ_BYTES) if select.select([0], [], [], _NAP_S)[0] else None
        if data == b"":
            return
        unpacker.feed(data or b"")
        yield list(unpacker)
        if data and len(data) < _READ_BYTES // 32:
            time.sleep(_NAP_S)


def _say(words: bytes) -> None:
    with contextlib.suppress(OSError):
        os.write(1, words)


def main(folder: Path, most_bytes: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    arrivals, writer, saved_s = _arrivals(), LogWriter(folder, most_bytes), 0.0
    if header := next(filter(None, arrivals), None):
        writer.begin(Header(*header[0]))
        _say(f"{writer.problem}\n".encode() if writer.problem else READY)
    while header and not writer.problem and (entries := next(arrivals, None)) is not None:
        had_room = writer.keeps_inputs
        for entry in entries:
            writer.put(unpacked(entry))
        if had_room and not writer.keeps_inputs:
            _say(b"its log is near its limit, and no longer keeps what a replay needs. Raise the limit\n")
        if time.monotonic() - saved_s >= _SAVE_EVERY_S:
            saved_s = time.monotonic()
            writer.save()
    writer.close()
    if writer.problem:
        _say(f"{writer.problem}\n".encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
