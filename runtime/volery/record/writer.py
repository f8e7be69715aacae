"""Writes a log's two files within a limit of size. When it can write no more it says why, and raises nothing."""

import contextlib
import os
import struct
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from mcap.writer import Writer

from volery.autopilot.codec import Codec
from volery.record.channels import Channels, nanoseconds
from volery.record.entries import METADATA, Cycle, Header, Traffic
from volery.record.shelf import Shelf

_CHUNK_BYTES = 1 << 18
_INDEX_BYTES, _SUMMARY_BYTES = 200, 1 << 16  # for each chunk, and beside them
_SHARE_WITH_INPUTS = 0.9  # of the limit. The rest is kept for decisions, so that the end of a long flight is there
_TRAFFIC_BEFORE = 4000  # reads and writes from before the flight
_STAMP = struct.Struct(">Q")


class LogWriter:
    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder, self._most_bytes, self._files = folder, most_bytes, contextlib.ExitStack()
        self.problem: str | None = None
        self.lost = self._saves = 0
        self._mcap: Writer | None = None
        self._tlog: IO[bytes] | None = None
        self._traffic, self._codecs = deque[Traffic](maxlen=_TRAFFIC_BEFORE), (Codec(0, 0), Codec(0, 0))
        self.keeps_inputs, self._is_closed = True, False

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.problem = (
                self.problem
                or f"{self._folder}: no log can be written ({error.strerror}). Make room, or choose another folder"
            )

    def begin(self, header: Header) -> None:
        """No file is made until the first cycle."""
        self._header = header
        if (needed := 2 * sum(map(len, header.attachments.values()))) > self._most_bytes:
            self.problem = (
                f"With this map and bundle, a log needs a limit of {needed // 10**6 + 1} MB or more. Raise it"
            )
        with self._guarded():
            self._folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()

    def _open(self, time_s: float) -> Writer:
        header, stamp = self._header, nanoseconds(time_s)
        self._shelf = Shelf(self._folder, header.drone_id, self._most_bytes)
        self._shelf.make_room(2 * sum(map(len, header.attachments.values())))
        self._file = self._files.enter_context(self._shelf.next_path.open("xb"))
        mcap = Writer(self._file, chunk_size=_CHUNK_BYTES)
        mcap.start()
        mcap.add_metadata(METADATA, header.metadata)
        for name, data in header.attachments.items():
            mcap.add_attachment(stamp, stamp, name, "application/octet-stream", data)
        self._channels = Channels(mcap, header, time_s)
        return mcap

    def _size_with(self, more_bytes: int) -> int:
        """An upper bound, for when the files are finished."""
        written = self._file.tell() + (self._tlog.tell() if self._tlog else 0)
        chunks = self._saves + 20 * written // _CHUNK_BYTES
        return written + 2 * _CHUNK_BYTES + _SUMMARY_BYTES + chunks * _INDEX_BYTES + more_bytes

    def _write_cycle(self, cycle: Cycle) -> None:
        self._mcap = self._mcap or self._open(cycle.inputs[0])
        inputs = self._channels.inputs_of(cycle) if self.keeps_inputs else b""
        self.keeps_inputs &= self._size_with(len(inputs)) < _SHARE_WITH_INPUTS * self._most_bytes
        self._shelf.make_room(size := self._size_with(len(inputs) * self.keeps_inputs))
        if size > self._most_bytes:
            self.problem = f"{self._shelf.next_path} has reached the limit of {self._most_bytes // 10**6} MB. Raise it"
        else:
            self._channels.write(cycle, inputs if self.keeps_inputs else None)

    def _write_traffic(self, offset_s: float) -> None:
        """A .tlog is MAVLink frames, each after its time in microseconds."""
        self._tlog = self._tlog or self._files.enter_context(self._shelf.next_path.with_suffix(".tlog").open("wb"))
        while self._traffic and self._size_with(_CHUNK_BYTES) < self._most_bytes:
            traffic = self._traffic.popleft()
            stamp = _STAMP.pack(nanoseconds(traffic.monotonic_s + offset_s) // 1000 & ~3)
            self._tlog.writelines(
                stamp + frame.get_msgbuf() for frame in self._codecs[traffic.sent].decode(traffic.data)
            )

    def put(self, entry: Cycle | Traffic) -> None:
        if self.problem or self._is_closed:
            self.lost += not self._is_closed
            return
        with self._guarded():
            if isinstance(entry, Cycle):
                self._write_cycle(entry)
            else:
                self._traffic.append(entry)
                if self._mcap:
                    self._write_traffic(entry.offset_s)

    def save(self) -> None:
        """What has been put so far then outlasts a kill or a power cut."""
        if self._mcap and not self.problem:
            self._saves += 1
            with self._guarded():
                self._mcap.flush()
                for file in filter(None, (self._file, self._tlog)):
                    file.flush()
                    os.fdatasync(file)

    def close(self) -> None:
        mcap, self._mcap, self._is_closed = self._mcap, None, True
        with self._guarded(), self._files:
            if mcap:
                mcap.finish()
