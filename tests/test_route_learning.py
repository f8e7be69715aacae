import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from volery import load_bundle
from volery.route.observation import FIELD_AT, MOVE_FEATURES, OBSERVATION_SIZE, OFF_PRIOR_AT, OWN_AT
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_sim.grid.swarm import fly_grid
from volery_sim.grid.world import GridWorld
from volery_trainer.ppo import advantages
from volery_trainer.route.mixers import make_mixer
from volery_trainer.route.networks import RouteAgent

SEEDS = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("name", ["lstm", "dense", "qmix", "vdn"])
def test_the_teams_value_rises_with_each_drones(name):
    torch.manual_seed(0)
    chosen, seen = torch.randn(5, 3, 4, requires_grad=True), torch.randn(5, 3, 4, OBSERVATION_SIZE)
    make_mixer(name, 4, 8)(chosen, torch.randn(5, 3, 4, 8), seen, torch.ones(5, 3)).sum().backward()
    assert (chosen.grad > 0).all()


def test_without_the_prior_nothing_from_a_star_reaches_the_agent():
    seen, state = torch.randn(6, OBSERVATION_SIZE), torch.zeros(2, 6, 8)
    other = seen.clone()
    other[:, 1:OWN_AT:MOVE_FEATURES], other[:, OFF_PRIOR_AT:FIELD_AT] = 5, 5
    for prior in (True, False):
        agent = RouteAgent(8, prior=prior)
        assert torch.equal(agent(seen, *state)[0], agent(other, *state)[0]) != prior


@pytest.mark.parametrize("memory", [True, False])
def test_only_the_lstm_remembers(memory):
    agent, seen = RouteAgent(8, memory=memory), torch.randn(6, OBSERVATION_SIZE)
    assert torch.equal(*(agent(seen, *torch.randn(2, 6, 8))[0] for _ in range(2))) != memory


def test_unrolling_a_padded_swarm_gives_what_stepping_it_does():
    agent, seen, state = RouteAgent(8), torch.randn(4, 2, 3, OBSERVATION_SIZE), torch.randn(2, 2, 3, 8)
    values, _ = agent.unroll(seen, state, torch.ones(4, 2), torch.tensor([0, 3, 4]))
    hidden, cell = state[:, 1, :2]
    for step in range(4):
        stepped, hidden, cell = agent(seen[step, 1, :2], hidden, cell)
        assert torch.allclose(values[step, 1, :2], stepped, atol=1e-6)
    assert not values[:, 0, 1:].any()


def test_hidden_states_arrive_quantised_late_or_not_at_all_as_often_as_asked():
    world = GridWorld(np.zeros((3, 3, 3), bool), np.array([(0, 0, 0), (1, 0, 0)]), np.array([(2, 2, 2), (2, 2, 1)]))
    world.reception.late, world.reception.missing = 0.5, 0.2
    seen, ages = np.zeros((2, OBSERVATION_SIZE), np.float32), []
    for step in range(2000):
        world.observe(np.full((2, 64), (0.5, -0.5)[step % 2], np.float32), seen)
        ages.append(round(seen[0, -1] * 127) * (1, -1)[step % 2])
    shares = [np.isin(ages, values).mean() for values in ((63, 64), (-63, -64), (0,))]
    assert shares == pytest.approx([0.4, 0.4, 0.2], abs=0.04)


@given(SEEDS, st.integers(5, 9), st.integers(1, 3), st.integers(2, 8))
def test_in_a_world_of_doors_every_drone_must_cross_the_wall(seed, size, height, drones):
    kind = WorldKind(size=size, height=height, layout="doors", blocked=0)
    world, wall = random_world(kind, drones, np.random.default_rng(seed)), (size - 1) // 2
    sides = (world.positions - wall) * (np.asarray(world.walkers)["goal"] - wall)
    assert (sides[:, :2] < 0).all(axis=0).any()
    assert world.board.grid.blocked.reshape(size + 6, size + 6, -1)[3:-3, 3:-3, 3:-3].sum() >= size * height - 2


def test_advantages_are_discounted_sums_of_td_errors_that_stop_at_a_cut():
    rewards, values = torch.tensor([1.0, 2.0, 3.0]), torch.tensor([0.5, 1.0, 1.5, 2.0])
    errors = (rewards + 0.9 * values[1:] - values[:-1]).tolist()
    found = advantages(rewards, values, torch.full((3,), 0.9), torch.tensor([1, 1, 0]))
    assert found.tolist() == pytest.approx([errors[0] + 0.9 * 0.95 * errors[1], errors[1], 0])


def test_in_a_crowd_the_shipped_policy_wastes_less_with_hidden_states_than_without_and_than_no_policy():
    def wasted(bundle, missing):
        rng, total = np.random.default_rng(0), 0
        for _ in range(300):
            world = random_world(WorldKind(size=8), 24, rng)
            world.reception.missing = missing
            total += fly_grid(world, bundle, 200).costs.sum() - world.shortest.sum()
        return total

    assert wasted(load_bundle(), 0) < wasted(load_bundle(), 1) < wasted(None, 0)
