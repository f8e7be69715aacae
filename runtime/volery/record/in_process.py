"""A log that is written by the process that flies. It waits for the disk, so it is for simulations."""

import msgpack

from volery.errors import InputError
from volery.record.entries import Cycle, Header, Traffic
from volery.record.sinks import packer, unpacked
from volery.record.writer import LogWriter

_pack = packer()


class InProcess(LogWriter):
    def begin(self, header: Header) -> None:
        super().begin(header)
        if self.problem:
            raise InputError(f"{self.problem}.")

    def put(self, entry: Cycle | Traffic) -> None:
        """The packing is what turns arrays and odd values into plain ones."""
        super().put(unpacked(msgpack.unpackb(_pack(entry), strict_map_key=False)))
