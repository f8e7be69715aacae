"""Where a pilot's log can go, and how its entries are packed for the way."""

from collections.abc import Callable
from typing import Any, Protocol

import msgpack

from volery.record.entries import Cycle, Header, Traffic
from volery.record.plain import packable


class Sink(Protocol):
    lost: int  # entries
    problem: str | None  # why the log has stopped

    def begin(self, header: Header) -> None: ...
    def put(self, entry: Cycle | Traffic) -> None: ...
    def close(self) -> None: ...


def packer() -> Callable[[Cycle | Traffic], bytes]:
    pack = msgpack.Packer(default=packable).pack
    return lambda entry: pack((type(entry) is Traffic, entry))


def unpacked(pair: list[Any]) -> Cycle | Traffic:
    return (Traffic if pair[0] else Cycle)(*pair[1])


class Nowhere:
    """A sink that keeps nothing."""

    lost = 0
    problem: str | None = None

    def begin(self, header: Header) -> None:
        return None

    def put(self, entry: Cycle | Traffic) -> None:
        return None

    def close(self) -> None:
        return None
