import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given
from hypothesis import strategies as st

from helpers import Rig, head_on, hover, mission, scenario
from volery import Detection, Pilot, load_bundle
from volery.failsafe import Action, Cause
from volery.numeric.records import one
from volery.numeric.vec_type import Vec
from volery.perception.evidence import Mass, fuse
from volery.perception.forecast import forecast, habitual_offset, learn
from volery.perception.intent import believe
from volery.perception.tracks import MANOEUVRES, Track, begin, update, velocity_of
from volery_sim.encounters import encounters
from volery_sim.simulate import simulate

EYES = {"radar": {"range": 80, "error": 0.5}, "camera": {"range": 50, "error": 0.3}}
ACROSS = ((-90, 0, 30), (90, 0, 30))


@pytest.mark.parametrize(
    ("first", "second", "expected", "conflict"),
    [
        # Dempster's rule: (0.48 + 0.16 + 0.06) and (0.02 + 0.02 + 0.02), over 1 - 0.22.
        ((0.8, 0.1), (0.6, 0.2), (0.70 / 0.78, 0.06 / 0.78), 0.22),
        ((0.8, 0.0), (0.0, 0.85), (0.12 / 0.32, 0.17 / 0.32), 0.68),
        # Yager's rule: nothing is scaled up, so 0.72 more is left undecided.
        ((0.9, 0.0), (0.0, 0.8), (0.18, 0.08), 0.72),
        ((1.0, 0.0), (0.0, 1.0), (0.0, 0.0), 1.0),
    ],
)
def test_evidence_is_fused_as_worked_by_hand_on_both_sides_of_the_threshold(first, second, expected, conflict):
    mass, found = fuse(Mass(*first), Mass(*second))
    assert (*mass, found) == pytest.approx((*expected, conflict))


@given(st.lists(st.integers(0, len(MANOEUVRES) - 1), min_size=1, max_size=30))
def test_the_belief_is_hmmlearns_forward_pass(answers):
    model, belief, reference = load_bundle().intent, np.zeros(len(MANOEUVRES)), CategoricalHMM(len(MANOEUVRES))
    reference.startprob_ = model.first_belief
    reference.transmat_ = model.transitions
    reference.emissionprob_ = model.emissions
    for index, answer in enumerate(answers):
        believe(model, belief, answer, index == 0, np.zeros(len(MANOEUVRES)))
    assert belief == pytest.approx(reference.predict_proba(np.array(answers)[:, None])[-1])


def test_the_shipped_models_name_held_out_manoeuvres():
    played = encounters(4242, 400, load_bundle().intent)
    assert np.concatenate([each.beliefs.argmax(axis=1) == each.labels for each in played]).mean() > 0.88


def test_the_forecast_follows_a_turn_and_a_pursuer():
    def circle(time_s):
        return Vec(10 * np.cos(0.5 * time_s), 10 * np.sin(0.5 * time_s), 0.0)

    track, quarry, still = one(Track), Vec(0.0, 0.0, 60.0), Vec(0.0, 0.0, 0.0)
    begin(track, 0.0, circle(0), 0.02)
    for time_s in np.arange(1, 101) / 10:
        update(track, time_s, circle(time_s), 0.02)
        if round(10 * time_s) % 2:
            learn(track, quarry)
    ours = forecast(track, 1.0, quarry, habitual_offset(track)) - circle(11)
    straight = circle(10) + velocity_of(track) - circle(11)
    assert ours @ ours < 0.1 * (straight @ straight)
    track.belief[:] = np.eye(len(MANOEUVRES))[MANOEUVRES.index("pursue")]
    assert forecast(track, 6.0, quarry, still).z > 20


def tracks_of(pilot):
    return pilot.drone.own.tracks[: pilot.drone.own.track_count]


def test_two_sensors_and_missed_scans_give_one_track_for_each_thing():
    intruders = [
        {"manoeuvre": "cruise", "appears": 3, "distance": 60},
        {"manoeuvre": "cross", "appears": 3, "distance": 60},
    ]
    rig = Rig(mission(ACROSS, sensors=EYES, sim={"intruders": intruders, "detection_chance": 0.7, "false_alarms": 0}))
    rig.fly(7)
    places = np.array([track.filters[0].state[0] for track in tracks_of(rig.pilots[0])])
    assert len(places) == 2
    assert np.linalg.norm(places[:, None] - rig.world.intruders.states[:, 0], axis=2).min(axis=0).max() < 1.5


def test_a_heard_peer_is_not_counted_twice_and_a_silent_one_is_tracked():
    still = [((east, 0, 30),) * 2 for east in (0, 20)]
    rig = Rig(
        mission(*still, sensors=EYES, sim={"false_alarms": 0, "faults": [{"kind": "mute", "drones": [2], "start": 5}]})
    )
    rig.fly(5)
    assert len(tracks_of(rig.pilots[0])) == 0
    rig.fly(5)
    assert [track.filters[0].state[0] for track in tracks_of(rig.pilots[0])] == [pytest.approx(rig.position[1], abs=1)]


def test_false_alarms_fade_and_hardly_slow_a_flight():
    times_s = [simulate(mission(ACROSS, sensors=EYES, sim={"false_alarms": rate})).world.time_s for rate in (0, 0.5)]
    assert times_s[1] < 1.08 * times_s[0]


def test_a_threat_that_only_one_working_sensor_sees_makes_the_drone_cautious():
    conditions = {"intruders": [{"manoeuvre": "hover", "appears": 5}], "sensor_faults": [{"sensor": "camera"}]}
    rig = Rig(mission(ACROSS, sensors=EYES, sim=conditions))
    command = rig.fly(8)
    assert (command.action, command.causes) == (Action.CAUTION, Cause.SENSOR_CONFLICT)
    assert min((rig.fly(0.05), rig.speed())[1] for _ in range(60)) < 8
    rig.fly(30)
    assert rig.world.everyone_there
    assert not rig.world.scorer.breaches


@pytest.mark.parametrize(("distance_m", "closing"), [(70, 5), (45, 5), (30, 0)])
def test_the_first_evasive_command_comes_within_three_cycles_of_the_first_detection(distance_m, closing):
    rig = Rig(mission(ACROSS, sim={"position_error": 0}))
    rig.fly(7)
    first_s, first_east = rig.world.time_s, rig.position[0, 0] + distance_m

    def seeing(index, fix):
        place = (first_east - closing * (rig.world.time_s - first_s), 0, 30)
        return [fix, *[Detection(fix.time_s, "radar", place, 1.0, 0.9)] * (rig.world.cycle % 2 == 0)]

    assert np.linalg.norm(rig.commands[0].acceleration) < 0.05
    assert max(np.linalg.norm(rig.fly(0.05, seeing).acceleration[1:]) for _ in range(3)) > 0.5


@pytest.mark.parametrize("manoeuvre", MANOEUVRES)
def test_each_kind_of_intruder_is_evaded(manoeuvre):
    flown = mission(ACROSS, sensors=EYES, sim={"intruders": [{"manoeuvre": manoeuvre, "speed": 4, "distance": 55}]})
    blind = flown.model_copy(update={"sensors": type(flown.sensors)()})
    assert simulate(flown).passed
    if manoeuvre != "pursue":
        summary = simulate(blind).summary()
        assert (summary["breaches"], summary["intruder_breaches"]) == (1, 1)


def test_a_sinking_drone_does_not_dodge_towards_the_floor():
    flown = scenario("intruders", shuffle_goals=False, time_limit=10)
    lone = flown.drones[0].model_copy(update={"start": (-15, 50, 20), "goal": (175, 50, 20)})
    worlds = [simulate(flown.model_copy(update={"drones": (lone,)}), seed).world for seed in range(10)]
    assert np.median([world.scorer.least_intruder_m for world in worlds]) > flown.safety.clearance


def test_a_hovering_drone_dodges_without_closing_on_its_neighbours():
    rig = Rig(mission(*[((0, north, 30),) * 2 for north in (0, -9, 9)]))

    def seeing(index, fix):
        return [fix, Detection(fix.time_s, "radar", (50 - 5 * rig.world.time_s, 0, 30), 1.0, 0.9)]

    gaps_m = [
        (rig.fly(0.05, seeing), np.linalg.norm(rig.position - (50 - 5 * rig.world.time_s, 0, 30), axis=1))[1]
        for _ in range(500)
    ]
    assert np.min(gaps_m) > 1 + 5
    assert not rig.world.scorer.breaches
    assert rig.world.everyone_there


def test_a_camera_sees_only_what_is_ahead_in_range_and_not_hidden():
    others = [(20, 0, 30), (-20, 0, 30), (70, 5, 30), (30, 20, 30)]
    screen = {"obstacles": [{"shape": "sphere", "center": (21, 14, 30), "radius": 1}]}
    sensors, perfect = {"camera": EYES["camera"] | {"field_of_view": 90}}, {"detection_chance": 1, "false_alarms": 0}
    world = Rig(
        mission(*[(place, place) for place in [(0, 0, 30), *others]], site=screen, sensors=sensors, sim=perfect)
    ).world
    assert [sample.position for sample in world.senses()[0][1][1:]] == [pytest.approx(others[0], abs=1.5)]


@pytest.mark.parametrize(
    "change",
    [
        {"sensor": "sonar"},
        {"position": (0, np.inf, 0)},
        {"position": (1, 2)},
        {"radius": -1},
        {"confidence": 2},
        {"time_s": -9.0},
    ],
    ids=str,
)
def test_a_bad_detection_is_dropped_and_counted(change):
    pilot = Pilot(head_on(), 1)
    fields = {"time_s": 0.0, "sensor": "radar", "position": (0, 0, 30), "radius": 1, "confidence": 1}
    hover(pilot, 0.0, samples=[Detection(**fields | change)])
    assert (pilot.dropped, len(tracks_of(pilot))) == ({"bad_sample": 1}, 0)


@pytest.mark.parametrize(
    ("late_s", "every", "posts"), [(0.8, 2, 0), (0.0, 20, 0), (0.0, 2, 80)], ids=["late", "1 Hz", "clutter"]
)
def test_an_undeclared_radar_that_is_late_slow_or_cluttered_still_saves_the_drone(late_s, every, posts):
    rig = Rig(mission(ACROSS))
    clutter = [(4 * (index // 2) - 80, 30 * (-1) ** index, 30) for index in range(posts)]

    def seeing(index, fix):
        places = [*clutter, (90 - 5 * (rig.world.time_s - late_s), 0, 30)] * (rig.world.cycle % every == 0)
        near = [place for place in places if np.linalg.norm(place - fix.position) < 80]
        return [fix, *(Detection(fix.time_s - late_s, "radar", place, 1.0, 0.9) for place in near)]

    gaps_m = [
        (rig.fly(0.05, seeing), np.linalg.norm(rig.position - (90 - 5 * rig.world.time_s, 0, 30)))[1]
        for _ in range(400)
    ]
    assert min(gaps_m) > 1 + 5


def test_indoors_an_intruder_beside_a_peer_is_not_taken_for_it():
    small = {"safety": {"separation": 0.3, "clearance": 0.3}, "vehicle": {"max_speed": 1}}
    rig = Rig(mission(((0, 0, 1), (0, 0, 1)), ((2, 0.8, 1), (2, 0.8, 1)), **small))
    rig.fly(1, lambda index, fix: [fix, Detection(fix.time_s, "radar", (2, 0, 1), 0.05, 0.9)])
    assert len(tracks_of(rig.pilots[0])) == 1
