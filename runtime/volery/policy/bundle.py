"""Loads a bundle, and refuses one that is damaged or that this machine computes differently."""

import io
import json
from collections.abc import Callable
from functools import cache, lru_cache
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from volery.errors import InputError
from volery.numeric.records import Array, one
from volery.perception.intent import INTENT_ARRAYS, IntentModel
from volery.policy.manifest import (
    ACTOR_GRAPH,
    FORMAT_VERSION,
    GOLDEN_FILE,
    INTENT_FILE,
    MANIFEST_FILE,
    Manifest,
    route_graph,
)
from volery.policy.session import Network, RoutePolicy, open_session
from volery.route.observation import OBSERVATION_VERSION

SHIPPED = Path(__file__).parent / "shipped"
MAX_FILE_BYTES = 256 << 20
TOLERANCE = 1e-3  # between ONNX Runtime and PyTorch, on any output

_MEND = "Copy the bundle again, or remake it with `volery export`."


class Bundle:
    """It pickles as its `files`, so it can be sent to a machine that does not have its folder."""

    def __init__(self, folder: Path, files: dict[str, bytes] | None = None, provider: str = "cpu") -> None:
        """With `files`, the folder is not read, and only names the bundle in errors."""
        self.folder, self.files, self.provider = folder, dict(files or {}), provider
        self.manifest = _parse_manifest(folder / MANIFEST_FILE, self._contents(MANIFEST_FILE))
        graphs = self.manifest.graphs
        models = {name: self._checked(graph.file) for name, graph in graphs.items()}
        intent, golden = self._checked(INTENT_FILE), self._checked(GOLDEN_FILE)
        try:
            self._sessions = {name: open_session(model, provider) for name, model in models.items()}
            arrays, self.golden = _arrays(intent), _arrays(golden)
            self.intent = one(
                IntentModel, trained=True, **{name: np.asarray_chkfinite(arrays[name]) for name in INTENT_ARRAYS}
            )
            errors = {"route": self._golden_error(self.route_policy(), "")}
            if actor := self.actor():
                errors["actor"] = self._golden_error(actor, "actor_")
        except InputError:
            raise
        except Exception as fault:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{folder}: this bundle cannot be run ({fault}). {_MEND}") from None
        for name, error in errors.items():
            if not error <= TOLERANCE:
                raise InputError(
                    f"{folder / graphs[name].file}: it misses its golden vectors by {error:.3g} here. {_MEND}"
                )

    def _contents(self, name: str) -> bytes:
        if name not in self.files:
            self.files[name] = _read(self.folder / name)
        return self.files[name]

    def _checked(self, name: str) -> bytes:
        if sha256(self._contents(name)).hexdigest() != self.manifest.sha256.get(name):
            raise InputError(f"{self.folder / name}: its hash is not the one in the manifest. {_MEND}")
        return self.files[name]

    def _golden_error(self, network: Network, prefix: str) -> float:
        return np.abs(network.replay(self.golden[f"{prefix}observations"]) - self.golden[f"{prefix}outputs"]).max()

    @property
    def fingerprint(self) -> str:
        return sha256(json.dumps(self.manifest.sha256, sort_keys=True).encode()).hexdigest()[:16]

    def on(self, provider: str) -> "Bundle":
        """The same networks on another of ONNX Runtime's providers, checked there."""
        return self if provider == self.provider else Bundle(self.folder, self.files, provider)

    def route_policy(self) -> RoutePolicy:
        return RoutePolicy(self._sessions["route"], self.manifest.graphs["route"])

    def actor(self) -> Network | None:
        """A bundle from a route recipe has none."""
        return Network(self._sessions["actor"], ACTOR_GRAPH) if "actor" in self._sessions else None

    def __reduce__(self) -> tuple[Callable[..., "Bundle"], tuple[Any, ...]]:
        return _unpickled, (self.folder, tuple(self.files.items()))


@lru_cache(maxsize=4)
def _unpickled(folder: Path, files: tuple[tuple[str, bytes], ...]) -> Bundle:
    return Bundle(folder, dict(files))


def _arrays(archive: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(archive)) as arrays:
        return dict(arrays)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. A bundle is the folder that `volery export` writes.") from None


def _parse_manifest(path: Path, text: bytes) -> Manifest:
    try:
        fields = json.loads(text)
        newer = fields["format_version"] > FORMAT_VERSION or fields["observation_version"] > OBSERVATION_VERSION
        manifest = None if newer else Manifest.model_validate(fields)
        hidden = manifest.graphs["route"].inputs[1].shape[1] if manifest else 0
    except (ValueError, ValidationError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path}: this is not a bundle's manifest. {_MEND}") from None
    if manifest is None:
        raise InputError(f"{path}: a newer Volery wrote this bundle. Upgrade Volery.")
    if manifest.observation_version < OBSERVATION_VERSION:
        raise InputError(f"{path}: its networks read an observation that this Volery no longer makes. Train again.")
    for name, graph in manifest.graphs.items():
        if graph != {"route": route_graph(hidden), "actor": ACTOR_GRAPH}.get(name):
            raise InputError(f"{path}: the {name} graph's inputs and outputs are not the runtime's. {_MEND}")
    return manifest


@cache
def _shipped() -> Bundle:
    return Bundle(SHIPPED)


def load_bundle(folder: str | PathLike[str] | None = None) -> Bundle:
    """The bundle in `folder`, or the shipped one. Its hashes and golden vectors are checked."""
    return _shipped() if folder is None else Bundle(Path(folder))
