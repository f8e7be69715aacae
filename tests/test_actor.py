from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import Rig, head_on, mission
from volery import load_bundle
from volery.numeric.records import viewed_as
from volery.policy.actor_ports import ACTIONS, FIRST_INTRUDER, FIRST_PEER, Glimpse, NodeFeature
from volery_sim.drills import Drill, drill
from volery_sim.simulate import simulate
from volery_trainer.actor.ag_drl import blended, safety_loss
from volery_trainer.actor.flights import Experience, fly_actor
from volery_trainer.actor.networks import GLIMPSE_SIZE
from volery_trainer.actor.recipe import ActorRecipe, Costs, Curriculum
from volery_trainer.actor.replay import Replay
from volery_trainer.actor.teacher import Teacher
from volery_trainer.run import CPU

SEEDS = st.integers(0, 2**32 - 1)
EXACT = {"position_error": 0}


def seen_by(pilot):
    return viewed_as(Glimpse, pilot.actor.network.inputs)[0]


def hold(pilot, action):
    network = pilot.actor.network
    network.run = lambda: np.copyto(network.outputs[:ACTIONS], action)


def test_the_actor_runs_in_every_cycle_by_default_and_never_in_classical_mode():
    rig, runs = Rig(head_on()), []
    run = rig.pilots[0].actor.network.run
    rig.pilots[0].actor.network.run = lambda: runs.append(run())
    rig.fly(2)
    assert len(runs) == 40
    assert rig.pilots[0].actor.network.outputs.any()
    assert Rig(head_on(policy={"mode": "classical"})).pilots[0].actor.network is None


def test_the_actor_sees_the_same_whichever_way_the_site_is_turned():
    glimpses = []
    for east, north in ((1, 0), (0, 1)):
        ends = (-40 * east, -40 * north, 30), (40 * east, 40 * north, 30)
        rig = Rig(mission(ends, ends[::-1], sim=EXACT, link={"clock_error": 0}))
        rig.fly(0.05)
        glimpses.append(seen_by(rig.pilots[0]).nodes.copy())
    assert glimpses[0][:, :, FIRST_PEER].any()
    assert glimpses[0] == pytest.approx(glimpses[1], abs=1e-5)


def test_a_node_keeps_its_peers_past_and_an_empty_node_has_no_edge():
    rig = Rig(head_on(sim=EXACT))
    rig.fly(4)
    seen = seen_by(rig.pilots[0])
    assert (np.diff(seen.nodes[NodeFeature.NEARNESS, :, FIRST_PEER]) > 0).all()
    assert seen.adjacency[:2, :2] == pytest.approx(np.full((2, 2), 0.5))
    assert not seen.adjacency[2:].any()


def test_an_intruder_gets_a_node():
    sensors = {"radar": {"range": 80, "error": 0.5}}
    rig = Rig(mission(((-80, 0, 30), (80, 0, 30)), sensors=sensors, sim={"intruders": [{"appears": 1}]}))
    rig.fly(3)
    assert seen_by(rig.pilots[0]).adjacency[0, FIRST_INTRUDER] > 0


@settings(max_examples=15)
@given(SEEDS, st.floats(-1e6, 1e6, width=32))
def test_the_extra_margin_only_ever_takes_room_away(seed, margin):
    rows = []
    for last in (0, margin):
        rig = Rig(head_on(), seed)
        for pilot in rig.pilots:
            hold(pilot, np.zeros(ACTIONS))
        rig.fly(6)
        hold(rig.pilots[0], [0, 0, 0, 0, 0, 0, last])
        rig.fly(0.05)
        guard = rig.pilots[0].barrier.guard
        rows.append(np.asarray(guard.rows)["limit"][: guard.planes.count].copy())
    assert len(rows[0]) > 0
    assert (rows[1] <= rows[0]).all()


def test_a_wide_margin_keeps_drones_further_apart():
    def closest_m(margin):
        flown = simulate(head_on(), tamper=lambda pilot: hold(pilot, [0, 0, 0, 0, -1, 0, margin]))
        return flown.summary()["min_separation_m"]

    assert closest_m(1) > closest_m(0) + 0.2


@settings(max_examples=12)
@given(SEEDS, st.sampled_from(["door", "ring", "agile", "crowd"]))
def test_no_output_of_the_actor_causes_a_breach(seed, kind):
    rng = np.random.default_rng(seed)
    flown = drill(kind, 0.3, rng)
    flown = flown.model_copy(update={"sim": flown.sim.model_copy(update={"time_limit": 15})})
    flight = simulate(flown, seed, tamper=lambda pilot: hold(pilot, rng.standard_cauchy(ACTIONS) * 10))
    assert flight.world.scorer.breaches == []


def test_the_trainers_blend_is_the_runtimes():
    rig, action = Rig(head_on()), [0.3, -0.9, 0.2, 0.7, 0, 0, 0]
    pilot = rig.pilots[0]
    hold(pilot, action)
    for _ in range(20):
        rig.fly(0.5)
        own, (east, north, _) = pilot.drone.own, pilot.actor.graph.forward
        turn = np.array([[east, north, 0], [-north, east, 0], [0, 0, 1]]) / own.limits.thrust
        found = blended(torch.tensor([action]), torch.tensor(turn @ own.intent.response)[None])
        assert found[0].numpy() == pytest.approx(turn @ own.intent.control, abs=1e-5)


@pytest.fixture(scope="module")
def flown():
    ring = drill("ring", 0.3, np.random.default_rng(0))
    return fly_actor(ring, 0, load_bundle(), lambda glimpses: torch.zeros(len(glimpses), ACTIONS), Costs())


def test_the_safety_loss_turns_the_action_away_from_a_row_that_it_would_break(flown):
    replay = Replay(ActorRecipe(algorithm="ag-drl", replay=1000, batch=2))
    replay.add(flown)
    rows = torch.tensor([[1.0, 0, 0, 0.1]]).expand(2, 1, 4)
    now = replay.sample(CPU).now._replace(rows=rows, responses=torch.zeros(2, 3))
    actions = torch.tensor([[0.8, 0, 0, 0.9, 0, 0, 0], [-0.8, 0, 0, 0.9, 0, 0, 0]], requires_grad=True)
    safety_loss(actions, now).backward()
    assert (actions.grad[0, [0, 3]] > 0).all()
    assert not actions.grad[1].any()


def test_the_shipped_actor_forecasts_its_neighbours_better_than_a_straight_line(flown):
    outputs = load_bundle().actor().replay(flown.glimpses.flatten(0, 1).numpy())
    truth = flown.swerves.flatten(0, 1).flatten(1).numpy()
    assert np.nanmean((outputs[:, ACTIONS:] - truth) ** 2) < 0.6 * np.nanmean(truth**2)


def numbered(steps, drones, won, stake=0.0):
    """Each decision's first input is its step, and its reward is 1."""
    glimpses, shape = torch.zeros(steps, drones, GLIMPSE_SIZE), (steps, drones)
    glimpses[..., 0], glimpses[..., 1] = torch.arange(steps)[:, None], torch.arange(drones)
    blank = torch.zeros(*shape, 1)
    return Experience(
        glimpses, blank, blank, torch.ones(shape), blank, blank, torch.full(shape, stake), blank, won, won, 1.0
    )


@given(SEEDS, st.integers(2, 400), st.integers(1, 6), st.booleans())
def test_replay_pairs_a_decision_with_the_same_drones_later_one_even_after_it_wraps(seed, steps, drones, won):
    torch.manual_seed(seed)
    replay = Replay(ActorRecipe(algorithm="ag-drl", replay=1000, lookahead=3, discount=0.5, batch=64))
    for _ in range(3):
        replay.add(numbered(steps, drones, won))
    _, now, later, _ = replay.sample(CPU)
    ahead = (steps - 1 - now.glimpses[:, 0]).clamp(max=3)
    assert (ahead > 0).all()
    assert torch.equal(later.glimpses[:, :2] - now.glimpses[:, :2], torch.stack([ahead, 0 * ahead], 1))
    assert torch.equal(now.returns, 2 - 2 * 0.5**ahead)
    assert torch.equal(now.future, 0.5**ahead * ~((later.glimpses[:, 0] == steps - 1) & won))


def test_decisions_are_replayed_as_often_as_equation_14_says():
    torch.manual_seed(0)
    replay = Replay(ActorRecipe(algorithm="ag-drl", replay=1000, batch=4000, error_priority=1, payoff_priority=1))
    replay.add(numbered(200, 1, False, stake=0.0))
    replay.add(numbered(200, 1, False, stake=2.0))
    batch = replay.sample(CPU)
    assert (batch.now.stakes > 0).float().mean() == pytest.approx(3 / 4, abs=0.03)
    replay.reprioritise(batch, torch.where(batch.now.stakes > 0, 0.05, 1.15))
    assert (replay.sample(CPU).now.stakes > 0).float().mean() == pytest.approx(0.3 / 1.5, abs=0.03)


def test_the_teacher_finds_the_rule_that_costs_least(flown):
    torch.manual_seed(0)
    teacher, glimpses = Teacher(), flown.glimpses.flatten(0, 1)[::20]
    for _ in range(600):
        pair = teacher.opposites()
        costs = torch.stack([0.1 + (each(glimpses)[:, 4] + 0.5).square().mean() for each in pair])
        teacher.compare(pair, costs, glimpses, 0.1)
    assert teacher(glimpses)[:, 4].mean() == pytest.approx(-0.5, abs=0.1)
    assert not teacher.weights[:7].any()  # the rules for doors, of which the ring has none


def test_the_curriculum_rises_along_a_sigmoid():
    curriculum = Curriculum(start=0.2, midpoint=0.5, steepness=20)
    assert [curriculum.difficulty(at) for at in (0, 0.5, 1)] == pytest.approx([0.2, 0.6, 1], abs=1e-3)


@pytest.mark.parametrize("kind", get_args(Drill))
def test_a_harder_drill_has_more_drones_and_can_be_flown(kind):
    easy, hard = (drill(kind, difficulty, np.random.default_rng(0)) for difficulty in (0, 0.5))
    assert len(easy.drones) < len(hard.drones)
    world = simulate(hard).world
    assert world.everyone_there
    assert {breach.kind for breach in world.scorer.breaches} <= {"intruder"}  # the one kind that is not guaranteed
