import subprocess
import sys

import daqp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.cluster import DBSCAN

from volery.numeric.qp import INFEASIBLE, Row, nearest_feasible
from volery.numeric.records import column, many, one
from volery.numeric.vec_type import Vec
from volery.stages.clustering import CORE_SIZE, NOISE, Cloud, cluster

seeds = st.integers(0, 10_000)


def solve(normals, limits, radius, wanted):
    rows = many(Row, len(limits))
    column(rows, "normal")[:], column(rows, "limit")[:] = normals, limits
    status, best = nearest_feasible(rows, len(rows), radius, Vec(*wanted))
    return None if status == INFEASIBLE else np.array([best.x, best.y, best.z])


def random_rows(seed, count, least):
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(count, 3))
    return (normals / np.linalg.norm(normals, axis=1, keepdims=True), rng.uniform(least, 2, count), rng.normal(0, 3, 3))


@given(seeds, st.integers(1, 40))
def test_the_solver_agrees_with_daqp(seed, count):
    normals, limits, wanted = random_rows(seed, count, -0.3)
    expected, _, flag, _ = daqp.solve(np.eye(3), -wanted, normals, limits)
    found = solve(normals, limits, 1e4, wanted)
    assert (found is None) == (flag < 0)
    assert found is None or found == pytest.approx(expected, abs=1e-4)


@given(seeds, st.integers(1, 8))
def test_the_solver_agrees_with_scipy_inside_the_thrust_ball(seed, count):
    normals, limits, wanted = random_rows(seed, count, 0.05)
    inside = {"type": "ineq", "fun": lambda point: np.append(limits - normals @ point, 1 - point @ point)}
    expected = minimize(lambda point: np.square(point - wanted).sum(), np.zeros(3), constraints=inside, tol=1e-10).x
    assert solve(normals, limits, 1.0, wanted) == pytest.approx(expected, abs=1e-3)


def labels_of(points, *settings):
    cloud = one(Cloud, count=len(points))
    cloud.east[: len(points)], cloud.north[: len(points)], cloud.up[: len(points)] = points.T
    cluster(cloud, *settings)
    return cloud.labels[: len(points)]


@given(seeds, st.integers(1, 64))
def test_without_its_two_additions_the_clustering_is_scikit_learns_dbscan(seed, count):
    points = np.random.default_rng(seed).uniform(0, 10, (count, 3))
    assert np.array_equal(labels_of(points, 2.0, 0.0, 6, 0), DBSCAN(2.0, min_samples=CORE_SIZE).fit_predict(points))


@pytest.mark.parametrize(("decay", "least_shared", "clusters"), [(0.0, 0, 1), (1.0, 0, 2), (0.0, 2, 2)])
def test_the_dynamic_radius_and_shared_neighbours_each_part_two_dense_groups(decay, least_shared, clusters):
    points = np.random.default_rng(0).normal(0, 0.05, (12, 3)) + np.repeat([(0, 0, 0), (1.6, 0, 0)], 6, axis=0)
    assert set(labels_of(points, 2.0, decay, 6, least_shared)) - {NOISE} == set(range(clusters))


def test_a_kernel_is_recompiled_when_a_helper_in_another_file_changes(tmp_path):
    head = "from volery.numeric.jit import kernel\n"
    (tmp_path / "volery_caller.py").write_text(
        f"{head}from volery_helper import one\n@kernel\ndef two():\n return 2 * one()\n"
    )
    printed = []
    for value in (1, 100):
        (tmp_path / "volery_helper.py").write_text(f"{head}@kernel\ndef one():\n return {value}\n")
        script = [sys.executable, "-c", "import volery_caller; print(volery_caller.two())"]
        printed.append(subprocess.check_output(script, cwd=tmp_path, text=True))
    assert printed == ["2\n", "200\n"]
