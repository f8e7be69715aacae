import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT, Rig, head_on, mission, scenario
from volery import Odometry, VehicleStatus, load_mission
from volery.failsafe import Action, Cause
from volery.limits import derive_limits
from volery.numeric.records import one
from volery.numeric.vec_type import Vec
from volery.stages.reach import reach_along
from volery.stages.state import Peer
from volery_sim.adversaries import ADVERSARIES, ram_nearest, remove_barrier
from volery_sim.margins import speed_cap
from volery_sim.random_missions import random_mission
from volery_sim.simulate import simulate


def at_most(vector, length):
    return vector * min(1, length / (np.linalg.norm(vector) + 1e-12))


@given(st.integers(0, 10_000), st.floats(0.05, 3))
def test_a_peers_reach_holds_its_stopping_segment_whatever_it_does(seed, age_s):
    rng, limits = np.random.default_rng(seed), derive_limits(head_on())
    lead_velocity = at_most(rng.normal(0, 5, 3), 10)
    velocity = at_most(lead_velocity - limits.lag_s * at_most(rng.normal(0, 2, 3), 2), 10)
    peer = one(Peer, velocity=velocity, lead_velocity=lead_velocity, least_free_s=age_s, most_free_s=age_s)
    for direction in (at_most(rng.normal(0, 99, 3), 1) for _ in range(6)):
        control = at_most(9 * direction + rng.normal(0, 2, 3), 2)
        position, lead, speed, step_s = np.zeros(3), velocity * limits.lag_s, lead_velocity, age_s / 300
        for _ in range(300):
            after = at_most(speed + control * step_s, 10)
            position, lead = (position + (lead - position) * step_s / limits.lag_s, lead + (speed + after) * step_s / 2)
            speed = after
        stop = lead + speed * np.linalg.norm(speed) / (2 * limits.braking)
        assert (np.array([position, lead, stop]) @ direction).max() <= reach_along(limits, peer, Vec(*direction)) + 0.03


# The first three are agile vehicles on slow loops, where commands are followed least exactly.
@pytest.mark.parametrize("seed", [84, 127, 193, *range(12)])
@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_no_policy_causes_a_breach_in_a_random_mission(seed, adversary):
    assert simulate(random_mission(seed), seed, tamper=ADVERSARIES[adversary]).world.scorer.breaches == []


@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_the_same_flights_breach_without_the_barrier(adversary):
    def unguarded(pilot):
        ADVERSARIES[adversary](pilot)
        remove_barrier(pilot)

    flights = [simulate(random_mission(seed), seed, tamper=unguarded) for seed in range(4)]
    assert all(flight.world.scorer.breaches for flight in flights)
    assert {breach.kind for flight in flights for breach in flight.world.scorer.breaches} >= {"separation", "fence"}


@pytest.mark.parametrize(
    "name",
    sorted(
        path.stem
        for path in ROOT.glob("configs/benchmarks/*.yaml")
        if "100." not in path.name and "1024" not in path.name and path.stem != "intruders"
    ),
)
def test_everyone_arrives_with_no_breach_in_each_benchmark(name):
    summary = simulate(scenario(name), 7).summary()
    assert (summary["breaches"], summary["arrived"]) == (0, summary["drones"] - summary["without_radio"])


def test_among_intruders_everyone_arrives_99_percent_stay_clear_and_nothing_else_is_breached():
    worlds = [simulate(scenario("intruders"), seed).world for seed in range(7, 11)]
    kinds = [breach.kind for world in worlds for breach in world.scorer.breaches]
    assert all(world.everyone_there for world in worlds)
    assert set(kinds) <= {"intruder"}
    assert len(kinds) <= 0.01 * sum(len(world.mission.drones) for world in worlds)


@pytest.mark.parametrize("name", ["field", "room", "survey", "blind"])
def test_the_example_missions_pass(name):
    assert simulate(load_mission(ROOT / f"configs/missions/{name}.yaml")).passed


def test_a_short_range_caps_the_speed_so_that_strangers_at_full_tilt_stop_in_time():
    flown = mission(
        ((-95, 0, 30), (95, 0, 30)),
        ((95, 0, 30), (-95, 0, 30)),
        link={"range": 50},
        sim={"delay": 1.3, "time_limit": 40},
    )
    flight = simulate(flown, tamper=ram_nearest)
    assert 5 < np.asarray(flight.world.scorer.scores)["top_speed"].max() < speed_cap(flown)["fastest"] + 0.1 < 7
    assert not flight.world.scorer.breaches


def test_a_taller_separation_holds_above_and_below():
    flown = mission(
        ((0, 0, 5), (0, 0, 55)),
        ((0, 0, 55), (0, 0, 5)),
        safety={"vertical_separation": 15},
        sim={"time_limit": 20, "position_error": 0},
    )
    heights = np.array(simulate(flown, tamper=ram_nearest).world.positions)[:, :, 2]
    assert 15 <= (heights[:, 1] - heights[:, 0]).min() < 18


@pytest.mark.parametrize("conditions", [{}, {"delay": 0.3, "loss": 0.3}], ids=["good link", "bad link"])
def test_drones_that_start_inside_each_others_margin_part_and_finish(conditions):
    routes = [((5.1 * (index - 1), 0, 30), (40 * (1 - index), 20, 30)) for index in range(3)]
    assert simulate(mission(*routes, sim=conditions)).passed


def test_contradictory_constraints_give_a_finite_logged_stop():
    rig = Rig(
        mission(
            ((0, 0, 30), (80, 0, 30)), site={"obstacles": [{"shape": "box", "min": (-30, 35, 0), "max": (30, 45, 60)}]}
        )
    )
    rig.fly(2)
    command = rig.fly(0.05, lambda index, fix: [Odometry(fix.time_s, (0, 25, 30), (0, 9, 0), 0.2)])
    assert Cause.CONTRADICTION in command.causes
    assert command.acceleration[1] < -1.9
    assert rig.pilots[0].barrier.binding is not None


def test_a_blackout_stops_the_fleet_and_its_end_frees_it():
    rig = Rig(head_on(sim={"faults": [{"kind": "blackout", "start": 2, "duration": 15}]}))
    command = rig.fly(12)
    assert (command.action, command.causes) == (Action.HOLD, Cause.LOST_PEERS)
    assert max(rig.speed(0), rig.speed(1)) < 0.3
    rig.fly(25)
    assert rig.world.scorer.at_goal.all()
    assert not rig.world.scorer.breaches


def test_relays_carry_two_drones_past_each_other_when_only_their_link_is_down():
    routes = [((-40, 0, 30), (40, 0, 30)), ((40, 0, 30), (-40, 0, 30)), ((0, 60, 30), (0, 60, 30))]
    flight = simulate(mission(*routes, sim={"faults": [{"kind": "links", "drones": [1, 2]}]}))
    assert flight.passed
    assert flight.summary()["failsafe_cycles"].get("lost_peers", 0) == 0
    assert flight.world.time_s < 18


def test_two_drones_alone_never_take_each_other_for_parked_and_fly_on():
    rig = Rig(head_on(sim={"faults": [{"kind": "links", "drones": [1, 2], "start": 1}]}))
    rig.fly(60)
    assert [command.action for command in rig.commands] == [Action.HOLD] * 2
    assert rig.position[0, 0] < -20 < 20 < rig.position[1, 0]


def test_a_drone_that_stops_where_a_dead_radio_might_be_backs_out():
    flight = simulate(scenario("outage-dead", faults=[{"kind": "dead", "start": 5}]), 1)
    assert flight.passed


def test_a_velocity_bias_does_not_walk_a_holding_drone_away():
    rig = Rig(head_on(sim={"faults": [{"kind": "blackout"}], "position_error": 0.05}))
    rig.fly(6)
    held = rig.position.copy()
    rig.fly(120, lambda index, fix: [Odometry(fix.time_s, fix.position, fix.velocity + np.array([0, 0, 0.05]), 0.05)])
    assert np.abs(rig.position - held).max() < 0.5


def test_the_scorer_sees_a_breach_between_two_cycles():
    flown = mission(
        ((-3, 0, 30), (9, 0, 30)),
        ((0, 0.05, 30), (0, 9, 30)),
        safety={"separation": 0.1},
        control={"rate_hz": 2},
        link={"rate_hz": 2},
    )
    world = Rig(flown).world
    world.vehicles.velocity[0] = world.vehicles.setpoints[0, 0] = (11, 0, 0)
    world.advance()
    assert [(breach.kind, breach.drones) for breach in world.scorer.breaches] == [("separation", (1, 2))]


def test_the_simulated_link_has_the_loss_bursts_and_delay_asked_for():
    world = Rig(head_on(sim={"delay": 0.3, "jitter": 0.05, "loss": 0.3})).world
    hops = [world.radio.hops(0, 0, world.vehicles.position) for _ in range(30_000)]
    lost = np.array([not hop for hop in hops])
    assert lost.mean() == pytest.approx(0.3, abs=0.015)
    assert lost.sum() / (lost[1:] & ~lost[:-1]).sum() == pytest.approx(3, abs=0.15)
    assert {hop[0][1] for hop in hops if hop} == {7}


def test_a_row_that_starts_at_the_very_separation_does_not_follow_its_noise_into_a_breach():
    flown = mission(*[((5.05 * index, 0, 30), (20 * index - 30, 50, 30)) for index in range(5)])
    assert all(simulate(flown, seed).passed for seed in range(6))


@pytest.mark.parametrize("start_s", [3, 4, 5, 6])
def test_drones_that_lose_the_radio_as_they_draw_apart_do_not_turn_back_blind(start_s):
    drones = [
        {"id": index, "start": (4 * side, 0, 30), "waypoints": [(22 * side, 0, 30)], "goal": (-30 * side, 0, 30)}
        for index, side in enumerate((1, -1))
    ]
    faults = [{"kind": "blackout", "start": start_s - 1, "duration": 25}]
    assert simulate(mission(drones=drones, link={"range": 50}, sim={"faults": faults})).passed


def test_drones_that_leave_each_others_range_on_a_bad_link_fly_on():
    flown = mission(
        ((-95, 0, 30), (95, 0, 30)), ((95, 0, 30), (-95, 0, 30)), link={"range": 50}, sim={"delay": 0.3, "loss": 0.3}
    )
    assert all(simulate(flown, seed).passed for seed in range(20))


def test_a_drone_handed_back_holds_where_it_is():
    rig = Rig(head_on(sim={"faults": [{"kind": "blackout"}]}))
    rig.fly(6)
    for _ in range(600):  # carried sideways, too slowly to count as moving
        rig.position[0, 1] += 0.0125
        rig.fly(0.05, lambda index, fix: [fix, VehicleStatus(fix.time_s, in_control=bool(index))])
    left = rig.position[0].copy()
    assert rig.fly(30, lambda index, fix: [fix, VehicleStatus(fix.time_s)]).action is Action.HOLD
    assert np.linalg.norm(rig.position[0] - left) < 0.5
