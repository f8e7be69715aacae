import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from helpers import mission
from volery.map.astar import path_length
from volery.map.atlas import Atlas
from volery.map.field import slack
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import segment_offset

seeds = st.integers(0, 10_000)


def surface_distance(obstacle, points):
    """Written from the shapes' definitions, and sharing nothing with the product."""
    if obstacle["shape"] == "sphere":
        return np.linalg.norm(points - obstacle["center"], axis=1) - obstacle["radius"]
    if obstacle["shape"] == "box":
        return np.linalg.norm(points - np.clip(points, obstacle["min"], obstacle["max"]), axis=1)
    offsets = points - obstacle["base"]
    beside = np.maximum(np.hypot(*offsets.T[:2]) - obstacle["radius"], 0)
    return np.hypot(beside, offsets[:, 2] - np.clip(offsets[:, 2], 0, obstacle["height"]))


@given(seeds, st.integers(0, 20))
def test_the_slack_of_a_segment_is_its_least_distance_to_any_obstacle(seed, count):
    rng = np.random.default_rng(seed)
    obstacles = [
        [
            {"shape": "sphere", "center": place, "radius": sides[0]},
            {"shape": "box", "min": place, "max": place + sides},
            {"shape": "cylinder", "base": place, "radius": sides[0], "height": sides[1]},
        ][rng.integers(3)]
        for place, sides in zip(rng.uniform(-50, 50, (count, 3)), rng.uniform(0.1, 15, (count, 3)), strict=True)
    ]
    site = Atlas(mission(((0, 0, 1), (1, 0, 1)), site={"obstacles": obstacles})).site
    start, end = rng.uniform(-60, 60, (2, 3))
    points = np.linspace(start, end, 20_001)
    expected = min((surface_distance(obstacle, points).min() - 5 for obstacle in obstacles), default=np.inf)
    assert slack(site, Vec(*start), Vec(*end), np.inf) == pytest.approx(expected, abs=0.01)


@given(seeds, st.booleans())
def test_the_offset_between_segments_is_the_shortest(seed, parallel):
    ends = np.random.default_rng(seed).uniform(-5, 5, (4, 3))
    if parallel:
        ends[3] = ends[2] + 0.7 * (ends[1] - ends[0])
    offset = segment_offset(*(Vec(*end) for end in ends))
    sampled = np.linalg.norm(np.linspace(*ends[:2], 300)[:, None] - np.linspace(*ends[2:], 300), axis=2).min()
    assert sampled - 0.04 <= (offset @ offset) ** 0.5 <= sampled + 1e-9


@pytest.mark.parametrize("kind", ["inclusion", "exclusion"])
def test_a_concave_fence_forbids_what_shapely_says(kind):
    polygon = [(-50, -50), (50, -50), (50, 50), (10, 50), (0, -20), (-10, 50), (-50, 50)]
    fence = {"kind": kind, "polygon": polygon, "floor": 10, "ceiling": 40}
    atlas = Atlas(mission(((0, 0, 1), (1, 0, 1)), site={"fences": [fence]}))
    for point in np.random.default_rng(0).uniform((-70, -70, 0), (70, 70, 60), (1000, 3)):
        inside = shapely.contains_xy(shapely.Polygon(polygon), *point[:2]) and 10 < point[2] < 40
        assert (atlas.violated_at(point) is None) == (inside == (kind == "inclusion"))


def wall_with_door(side, height, thickness, north, up, width):
    low, high = north - width / 2, north + width / 2
    pieces = [
        (-side, low, 0, height),
        (high, side, 0, height),
        (low, high, 0, up - width / 2),
        (low, high, up + width / 2, height),
    ]
    boxes = [
        {"shape": "box", "min": (0, south, floor), "max": (thickness, far, top)} for south, far, floor, top in pieces
    ]
    return {"bounds": {"min": (-side, -side, 0), "max": (side, side, height)}, "obstacles": boxes}


def door_path(side, height, clearance, *door):
    route = np.array([(-0.8 * side, 0, height / 2), (0.8 * side, 0, height / 2)])
    safety = {"separation": 3 * clearance, "clearance": clearance}
    atlas = Atlas(mission(route, site=wall_with_door(side, height, *door), safety=safety))
    return atlas, atlas.find_path(*route)


@given(st.floats(-0.7, 0.7), st.floats(0.3, 1.7), st.floats(0.001, 0.5))
def test_a_door_barely_wide_enough_is_found_wherever_it_is_in_a_small_room(north, up, thickness):
    atlas, path = door_path(1, 2, 0.1, thickness, north, up, 0.21)
    assert min(atlas.slack_m(*leg) for leg in zip(path, path[1:], strict=False)) >= 0


def test_a_door_barely_too_narrow_is_not_found():
    assert door_path(1, 2, 0.1, 0.01, 0.33, 0.77, 0.19)[1] is None


def test_a_3_m_door_is_found_in_a_wall_across_an_800_m_field():
    atlas, path = door_path(400, 100, 0.7, 0.2, 123.4, 31.7, 3)
    assert min(atlas.slack_m(*leg) for leg in zip(path, path[1:], strict=False)) > 0.5
    assert len(path) <= 6
    assert path_length(path) < 1.03 * path_length(np.array([path[0], (0, 123.4, 31.7), path[-1]]))


def test_a_path_in_the_open_is_one_straight_leg():
    route = np.array([(-90.0, -33, 5), (77, 81, 50)])
    assert np.array_equal(Atlas(mission(route)).find_path(*route), route)
