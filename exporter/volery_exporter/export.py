"""Writes a bundle, but only once ONNX Runtime has been seen to compute what PyTorch does."""

import io
import logging
import tempfile
import warnings
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from volery.errors import CheckError, InputError
from volery.numeric.records import Array
from volery.policy.bundle import TOLERANCE, Bundle
from volery.policy.manifest import (
    ACTOR_FILE,
    ACTOR_GRAPH,
    FORMAT_VERSION,
    GOLDEN_FILE,
    INTENT_FILE,
    MANIFEST_FILE,
    ROUTE_FILE,
    Graph,
    Manifest,
    route_graph,
)
from volery.policy.session import Network, RoutePolicy, open_session
from volery.route.observation import OBSERVATION_VERSION
from volery_exporter.golden import actor_vectors, route_vectors
from volery_exporter.lean import lean
from volery_trainer.actor.learner import unpacked
from volery_trainer.actor.networks import Actor
from volery_trainer.algorithms import recipe_of
from volery_trainer.checkpoint import load_checkpoint
from volery_trainer.route.learner import make_agent
from volery_trainer.route.recipe import RouteRecipe

_OPSET, _MAX_IR_VERSION = 18, 10

Files = dict[str, bytes]


def to_onnx(network: nn.Module, graph: Graph) -> bytes:
    """One step, with fixed shapes and explicit state."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter warns of its own internals
        program = torch.onnx.export(
            network,
            tuple(torch.zeros(port.shape) for port in graph.inputs),
            input_names=[port.name for port in graph.inputs],
            output_names=[port.name for port in graph.outputs],
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = min(model.ir_version, _MAX_IR_VERSION)
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that exported
    return model.SerializeToString()


def _archive(**arrays: Array) -> bytes:
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **arrays)
    return archive.getvalue()


def _refuse_to_overwrite(folder: Path) -> None:
    ours = {MANIFEST_FILE, ROUTE_FILE, ACTOR_FILE, INTENT_FILE, GOLDEN_FILE}
    if folder.exists() and (not folder.is_dir() or {file.name for file in folder.iterdir()} - ours):
        raise InputError(f"{folder}: this holds something other than a bundle. Choose a new folder with --out.")


def _measured(
    checkpoint: Path, state: dict[str, Any], network: Network, vectors: tuple[Array, Array]
) -> dict[str, Any]:
    """What the manifest says of a network's training, once its export has been checked."""
    error = float(np.abs(network.replay(vectors[0]) - vectors[1]).max())
    if not error <= TOLERANCE / 10:  # so that another processor's rounding still passes at loading
        raise CheckError(
            f"{checkpoint}: ONNX Runtime and PyTorch differ by {error:.3g} over {len(vectors[0])} steps, "
            "so no bundle was written. Check that the weights are finite, or try other versions of torch."
        )
    return {"history": state["history"], "torch": str(torch.__version__), "export_error": error}


def _route_parts(checkpoint: Path, state: dict[str, Any], recipe: RouteRecipe) -> tuple[Files, dict[str, Any]]:
    agent, graph = make_agent(recipe).eval(), route_graph(recipe.hidden)
    agent.load_state_dict(state["agent"])
    model, vectors = to_onnx(lean(agent), graph), route_vectors(agent)
    training = _measured(checkpoint, state, RoutePolicy(open_session(model), graph), vectors)
    files = {
        ROUTE_FILE: model,
        INTENT_FILE: _archive(**{name: tensor.numpy() for name, tensor in state["intent"].items()}),
        GOLDEN_FILE: _archive(observations=vectors[0], outputs=vectors[1]),
    }
    return files, {"graphs": {"route": graph}, "recipe": state["recipe"], "training": training}


def _without_folders(recipe: dict[str, Any]) -> dict[str, Any]:
    """A bundle is passed around, and need not say where its maker keeps things."""
    missions = [Path(path).name for path in recipe["missions"]]
    return recipe | {"route": recipe["route"] and Path(recipe["route"]).name, "missions": missions}


def _actor_parts(checkpoint: Path, state: dict[str, Any]) -> tuple[Files, dict[str, Any]]:
    """The actor joins the route policy that it was trained with."""
    route = unpacked(state["route_bundle"])
    actor = Actor().eval()
    actor.load_state_dict(state["actor"])
    model, vectors = to_onnx(lean(actor), ACTOR_GRAPH), actor_vectors(actor, route)
    training = _measured(checkpoint, state, Network(open_session(model), ACTOR_GRAPH), vectors)
    golden = _archive(**route.golden | {"actor_observations": vectors[0], "actor_outputs": vectors[1]})
    files = {name: route.files[name] for name in (ROUTE_FILE, INTENT_FILE)} | {ACTOR_FILE: model, GOLDEN_FILE: golden}
    return files, {
        "graphs": route.manifest.graphs | {"actor": ACTOR_GRAPH},
        "recipe": route.manifest.recipe,
        "training": route.manifest.training,
        "actor_recipe": _without_folders(state["recipe"]),
        "actor_training": training,
    }


def export_bundle(checkpoint: Path, folder: Path) -> Manifest:
    _refuse_to_overwrite(folder)
    state = load_checkpoint(checkpoint)
    recipe = recipe_of(state)
    files, fields = (
        _route_parts(checkpoint, state, recipe) if isinstance(recipe, RouteRecipe) else _actor_parts(checkpoint, state)
    )
    hashes = {name: sha256(contents).hexdigest() for name, contents in files.items()}
    manifest = Manifest(format_version=FORMAT_VERSION, observation_version=OBSERVATION_VERSION, sha256=hashes, **fields)
    files[MANIFEST_FILE] = manifest.model_dump_json(indent=2).encode() + b"\n"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        fresh = Path(scratch, "bundle")
        fresh.mkdir()
        for name, contents in files.items():
            (fresh / name).write_bytes(contents)
        Bundle(fresh)
        if folder.exists():
            folder.rename(Path(scratch, "replaced"))
        fresh.rename(folder)
    return manifest
