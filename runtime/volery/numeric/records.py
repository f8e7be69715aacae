"""Named fields over preallocated memory.

A `Record` subclass only declares a layout. `one` and `many` allocate it as NumPy records, which
kernels take by reference and read by name at no cost. From Python, though, a lone record costs ten times as
much to pass as a table, so kernels that are called in every cycle take a table of one row.
"""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeAlias, TypeVar, cast, get_args, get_type_hints, overload

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Triple: TypeAlias = Annotated[Array, "f8", 3]

_SCALARS = {float: "f8", int: "i8", bool: "?"}


class Record:
    """Annotate fields as float, int, bool, another Record, or `Annotated[type, dtype, *shape]`."""

    packed = False  # True for layouts that go on the wire


Kind = TypeVar("Kind", bound=Record)


class Table(Generic[Kind]):
    """What the type checker knows of an array of records."""

    if TYPE_CHECKING:

        def __len__(self) -> int: ...
        @overload
        def __getitem__(self, index: int) -> Kind: ...
        @overload
        def __getitem__(self, index: slice | Array) -> "Table[Kind]": ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: int, row: Kind) -> None: ...


def _field(hint: Any) -> np.dtype[Any]:
    if hint in _SCALARS:
        return np.dtype(_SCALARS[hint])
    if not get_args(hint):
        return dtype_of(hint)
    _, element, *shape = get_args(hint)
    return np.dtype((element if isinstance(element, str) else dtype_of(element), tuple(shape)))


@cache
def dtype_of(kind: Any) -> np.dtype[Any]:
    hints = get_type_hints(kind, include_extras=True)
    assert not set(hints) & set(dir(np.record)), f"a field of {kind} hides behind an attribute of NumPy's"
    return np.dtype([(name, _field(hint)) for name, hint in hints.items()], align=not kind.packed)


@cache
def _with_attributes(kind: Any) -> np.dtype[Any]:
    return np.dtype((np.record, dtype_of(kind)))


def many(kind: type[Kind], count: int) -> Table[Kind]:
    """A zeroed table."""
    table: Any = np.zeros(count, _with_attributes(cast(Any, kind)))
    return table


def one(kind: type[Kind], **fields: Any) -> Kind:
    """One record, zeroed but for the fields given."""
    record = many(kind, 1)[0]
    for name, value in fields.items():
        record[name] = value  # type: ignore[index]
    return record


def viewed_as(kind: type[Kind], memory: Array) -> Table[Kind]:
    """A table over memory that something else owns."""
    table: Any = memory.view(_with_attributes(cast(Any, kind)))
    return table


def column(records: Any, name: str) -> Array:
    """A field of every row of a table, or an array field of one record, as a view for Python code."""
    return records[name]
