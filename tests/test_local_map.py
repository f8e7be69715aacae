import runpy

import numpy as np
import pytest

from helpers import ROOT, Rig, hover, mission
from volery import Pilot, PointCloud, RangeScan
from volery_sim.adversaries import command_at_random
from volery_sim.simulate import simulate


def with_lidar(*unmapped, range_m=20, **conditions):
    return mission(
        ((-30, 0, 10), (30, 0, 10)),
        site={"bounds": {"min": (-40, -30, 2), "max": (40, 30, 20)}},
        vehicle={"max_accel": 3},
        safety={"separation": 3, "clearance": 1.5},
        sensors={"range": {"range": range_m}},
        sim={"unmapped": unmapped, **conditions},
    )


def box(low, high):
    return {"shape": "box", "min": low, "max": high}


DEAD_END = box((5, -12, 0), (6, 12, 30)), box((-10, -13, 0), (6, -12, 30)), box((-10, 12, 0), (6, 13, 30))


def test_a_dead_end_that_is_not_on_the_map_is_seen_and_flown_round():
    flown = with_lidar(*DEAD_END)
    assert simulate(flown).passed
    blind = flown.model_copy(update={"sensors": type(flown.sensors)()})
    assert [breach.kind for breach in simulate(blind).world.scorer.breaches] == ["clearance"]


def test_the_barrier_keeps_a_wild_policy_off_what_only_the_lidar_knows():
    flight = simulate(with_lidar(box((-25, -30, 0), (-24, 30, 30)), time_limit=30), tamper=command_at_random)
    assert flight.summary()["min_clearance_m"] < 4
    assert not flight.world.scorer.breaches


def test_the_barrier_sees_a_cloud_in_the_cycle_that_it_comes():
    rig = Rig(with_lidar())
    rig.fly(2)
    wall = np.stack(
        np.meshgrid([rig.position[0, 0] + 9], np.arange(-9, 9, 0.3), np.arange(2, 20, 0.3)), axis=-1
    ).reshape(-1, 3)
    command = rig.fly(0.05, lambda index, fix: [fix, PointCloud(fix.time_s, fix.position, wall)])
    assert command.acceleration[0] < -2
    assert rig.pilots[0].barrier.binding is not None


def test_unseen_space_limits_the_speed():
    def top_speed(flown):
        return np.asarray(simulate(flown).world.scorer.scores)["top_speed"][0]

    assert 2 < top_speed(with_lidar(range_m=6, time_limit=5)) < 4.5 < 7 < top_speed(with_lidar(time_limit=5))


def test_a_dead_range_sensor_stops_the_drone_short_of_what_it_never_saw():
    flight = simulate(with_lidar(box((5, -30, 0), (6, 30, 30)), sensor_faults=[{"sensor": "range", "start": 1}]))
    assert flight.world.vehicles.position[0, 0] < -8
    assert flight.summary()["failsafe_cycles"]["unseen_space"] > 2000


def test_what_has_moved_away_is_cleared_and_the_map_rolls_on():
    pilot, start, east = Pilot(with_lidar(), 1), np.array([-30.0, 0, 10]), np.array([[1.0, 0, 0]])
    hover(pilot, 0.0, samples=[RangeScan(0.0, start, east, np.array([8.0]))])
    assert pilot.drone.atlas.violated_at(start + 8 * east[0])
    for time_s in np.arange(0.05, 2, 0.05):
        hover(pilot, time_s, samples=[RangeScan(time_s, start, east, np.array([np.inf]))])
    assert not pilot.drone.atlas.violated_at(start + 8 * east[0])
    window = 2.5 * 20 * east[0]
    for origin in (start, start + window):
        hover(pilot, 2.0, samples=[PointCloud(2.0, origin, origin + 8 * east)])
    assert [bool(pilot.drone.atlas.violated_at(origin + 8 * east[0])) for origin in (start, start + window)] == [
        False,
        True,
    ]


@pytest.mark.parametrize("points", [np.ones((4, 2)), "far", np.ones((200_001, 3))], ids=["flat", "text", "too many"])
def test_a_bad_cloud_is_dropped_and_counted(points):
    pilot = Pilot(with_lidar(), 1)
    hover(
        pilot,
        0.0,
        samples=[PointCloud(0.0, (-30, 0, 10), points), PointCloud(0.0, (-30, 0, 10), np.full((3, 3), np.nan))],
    )
    assert pilot.dropped == {"bad_sample": 1}


def test_a_scan_from_an_undeclared_sensor_is_counted():
    pilot = Pilot(mission(((0, 0, 30), (9, 0, 30))), 1)
    hover(pilot, 0.0, samples=[PointCloud(0.0, (0, 0, 30), np.ones((1, 3)))])
    assert pilot.dropped == {"undeclared_sensor_sample": 1}


def test_eight_drones_cross_the_forest_with_no_map(data, tmp_path):
    assert simulate(runpy.run_path(str(ROOT / "benchmarks/estimation.py"))["forest_mission"](data, tmp_path)).passed
