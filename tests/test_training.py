import json
import shutil
from hashlib import sha256

import numpy as np
import pytest
import torch

from helpers import ROOT
from volery import InputError, load_bundle
from volery.errors import CheckError
from volery.policy.bundle import SHIPPED
from volery_exporter import export
from volery_trainer.checkpoint import load_checkpoint
from volery_trainer.networks import Mixer, RouteAgent
from volery_trainer.pgl_qmix import train
from volery_trainer.recipe import Recipe, load_recipe

TINY = Recipe(updates=20, checkpoint_every=10, parallel_worlds=4, batch=4, test_maps=2, hidden=16, encounters=50)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(TINY, folder)
    return folder


def test_the_readmes_commands_train_a_policy_that_learns_exports_and_flies(cli):
    status, trained, _ = cli("train", ROOT / "configs/recipes/quick.yaml", "--json")
    assert status == 0
    assert trained["success"] >= 0.95
    assert cli("export", "runs/quick")[0] == 0
    status, flown, _ = cli("sim", ROOT / "configs/missions/field.yaml", "--bundle", "runs/quick/bundle", "--json")
    assert (status, flown["arrived"], flown["failsafe_cycles"].get("policy_fault")) == (0, 3, None)


def test_a_run_that_is_killed_and_resumed_ends_with_the_same_weights(run, tmp_path):
    def kill(learner):
        if learner.updates == 14:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(TINY, tmp_path, kill)
    assert load_checkpoint(tmp_path)["updates"] == 10
    resumed, whole = train(TINY, tmp_path).agent.state_dict(), load_checkpoint(run)["agent"]
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)


def test_another_recipe_does_not_overwrite_a_run(run):
    with pytest.raises(InputError, match="another seed"):
        train(TINY.model_copy(update={"seed": 1}), run)


def test_the_teams_value_rises_with_each_drones():
    chosen = torch.randn(5, 3, 4, requires_grad=True)
    Mixer(4, 8)(chosen, torch.randn(5, 3, 4, 8), torch.ones(5, 3)).sum().backward()
    assert (chosen.grad > 0).all()


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"format_version": 1, "agent": Payload()}, tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="not a checkpoint"):
        load_checkpoint(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_no_bundle_is_written_if_onnx_runtime_disagrees_with_pytorch(run, tmp_path, monkeypatch):
    to_onnx = export.to_onnx
    monkeypatch.setattr(export, "to_onnx", lambda agent, graph: to_onnx(RouteAgent(TINY.hidden).eval(), graph))
    with pytest.raises(CheckError, match="300 steps"):
        export.export_bundle(run, tmp_path / "bundle")
    assert not list(tmp_path.iterdir())


def test_export_leaves_a_folder_of_other_things_alone(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a bundle"):
        export.export_bundle(run, tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_shipped_bundle_is_small_and_made_by_its_recipe():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 3e6
    assert Recipe.model_validate(load_bundle().manifest.recipe) == load_recipe(ROOT / "configs/recipes/route.yaml")
    with np.load(SHIPPED / "golden.npz") as golden:
        shared = golden["observations"][:, -64:].any(axis=1)
    assert len(shared) == 300
    assert 100 < shared.sum() <= 150  # half of the steps have no neighbour


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def shift_golden_vectors(folder):
    with np.load(folder / "golden.npz") as golden:
        observations, outputs = golden["observations"], golden["outputs"]
    np.savez(folder / "golden.npz", observations=observations, outputs=outputs + 0.01)
    digest = sha256((folder / "golden.npz").read_bytes()).hexdigest()
    edit_manifest(folder, lambda manifest: manifest["sha256"].update({"golden.npz": digest}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "route.onnx").write_bytes(b"other"), "route.onnx: its hash"),
        (lambda folder: (folder / "golden.npz").unlink(), "golden.npz"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "not a bundle's manifest"),
        (lambda folder: edit_manifest(folder, lambda manifest: manifest.update(format_version=2)), "Upgrade"),
        (
            lambda folder: edit_manifest(folder, lambda manifest: manifest["graphs"]["route"]["outputs"].pop()),
            "outputs",
        ),
        (shift_golden_vectors, "misses its golden vectors"),
    ],
)
def test_a_damaged_bundle_is_refused(tmp_path, damage, message):
    damage(shutil.copytree(SHIPPED, tmp_path / "bundle"))
    with pytest.raises(InputError, match=message):
        load_bundle(tmp_path / "bundle")
