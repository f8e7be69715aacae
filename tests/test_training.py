import json
import pickle
import shutil
from hashlib import sha256

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import ROOT
from volery import InputError, load_bundle
from volery.errors import CheckError
from volery.policy.bundle import SHIPPED
from volery_exporter import export
from volery_sim.workers import Workers
from volery_trainer.actor.networks import Actor
from volery_trainer.actor.recipe import ActorRecipe
from volery_trainer.algorithms import load_recipe, make_learner, train
from volery_trainer.checkpoint import load_checkpoint
from volery_trainer.route.learner import Windows
from volery_trainer.route.networks import RouteAgent
from volery_trainer.route.recipe import RouteRecipe

RECIPES = ROOT / "configs/recipes"
SHORT = {"updates": 20, "checkpoint_every": 10, "batch": 4}
SMALL = {"parallel_worlds": 4, "test_maps": 2, "hidden": 16, "encounters": 50}
MIXED = [{"size": 4}, {"size": 5, "drones": 6, "layout": "doors", "shield": True}]
TINY = RouteRecipe(**SHORT, **SMALL, worlds=MIXED)
FLOWN = {"drills": ["agile"], "test_flights": 1, "replay": 1000, "parallel_flights": 2}
EVERY_ALGORITHM = [
    TINY,
    RouteRecipe(**SHORT, **SMALL, algorithm="mappo"),
    ActorRecipe(**SHORT, **FLOWN, algorithm="ag-drl"),
    ActorRecipe(**SHORT, **FLOWN, algorithm="ippo"),
]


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


@pytest.mark.parametrize("recipe", EVERY_ALGORITHM, ids=lambda recipe: recipe.algorithm)
def test_a_run_that_is_killed_and_resumed_ends_with_the_same_weights_and_curves(recipe, tmp_path):
    def kill(learner):
        if learner.updates == 14:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "killed", kill)
    assert load_checkpoint(tmp_path / "killed")["updates"] == 10
    resumed, whole, fresh = train(recipe, tmp_path / "killed"), train(recipe, tmp_path / "whole"), make_learner(recipe)
    weights = [
        torch.nn.utils.parameters_to_vector(next(iter(each.parts.values())).parameters())
        for each in (resumed, whole, fresh)
    ]
    assert torch.equal(weights[0], weights[1])
    assert not torch.equal(weights[0], weights[2])
    assert resumed.history == whole.history
    logged = EventAccumulator(str(tmp_path / "killed/tensorboard")).Reload().Scalars("test/reward")
    assert [(each.step, each.value) for each in logged] == [
        (test["updates"], pytest.approx(test["reward"], rel=1e-5)) for test in whole.history
    ]


@pytest.mark.parametrize(
    ("recipe", "message"), [(TINY.model_copy(update={"seed": 1}), "seed"), (EVERY_ALGORITHM[2], "algorithm")]
)
def test_another_recipe_does_not_overwrite_a_run(run, recipe, message):
    with pytest.raises(InputError, match=f"another {message}"):
        train(recipe, run)


def test_the_number_of_workers_makes_no_difference_to_what_is_learned(tmp_path):
    with Workers(2) as workers:
        together = train(EVERY_ALGORITHM[2], tmp_path / "two", workers=workers)
    assert together.history == train(EVERY_ALGORITHM[2], tmp_path / "one").history


def test_the_losses_keep_to_the_learners_device():
    """The meta device refuses to mix with the CPU's tensors, as a GPU does."""
    meta, rng = torch.device("meta"), np.random.default_rng(0)
    route, actor = make_learner(TINY), make_learner(EVERY_ALGORITHM[2])
    for learner in (route, actor):
        next(learner.learn(rng))
        learner.online.to(meta), learner.target.to(meta)
    actor.teacher.to(meta)
    steps, worlds = route.replay.sample(2, 3)
    batch = actor.replay.sample(meta)
    losses = route.loss(Windows(steps, route.counts[worlds], meta)), actor.critic_loss(batch)[0]
    assert {loss.device for loss in (*losses, *actor.actor_losses(batch.now).values())} == {meta}


@pytest.mark.parametrize(("device", "message"), [("cuda:99", "GPUs here"), ("gpu", "expected cpu, cuda")])
def test_a_device_that_is_not_there_is_refused_before_anything_is_written(cli, tmp_path, device, message):
    status, _, err = cli("train", RECIPES / "quick.yaml", "--device", device)
    assert (status, message in err, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("path", sorted(RECIPES.rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_recipe_loads(path):
    assert load_recipe(path).updates > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nalgorithm: td3", "recipe.yaml:2: algorithm: expected one of"),
        ("algorithm: AG-DRL", "nothing to fly"),
        ("algorithm: ag-drl\nmissions: [absent.yaml]", "recipe.yaml:2: missions[0]: there is nothing at"),
        ("algorithm: ag-drl\ndrills: [door]\nmixer: vdn", "recipe.yaml:3: mixer: unknown key"),
        ("worlds: [{size: 3, drones: 30}]", "worlds[0]: this holds at most 13 drones"),
        ("algorithm: mappo\nworlds: [{size: 4, shield: true}]", "Take `shield` out"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_place(cli, tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    status, _, err = cli("train", "recipe.yaml")
    assert (status, message in err) == (2, True), err


def test_an_actor_trains_on_a_users_mission_and_flies_it_from_its_bundle(cli, tmp_path):
    (tmp_path / "site").mkdir()
    shutil.copy(ROOT / "configs/missions/room.yaml", tmp_path / "site")
    (tmp_path / "site/mine.yaml").write_text(
        "algorithm: ag-drl\nmissions: [room.yaml]\nupdates: 30\nbatch: 16\ntest_flights: 1\nparallel_flights: 2"
    )
    assert cli("train", "site/mine.yaml", "--workers", 1)[0] == 0
    assert cli("export", "runs/mine")[0] == 0
    bundle = load_bundle("runs/mine/bundle")
    assert bundle.files["route.onnx"] == load_bundle().files["route.onnx"]
    assert bundle.files["actor.onnx"] != load_bundle().files["actor.onnx"]
    assert bundle.manifest.actor_recipe["missions"] == ["room.yaml"]
    assert cli("sim", "site/room.yaml", "--bundle", "runs/mine/bundle")[0] == 0


def test_a_sweep_trains_each_recipe_on_each_seed_and_plots_them(cli, tmp_path):
    for name in ("<b>vdn", "qmix"):
        (tmp_path / f"{name}.yaml").write_text(
            TINY.model_copy(update={"mixer": name.removeprefix("<b>")}).model_dump_json()
        )
    status, result, _ = cli("sweep", "<b>vdn.yaml", "qmix.yaml", "--seeds", 2, "--workers", 1, "--json")
    assert status == 0
    assert [load_checkpoint(tmp_path / run)["recipe"]["seed"] for run in result["runs"]] == [0, 1, 0, 1]
    assert result["histories"]["qmix"][0] != result["histories"]["qmix"][1]
    assert "<b>vdn" not in (tmp_path / result["report"]).read_text()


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


def test_nor_if_it_disagrees_about_the_actor(tmp_path, monkeypatch):
    train(EVERY_ALGORITHM[3], tmp_path / "run")
    to_onnx = export.to_onnx
    monkeypatch.setattr(export, "to_onnx", lambda actor, graph: to_onnx(Actor().eval(), graph))
    with pytest.raises(CheckError, match="differ by"):
        export.export_bundle(tmp_path / "run", tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_a_bundle_travels_without_its_folder(tmp_path):
    sent = pickle.dumps(load_bundle(shutil.copytree(SHIPPED, tmp_path / "bundle")))
    shutil.rmtree(tmp_path / "bundle")
    assert pickle.loads(sent).manifest == load_bundle().manifest


def test_export_leaves_a_folder_of_other_things_alone(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a bundle"):
        export.export_bundle(run, tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_shipped_bundle_is_small_and_made_by_its_recipe():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 3e6
    manifest = load_bundle().manifest
    assert RouteRecipe.model_validate(manifest.recipe) == load_recipe(RECIPES / "route.yaml")
    assert ActorRecipe.model_validate(manifest.actor_recipe) == load_recipe(RECIPES / "actor.yaml")
    with np.load(SHIPPED / "golden.npz") as golden:
        shared = golden["observations"][:, -64:].any(axis=1)
    assert len(shared) == 300
    assert 100 < shared.sum() <= 150  # half of the steps have no neighbour


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def shift_golden_vectors(folder, name="outputs"):
    with np.load(folder / "golden.npz") as golden:
        arrays = dict(golden)
    np.savez(folder / "golden.npz", **arrays | {name: arrays[name] + 0.01})
    digest = sha256((folder / "golden.npz").read_bytes()).hexdigest()
    edit_manifest(folder, lambda manifest: manifest["sha256"].update({"golden.npz": digest}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "route.onnx").write_bytes(b"other"), "route.onnx: its hash"),
        (lambda folder: (folder / "golden.npz").unlink(), "golden.npz"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "not a bundle's manifest"),
        (lambda folder: edit_manifest(folder, lambda manifest: manifest.update(format_version=99)), "Upgrade"),
        (lambda folder: edit_manifest(folder, lambda manifest: manifest.update(observation_version=1)), "Train again"),
        (lambda folder: (folder / "actor.onnx").write_bytes(b"other"), "actor.onnx: its hash"),
        (lambda folder: shift_golden_vectors(folder, "actor_outputs"), "actor.onnx: it misses"),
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
