"""Writes a bundle, but only once ONNX Runtime has been seen to compute what PyTorch does."""

import io
import logging
import tempfile
import warnings
from hashlib import sha256
from pathlib import Path

import numpy as np
import torch

from volery.errors import CheckError, InputError
from volery.numeric.records import Array
from volery.policy.bundle import TOLERANCE, Bundle
from volery.policy.manifest import (
    FORMAT_VERSION,
    GOLDEN_FILE,
    INTENT_FILE,
    MANIFEST_FILE,
    ROUTE_FILE,
    Graph,
    Manifest,
    route_graph,
)
from volery.policy.session import RoutePolicy, open_session
from volery.route.observation import OBSERVATION_SIZE, OBSERVATION_VERSION
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_trainer.checkpoint import load_checkpoint
from volery_trainer.networks import RouteAgent, best_moves
from volery_trainer.recipe import Recipe

CHECKED_STEPS = 300
_EPISODE_STEPS = 25
_OPSET, _MAX_IR_VERSION = 18, 10


@torch.no_grad()
def _golden_vectors(agent: RouteAgent) -> tuple[Array, Array]:
    """What one drone sees and outputs in worlds that are in turn empty and crowded. Its state is never reset."""
    rng, units = np.random.default_rng(0), agent.lstm.hidden_size
    hidden, cell = torch.zeros(2, 8, units)
    seen, outputs = [], []
    for episode in range(CHECKED_STEPS // _EPISODE_STEPS):
        world = random_world(WorldKind(size=5 if episode % 2 else 14), 8 if episode % 2 else 1, rng)
        observations = torch.zeros(8, OBSERVATION_SIZE)
        for _ in range(_EPISODE_STEPS):
            world.observe(hidden.nan_to_num().numpy(), observations.numpy())
            values, hidden, cell = agent(observations, hidden, cell)
            world.step(best_moves(values, observations).numpy())
            seen.append(observations[0].clone())
            outputs.append(torch.cat([values[0], hidden[0]]))
    return torch.stack(seen).numpy(), torch.stack(outputs).numpy()


def to_onnx(agent: RouteAgent, graph: Graph) -> bytes:
    """One step, with fixed shapes and explicit state."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter warns of its own internals
        program = torch.onnx.export(
            agent,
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
    ours = {MANIFEST_FILE, ROUTE_FILE, INTENT_FILE, GOLDEN_FILE}
    if folder.exists() and (not folder.is_dir() or {file.name for file in folder.iterdir()} - ours):
        raise InputError(f"{folder}: this holds something other than a bundle. Choose a new folder with --out.")


def export_bundle(checkpoint: Path, folder: Path) -> Manifest:
    _refuse_to_overwrite(folder)
    state = load_checkpoint(checkpoint)
    recipe = Recipe.model_validate(state["recipe"])
    agent, graph = RouteAgent(recipe.hidden).eval(), route_graph(recipe.hidden)
    agent.load_state_dict(state["agent"])

    model = to_onnx(agent, graph)
    observations, outputs = _golden_vectors(agent)
    error = float(np.abs(RoutePolicy(open_session(model), graph).replay(observations) - outputs).max())
    if not error <= TOLERANCE / 10:  # so that another processor's rounding still passes at loading
        raise CheckError(
            f"{checkpoint}: ONNX Runtime and PyTorch differ by {error:.3g} over {CHECKED_STEPS} steps, "
            "so no bundle was written. Check that the weights are finite, or try other versions of torch."
        )

    intent = _archive(**{name: tensor.numpy() for name, tensor in state["intent"].items()})
    files = {ROUTE_FILE: model, INTENT_FILE: intent, GOLDEN_FILE: _archive(observations=observations, outputs=outputs)}
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        observation_version=OBSERVATION_VERSION,
        graphs={"route": graph},
        sha256={name: sha256(contents).hexdigest() for name, contents in files.items()},
        recipe=state["recipe"],
        training={"history": state["history"], "torch": str(torch.__version__), "export_error": error},
    )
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
