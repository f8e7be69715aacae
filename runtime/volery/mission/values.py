"""The kinds of value that a mission holds, with their limits."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

MAX_COORDINATE_M = 1e7


def numbers(*names: str) -> Callable[[Any], Any]:
    """A check that a list has one entry for each name."""

    def check(value: Any) -> Any:
        if isinstance(value, str | dict) or not hasattr(value, "__len__") or len(value) != len(names):
            raise ValueError(f"expected {len(names)} numbers, written [{', '.join(names)}], with a point for decimals.")
        return tuple(value)

    return check


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M)]
Length = Annotated[float, Field(ge=0.001, le=1e5)]
Point = Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(numbers("east", "north", "up"))]
FlatPoint = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(numbers("east", "north"))]
