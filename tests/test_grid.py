import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test

from volery import load_bundle
from volery.numeric.records import column
from volery.route.observation import OBSERVATION_SIZE, SENSING_RADIUS, SHARED_SIZE, node_score
from volery_sim.grid.random_worlds import WorldKind, random_world
from volery_sim.grid.swarm import fly_grid
from volery_sim.grid.world import GridWorld
from volery_trainer.route.environment import GridEnv


def world_of(picture):
    """Lower-case letters are starts, capitals their goals, and # is blocked."""
    cells = np.array([list(row) for row in picture.split()]).T[:, :, None]
    letters = sorted(letter for letter in cells.ravel() if letter.islower())
    starts = np.array([np.argwhere(cells == letter)[0] for letter in letters])
    goals = np.array(
        [[*np.argwhere(cells == letter.upper()), start][0] for letter, start in zip(letters, starts, strict=True)]
    )
    return GridWorld(cells == "#", starts, goals)


def look(world):
    observations = np.zeros((len(world.walkers), OBSERVATION_SIZE), np.float32)
    world.observe(np.zeros((len(world.walkers), SHARED_SIZE), np.float32), observations)
    return observations


def assert_legal(paths):
    """Checked from the paths alone: single steps, no shared cell and no swap."""
    assert np.abs(np.diff(paths, axis=0)).sum(axis=2).max(initial=0) <= 1
    for before, after in zip(paths.tolist(), paths[1:].tolist(), strict=False):
        moves = {(tuple(start), tuple(end)) for start, end in zip(before, after, strict=True)}
        assert len({end for _, end in moves}) == len(after)
        assert not any(start != end and (end, start) in moves for start, end in moves)


def test_the_prior_is_the_path_in_range_scored_as_in_the_paper():
    world = world_of("a.......A .b.......")
    look(world)
    view = world.views[0]
    assert [tuple(view.nodes[index].offset) for index in range(view.node_count)] == [(x, 0, 0) for x in range(4)]
    # The node (2, 0) is 1 from the map's edge, root 2 from drone b, 2 from drone a and 6 from the goal.
    assert node_score(view, view.nodes[2]) == pytest.approx((1 + 2**0.5) / (2 + 6 + 1))


@pytest.mark.parametrize("distance", [3, 4])
def test_a_drone_sees_another_only_within_its_sensing_radius(distance):
    alone, with_other = world_of("a.......A"), world_of("a" + "b".rjust(distance, ".").ljust(7, ".") + "A")
    assert np.array_equal(look(alone)[0], look(with_other)[0]) == (distance > SENSING_RADIUS)


@pytest.mark.parametrize(("picture", "moves"), [("a.b", [1, 2]), ("ab.", [1, 2]), ("ab#", [1, 1])])
def test_colliding_drones_are_marked_and_stay(picture, moves):
    world = world_of(picture)
    before = world.positions.copy()
    world.step(np.array(moves))
    assert world.collided.all()
    assert np.array_equal(world.positions, before)


@given(st.integers(0, 10_000), st.integers(2, 30))
def test_the_shield_allows_no_collision_however_packed_the_world(seed, drones):
    world = random_world(WorldKind(size=4), drones, np.random.default_rng(seed))
    flight = fly_grid(world, None, 30, seed=seed)
    assert flight.collisions == 0
    assert_legal(flight.paths)


@pytest.mark.parametrize(
    "picture",
    [
        "Ba......bA ####.#####",
        ".#######. a...b..A. .#######.",
        ".####### a..b..A# .#######",
        "abc....CBA ####.##### ####.#####",
        """I.J..##############..A.B
           .K.L.##############.C.D.
           .....abcdefghijklmn.....
           M.N..##############..E.F
           .....##############.G.H.""",
    ],
    ids=["head on", "parked in an aisle", "parked in a dead end", "a line", "two long lines"],
)
def test_drones_get_past_each_other_in_corridors(picture):
    flight = fly_grid(world_of(picture), load_bundle(), 150)
    assert flight.solved
    assert_legal(flight.paths)


def test_drones_that_sort_themselves_at_a_corridors_mouth_do_not_hold_up_the_highest():
    world = world_of("##########.... ##########b... .B..A.C.D.acd.")
    column(world.walkers, "priority")[:] = 20.2, 10.1, 20.4, 0.1
    assert fly_grid(world, load_bundle(), 100).solved


@pytest.mark.parametrize(
    ("kind", "drones", "shield"),
    [(WorldKind(size=20, layout="corners"), 4, False), (WorldKind(size=8), 24, True)],
    ids=["pgl-qmix without the shield", "dense"],
)
def test_the_shipped_policy_solves_the_benchmark_worlds(kind, drones, shield):
    rng = np.random.default_rng(77)
    flights = [fly_grid(random_world(kind, drones, rng), load_bundle(), 200, shield=shield) for _ in range(30)]
    assert all(flight.solved and not flight.collisions for flight in flights)


@pytest.mark.parametrize(
    ("name", "pibt"),
    [
        ("random-32-32-10", 1.22),
        ("room-32-32-4", 1.36),
        ("maze-32-32-4", 1.35),
        ("warehouse-10-20-10-2-1", 1.19),
        ("Berlin_1_256", 1.02),
    ],
)
def test_grid_solves_each_benchmark_map_no_worse_than_pibt(cli, data, name, pibt):
    scenarios = data / f"mapf/{name}-random-1.scen"
    status, result, _ = cli("grid", data / f"mapf/{name}.map", "--scenarios", scenarios, "--agents", 64, "--json")
    paths = np.array(result["paths"]).swapaxes(0, 1)
    ends = np.loadtxt(scenarios, int, skiprows=1, usecols=range(4, 8))[:64]
    marks = np.array([list(row) for row in (data / f"mapf/{name}.map").read_text().split("map\n")[1].split()])
    assert status == 0
    assert np.array_equal(np.hstack([paths[0], paths[-1]]), ends)
    assert (marks[paths[..., 1], paths[..., 0]] == ".").all()
    assert_legal(paths)
    assert result["sum_of_costs"] <= pibt * result["sum_of_shortest_paths"]


def test_the_environment_keeps_pettingzoos_rules_and_is_seeded():
    parallel_api_test(GridEnv(drones=5, size=6, steps=30), num_cycles=60)
    parallel_seed_test(lambda: GridEnv(size=6, layout="doors", steps=30), num_cycles=20)
    env = GridEnv(drones=1)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 6"):
        env.step({"drone_0": 7})
