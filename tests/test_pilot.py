import numpy as np
import pytest

from helpers import ROOT, Rig, head_on, hover, mission, scenario
from volery import InputError, Odometry, Pilot, VehicleStatus, load_mission
from volery.failsafe import RULES, Action, Cause
from volery_sim.simulate import simulate

ALONE = ((-80, 0, 30), (80, 0, 30))


def test_a_lone_drone_flies_nearly_as_fast_as_can_be_and_within_its_limits():
    rig = Rig(mission(((0, 0, 30), (0, 90, 30))))
    commands = [rig.fly(0.05) for _ in range(300)]
    assert rig.pilots[0].arrived
    assert rig.world.scorer.scores[0].arrived_s < 1.03 * (90 / 10 + 10 / 2)
    assert max(np.linalg.norm(command.velocity) for command in commands) <= 10 + 1e-9
    assert max(np.linalg.norm(command.acceleration) for command in commands) <= 2 + 1e-9
    assert commands[150].yaw == pytest.approx(np.pi / 2, abs=0.05)


def test_climb_and_descent_have_their_own_limits():
    rig = Rig(mission(((0, 0, 5), (0, 0, 55)), ((50, 0, 55), (50, 0, 5)), vehicle={"max_climb": 3, "max_descent": 1.5}))
    rig.fly(8)
    assert rig.velocity[:, 2] == pytest.approx([3, -1.5], abs=0.1)


def test_the_same_seed_gives_the_same_flight_and_another_does_not():
    flown = scenario("outage-links")
    first, again, other = (np.array(simulate(flown, seed).world.positions[:200]) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_fleet_time_may_have_any_epoch():
    commands = []
    for epoch_s in (0.0, -5e3, 1.8e9):
        pilots, packets = [Pilot(head_on(), number) for number in (1, 2)], []
        for cycle in range(60):
            stepped = [hover(pilot, epoch_s + cycle / 20, packets) for pilot in pilots]
            packets = [command.packet for command in stepped if command.packet]
        commands.append(stepped[0])
    assert [command.action for command in commands] == [Action.FLY] * 3
    assert all(command.acceleration[0] > 1 for command in commands)


def test_a_head_on_pair_passes_left_side_to_left_side():
    rig = Rig(head_on(sim={"position_error": 0}))
    rig.fly(6.5)
    assert rig.position[0, 1] < rig.position[1, 1] - 1


def test_the_policy_reads_its_neighbours_hidden_states_unless_told_not_to():
    values = []
    for share_hidden in (True, False):
        rig = Rig(mission(((0, 0, 30), (0, 0, 30)), ((0, 9, 30), (0, 9, 30)), policy={"share_hidden": share_hidden}))
        rig.fly(2)
        values.append(rig.pilots[0].route.policy.values.copy())
        assert rig.pilots[0].drone.own.sight.neighbours[0].hidden.any() == share_hidden
    assert np.abs(values[0] - values[1]).max() > 1e-3


def test_the_networks_change_how_a_crowd_flies():
    learned = scenario("doorway-thin", time_limit=15)
    classical = learned.model_copy(update={"policy": type(learned.policy)(mode="classical")})
    assert not np.allclose(*(simulate(flown).world.vehicles.position for flown in (learned, classical)), atol=0.1)


def test_the_lstm_advances_once_a_move_and_not_once_a_cycle():
    pilot, states = Pilot(mission(ALONE), 1), set()
    for cycle in range(40):  # 2 s, and a move of 5 m takes 0.5 s
        hover(pilot, cycle / 20)
        states.add(pilot.route.policy.hidden.tobytes())
    assert len(states) == 4


def test_waypoints_are_passed_in_order():
    waypoints = [(0, 40, 20), (40, 40, 40)]
    flight = simulate(mission(drones=[{"id": 1, "start": (0, 0, 30), "waypoints": waypoints, "goal": (40, 0, 30)}]))
    distances = np.linalg.norm(np.array(flight.world.positions) - waypoints, axis=2)
    assert flight.passed
    assert distances.min(axis=0).max() < 1.5
    assert distances[:, 0].argmin() < distances[:, 1].argmin()


def test_a_goal_changed_in_flight_is_reached_round_a_wall():
    rig = Rig(mission(ALONE, site={"obstacles": [{"shape": "box", "min": (-100, 20, 0), "max": (20, 21, 60)}]}))
    rig.fly(5)
    with pytest.raises(InputError, match=r"inside the obstacle.*keeps its old goal"):
        rig.pilots[0].set_goal((0, 20, 30))
    rig.pilots[0].set_goal((-60, 60, 30))
    rig.fly(50)
    assert rig.pilots[0].arrived
    assert rig.position[0] == pytest.approx([-60, 60, 30], abs=1)
    assert not rig.world.scorer.breaches


def test_a_drone_with_no_way_to_its_new_goal_stops_and_says_so():
    rig = Rig(mission(ALONE, site={"obstacles": [{"shape": "box", "min": (-100, 20, 0), "max": (100, 21, 60)}]}))
    rig.pilots[0].set_goal((0, 60, 30))
    assert Cause.STUCK in rig.fly(13).causes | rig.fly(0.05).causes
    assert not rig.pilots[0].arrived
    assert rig.speed() < 0.5


def test_a_formation_parts_for_an_obstacle_and_forms_again():
    flight = simulate(load_mission(ROOT / "configs/missions/formation.yaml"))
    errors_m, _ = flight.world.scorer.formation_errors_m(np.array(flight.world.positions), -np.inf)
    assert flight.passed
    assert errors_m.max() > 1
    assert errors_m[-150:].max() < 0.6
    assert 0 < flight.summary()["reform_s"] < flight.world.time_s / 2


def test_a_scattered_formation_slows_to_regroup():
    drones = [{"id": index, "start": (-80 + 20 * index, 15 - 15 * index, 30)} for index in range(3)]
    rig = Rig(mission(drones=drones, formation={"shape": "line", "spacing": 15, "goal": (90, 0, 30)}))
    course = rig.pilots[0].drone.course
    rig.fly(1)
    scattered = course.dispersion, course.speed_share
    rig.fly(18)
    assert scattered[0] > 0.3 > 0.05 > course.dispersion
    assert scattered[1] < course.speed_share


@pytest.mark.parametrize(
    "spoil",
    [
        lambda fix: [],
        lambda fix: [Odometry(fix.time_s, (np.nan, 0, 0), fix.velocity, 0.1)],
        lambda fix: [Odometry(fix.time_s, fix.position, (1e300, 0, 0), 0.1)],
        lambda fix: [Odometry(fix.time_s, fix.position[:1], fix.velocity, 0.1)],
        lambda fix: [Odometry(fix.time_s, fix.position, fix.velocity, -1)],
        lambda fix: [Odometry(fix.time_s - 9, fix.position, fix.velocity, 0.1)],
        lambda fix: [Odometry(fix.time_s, None, "fast", 0.1), 42],
    ],
    ids=["none", "nan", "huge", "short", "negative sigma", "old", "nonsense"],
)
def test_without_good_odometry_the_drone_stops_and_goes_on_when_it_returns(spoil):
    rig = Rig(mission(ALONE))
    rig.fly(4)
    command = rig.fly(7, lambda index, fix: spoil(fix))
    assert (command.action, command.causes) == (Action.HOLD, Cause.STALE_STATE)
    assert rig.speed() < 0.05
    assert rig.pilots[0].dropped.total() == 140 * len(spoil(rig.world.senses()[0][1][0]))
    assert rig.fly(20).action is Action.FLY
    assert rig.pilots[0].arrived


def test_a_status_from_the_future_does_not_mask_later_ones():
    pilot = Pilot(mission(ALONE), 1)
    hover(pilot, 0.0, samples=[VehicleStatus(1.7e9, battery=0.9)])
    assert hover(pilot, 0.05, samples=[VehicleStatus(0.05, battery=0.01)]).action is Action.LAND


def test_two_drones_in_one_column_both_land():
    rig = Rig(mission(((0, 0, 15), (0, 0, 15)), ((0, 0, 35), (0, 0, 35))))
    rig.fly(60, lambda index, fix: [fix, VehicleStatus(fix.time_s, battery=0.1)])
    assert rig.position[:, 2].max() < 2.5
    assert not rig.world.scorer.breaches


def test_one_blind_drone_does_not_drive_the_others_off_their_goals():
    rig = Rig(mission(((0, 0, 30), (0, 0, 30)), ((20, 0, 30), (20, 0, 30))))
    rig.fly(60, lambda index, fix: [fix] * index)
    assert rig.world.scorer.at_goal[1]


@pytest.mark.parametrize(
    "fault", [lambda policy: policy.outputs.fill(np.nan), lambda policy: 1 / 0], ids=["nan", "raises"]
)
@pytest.mark.parametrize("network", ["route", "actor"])
def test_when_a_network_fails_the_classical_layers_fly_on(network, fault):
    rig = Rig(head_on())
    policy = rig.pilots[0].route.policy if network == "route" else rig.pilots[0].actor.network
    policy.run = lambda: fault(policy)
    command = rig.fly(20)
    assert (command.action, command.causes) == (Action.CLASSICAL, Cause.POLICY_FAULT)
    assert rig.world.scorer.at_goal.all()
    del policy.run
    assert rig.fly(1.1).action is Action.FLY


@pytest.mark.parametrize("jump_s", [0.3, -0.3])
def test_a_late_cycle_or_a_clock_that_runs_backwards_brakes(jump_s):
    rig = Rig(mission(ALONE))
    rig.fly(3)
    now_s = rig.world.time_s + jump_s
    command = rig.pilots[0].step(now_s, [Odometry(now_s, rig.position[0], rig.velocity[0], 0.2)])
    assert (command.action, command.causes) == (Action.HOLD, Cause.LATE_CYCLE)
    assert command.acceleration[0] == pytest.approx(-2, abs=0.05)


def test_a_low_battery_lands_for_good_while_the_other_drone_arrives():
    rig = Rig(head_on())
    rig.fly(2)
    rig.fly(0.05, lambda index, fix: [fix, VehicleStatus(fix.time_s, battery=0.9 if index else 0.1)])
    command = rig.fly(30, lambda index, fix: [fix, VehicleStatus(fix.time_s, battery=0.2)])
    assert command.action is Action.LAND
    assert rig.position[0, 2] < 2.5
    assert rig.world.scorer.at_goal[1]
    assert not rig.world.scorer.breaches


@pytest.mark.parametrize("outside", [(0, 103, 30), (0, -53, 30)], ids=["bounds", "fence"])
def test_a_drone_blown_across_a_fence_comes_back_and_goes_on(outside):
    fence = {"kind": "exclusion", "polygon": [(-20, -50), (20, -50), (20, -90), (0, -70), (-20, -90)]}
    inside = (0, outside[1] - 8 * np.sign(outside[1]), 30)
    rig = Rig(mission((inside, (40, 0, 30)), site={"fences": [fence]}))
    rig.fly(0.1)
    rig.position[0] = outside
    assert rig.fly(0.2).action is Action.RETURN
    assert rig.fly(35).action is Action.FLY
    assert rig.pilots[0].arrived


def test_peers_give_way_to_a_hand_flown_drone():
    rig = Rig(mission(((-60, 0, 30), (0, 60, 30)), ((0, 0, 30), (0, 0, 30))))
    advance = rig.world.vehicles.advance

    def by_hand():
        rig.world.vehicles.setpoints[0] = (3, 0, 0), (0, 0, 0)
        advance()

    rig.world.vehicles.advance = by_hand
    command = rig.fly(38, lambda index, fix: [fix, VehicleStatus(fix.time_s, in_control=bool(index))])
    assert command.action is Action.RELEASE
    assert rig.position[0, 0] > 45
    assert rig.world.scorer.at_goal[1]
    assert not rig.world.scorer.breaches


def test_an_unknown_drone_or_a_time_that_is_not_a_number_is_refused():
    with pytest.raises(InputError, match="no drone 3"):
        Pilot(head_on(), 3)
    with pytest.raises(InputError, match="now_s"):
        Pilot(head_on(), 1).step(float("nan"))


def test_every_cause_has_a_rule():
    assert set(RULES) == set(Cause)
