"""A cycle's inputs on their way to a log and back. Every number survives exactly, sound or not."""

import json
import math
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from dataclasses import fields
from operator import attrgetter
from typing import Any, get_args

import numpy as np

from volery.record.entries import Inputs
from volery.samples import Sample

_KINDS = {kind.__name__: kind for kind in get_args(Sample)}
_FIELDS = {name: [field.name for field in fields(kind)] for name, kind in _KINDS.items()}
_READERS = {kind: (name, attrgetter(*_FIELDS[name])) for name, kind in _KINDS.items()}
_MOST_LISTED = 16  # numbers of an array; a larger one is kept as bytes


def flattened(samples: Iterable[object]) -> list[tuple[str, Any] | None]:
    """Each sample's kind and values, or None for what is no sample."""
    rows: list[tuple[str, Any] | None] = []
    for sample in samples:
        reader = _READERS.get(type(sample)) or next(
            (_READERS[kind] for kind in _READERS if isinstance(sample, kind)), None
        )
        rows.append(reader and (reader[0], reader[1](sample)))
    return rows


def packable(value: Any) -> Any:
    """For what msgpack does not know: as the pilot would read it, or None if it could not."""
    try:
        array = value if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" else np.asarray(value, float)
    except (TypeError, ValueError, OverflowError):
        return None
    if array.size <= _MOST_LISTED:
        return array.tolist()
    return {"dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()}


def _finite(value: Any, instead: Callable[[float], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each, instead) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each, instead) for each in value]
    return instead(value) if isinstance(value, float) and not math.isfinite(value) else value


_ENCODER = json.JSONEncoder(
    separators=(",", ":"), allow_nan=False, skipkeys=True, default=lambda data: {"base64": b64encode(data).decode()}
)


def to_json(value: Any, instead: Callable[[float], Any] = lambda number: None) -> bytes:
    """JSON has no NaN or infinity, so `instead` says what to write."""
    try:
        return _ENCODER.encode(value).encode()
    except ValueError:
        return _ENCODER.encode(_finite(value, instead)).encode()


def inputs_to_json(inputs: Inputs) -> bytes:
    samples = [row and {"kind": row[0], **dict(zip(_FIELDS[row[0]], row[1], strict=True))} for row in inputs.samples]
    return to_json(inputs._asdict() | {"samples": samples}, lambda number: {"float": str(number)})


def _revived(keys: dict[str, Any]) -> Any:
    if "base64" in keys:
        return b64decode(keys["base64"])
    if "kind" in keys:
        return _KINDS[keys.pop("kind")](**keys)
    if "dtype" in keys:
        return np.frombuffer(keys["data"], keys["dtype"]).reshape(keys["shape"])
    return float(keys["float"]) if "float" in keys else keys


def inputs_from_json(text: bytes) -> Inputs:
    return Inputs(**json.loads(text, object_hook=_revived))
