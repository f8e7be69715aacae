from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from volery.map.astar import FOUND, SEARCHING, PathFinder, path_length, voxel_flags


def reference_lengths(blocked, diagonal):
    """SciPy's Dijkstra from voxel 0, over the graph written out in full."""
    edges = []
    for here, step in product(np.argwhere(~blocked), product((-1, 0, 1), repeat=3)):
        there = here + step
        if any(step) and (diagonal or np.abs(step).sum() == 1) and ((there >= 0) & (there < blocked.shape)).all():
            box = tuple(map(slice, np.minimum(here, there), np.maximum(here, there) + 1))
            if not blocked[box].any():
                edges.append(
                    (np.linalg.norm(step), *(np.ravel_multi_index(end, blocked.shape) for end in (here, there)))
                )
    costs, *ends = np.array(edges).T
    return dijkstra(coo_array((costs, np.array(ends, int)), (blocked.size,) * 2), indices=0).reshape(blocked.shape)


@pytest.mark.parametrize(("diagonal", "density", "seed"), [*product([True, False], [0.01, 0.05, 0.35], range(2))])
def test_every_length_matches_dijkstra(diagonal, density, seed):
    blocked = np.random.default_rng(seed).random((10, 9, 6)) < density
    blocked[0, 0, 0] = False
    flags = voxel_flags(blocked.shape, np.argwhere(blocked))
    finder = PathFinder(blocked.shape)
    expected = reference_lengths(blocked, diagonal)
    for goal in np.ndindex(blocked.shape):
        cells = finder.find(flags, (0, 0, 0), goal, diagonal=diagonal)
        assert (np.inf if cells is None else path_length(cells)) == pytest.approx(expected[goal])
        assert cells is None or (tuple(cells[-1]) == goal and not blocked[tuple(cells.T)].any())


@given(st.integers(2, 200))
def test_a_search_in_small_pieces_finds_an_equally_short_path(budget):
    blocked = np.argwhere(np.random.default_rng(1).random((20, 20, 20)) < 0.1)
    flags, finder = voxel_flags((20, 20, 20), blocked[1:-1]), PathFinder((20, 20, 20))
    whole = path_length(finder.find(flags, (0, 0, 0), (19, 19, 19)))
    finder.begin(flags, (0, 0, 0), (19, 19, 19))
    assert finder.advance(2) == SEARCHING
    while (status := finder.advance(budget)) == SEARCHING:
        pass
    assert status == FOUND
    assert path_length(finder.cells) == pytest.approx(whole)


@pytest.mark.parametrize("name", ["Simple", "Complex", "DA1", "A1"])
def test_plan_gives_the_published_lengths(cli, data, name):
    voxels, scenarios = data / f"voxel/{name}.3dmap", data / f"voxel/{name}.3dmap.3dscen"
    status, result, _ = cli("plan", voxels, "--scenarios", scenarios, "--first", 20, "--json")
    assert (status, len(result["query_ms"])) == (0, 20)
    assert result["lengths"] == pytest.approx(np.loadtxt(scenarios, skiprows=2)[:20, 6], abs=1e-5)


@pytest.mark.parametrize(
    ("voxels", "scenario", "status", "message"),
    [
        ("\ufeffVOXEL 3 1 1\r\n\r\n", "0 0 0 2 0 0 2 1", 0, "2.0000"),
        ("voxel 3 1 1\n1 0 0\n", "0 0 0 2 0 0 2 1", 1, "no path"),
        ("voxel 3 1 1\n1 0\n", "0 0 0 2 0 0 2 1", 2, "m.3dmap:2: expected"),
        ("voxel 3 1 1\n3 0 0\n", "0 0 0 2 0 0 2 1", 2, "m.3dmap:2: this voxel is outside"),
        ("voxel 9999 9999 9999\n", "0 0 0 2 0 0 2 1", 2, "voxels"),
        ("voxel 3 1 1\n2 0 0\n", "0 0 0 2 0 0 2 1", 2, "s.3dscen:3: the goal is blocked"),
        ("voxel 3 1 1\n", "5 0 0 2 0 0 2 1", 2, "s.3dscen:3: the start is outside"),
    ],
)
def test_plan_explains_its_files(cli, tmp_path, voxels, scenario, status, message):
    (tmp_path / "m.3dmap").write_bytes(voxels.encode())
    (tmp_path / "s.3dscen").write_text(f"version 1\nm.3dmap\n{scenario}\n")
    found, out, err = cli("plan", "m.3dmap", "--scenarios", "s.3dscen")
    assert found == status
    assert message in out + err
