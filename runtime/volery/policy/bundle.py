"""Loads a bundle, and refuses one that is damaged or that this machine computes differently."""

import io
import json
from functools import cache
from hashlib import sha256
from os import PathLike
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from volery.errors import InputError
from volery.numeric.records import one
from volery.perception.intent import INTENT_ARRAYS, IntentModel
from volery.policy.manifest import (
    FORMAT_VERSION,
    GOLDEN_FILE,
    INTENT_FILE,
    MANIFEST_FILE,
    ROUTE_FILE,
    Manifest,
    route_graph,
)
from volery.policy.session import RoutePolicy, open_session
from volery.route.observation import OBSERVATION_VERSION

SHIPPED = Path(__file__).parent / "shipped"
MAX_FILE_BYTES = 256 << 20
TOLERANCE = 1e-3  # between ONNX Runtime and PyTorch, on any output

_MEND = "Copy the bundle again, or remake it with `volery export`."


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = _read_manifest(folder / MANIFEST_FILE)
        self._graph = self.manifest.graphs["route"]
        model, intent, golden = (self._checked(name) for name in (ROUTE_FILE, INTENT_FILE, GOLDEN_FILE))
        try:
            self._session = open_session(model)
            with np.load(io.BytesIO(intent)) as arrays:
                self.intent = one(
                    IntentModel, trained=True, **{name: np.asarray_chkfinite(arrays[name]) for name in INTENT_ARRAYS}
                )
            with np.load(io.BytesIO(golden)) as vectors:
                error = np.abs(self.route_policy().replay(vectors["observations"]) - vectors["outputs"]).max()
        except Exception as fault:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{folder}: this bundle cannot be run ({fault}). {_MEND}") from None
        if not error <= TOLERANCE:
            raise InputError(f"{folder / ROUTE_FILE}: it misses its golden vectors by {error:.3g} here. {_MEND}")

    def _checked(self, name: str) -> bytes:
        contents = _read(self.folder / name)
        if sha256(contents).hexdigest() != self.manifest.sha256.get(name):
            raise InputError(f"{self.folder / name}: its hash is not the one in the manifest. {_MEND}")
        return contents

    def route_policy(self) -> RoutePolicy:
        return RoutePolicy(self._session, self._graph)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. A bundle is the folder that `volery export` writes.") from None


def _read_manifest(path: Path) -> Manifest:
    text = _read(path)
    try:
        fields = json.loads(text)
        newer = fields["format_version"] > FORMAT_VERSION or fields["observation_version"] > OBSERVATION_VERSION
        manifest = None if newer else Manifest.model_validate(fields)
        graph = manifest and manifest.graphs["route"]
        expected = graph and route_graph(graph.inputs[1].shape[1])
    except (ValueError, ValidationError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path}: this is not a bundle's manifest. {_MEND}") from None
    if manifest is None:
        raise InputError(f"{path}: a newer Volery wrote this bundle. Upgrade Volery.")
    if graph != expected:
        raise InputError(f"{path}: the route graph's inputs and outputs are not the runtime's. {_MEND}")
    return manifest


@cache
def _shipped() -> Bundle:
    return Bundle(SHIPPED)


def load_bundle(folder: str | PathLike[str] | None = None) -> Bundle:
    """The bundle in `folder`, or the shipped one. Its hashes and golden vectors are checked."""
    return _shipped() if folder is None else Bundle(Path(folder))
