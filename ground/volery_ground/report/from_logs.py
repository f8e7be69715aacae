"""The story of a flight that only the drones' own logs tell of."""

import numpy as np

from volery.mission.schema import Mission
from volery.numeric.records import Array
from volery.onboard.columns import floorless
from volery_ground.report import digests
from volery_ground.report.fleet_logs import FleetLogs
from volery_ground.report.story import Story, Verdict
from volery_ground.verdict import breaches_of, closest_rows, listed
from volery_sim.scorer import Scorer

_GAP_S = 1.0  # a position is not guessed across a longer one


def _resampled(logs: FleetLogs, mission: Mission) -> tuple[Array, Array]:
    """The fleet's times, and each drone's position, velocity and whether it is airborne. NaN where it has no log."""
    rate_hz, places = mission.control.rate_hz, {drone.id: place for place, drone in enumerate(mission.drones)}
    times_s = np.unique(np.concatenate([np.round(leg.times_s * rate_hz) for leg in logs.legs])) / rate_hz
    states = np.full((len(times_s), len(places), 7), np.nan)
    for leg in logs.legs:
        known_s, firsts = np.unique(leg.times_s, return_index=True)
        nearest = np.interp(times_s, known_s, np.arange(len(known_s))).round().astype(int)
        covered = abs(known_s[nearest] - times_s) <= np.where(
            (times_s < leg.start_s) | (times_s > leg.end_s), 1 / rate_hz, _GAP_S
        )
        for index, values in enumerate(leg.state[firsts].T):
            states[covered, places[leg.log.drone_id], index] = np.interp(times_s[covered], known_s, values)
    return times_s, states


def _scored(mission: Mission, times_s: Array, states: Array) -> Scorer:
    """A drone with no log at some time is left out of the separation then."""
    from_the_ground = (states[..., 6] < 0.5).any()
    scorer = Scorer(mission.model_copy(update={"site": floorless(mission)}) if from_the_ground else mission)
    track, was_known = np.array([[drone.start for drone in mission.drones]] * 2), np.zeros(len(mission.drones), bool)
    for time_s, state in zip(times_s, states, strict=True):
        known = np.isfinite(state).all(axis=1)
        track[0], track[1, known] = track[1], state[known, :3]
        track[0, ~was_known], was_known = track[1, ~was_known], known
        scorer.observe(time_s, track, np.nan_to_num(state[:, 3:6]), ~known | (state[:, 6] < 0.5))
    return scorer


def story_of(logs: FleetLogs, recovered: list[str]) -> Story:
    mission, legs = logs.legs[0].log.mission, logs.legs
    times_s, states = _resampled(logs, mission)
    zero_s, times_s = times_s[0], times_s - times_s[0]
    scorer = _scored(mission, times_s, states)
    logged, closest = {leg.log.drone_id for leg in legs}, scorer.closest
    missing = [str(drone.id) for drone in mission.drones if drone.id not in logged]
    cut = [leg for leg in legs if leg.ends_aloft and (not leg.arrived or leg.end_s < zero_s + times_s[-1] - _GAP_S)]
    early, jumped = ([str(leg.log.drone_id) for leg in each] for each in (cut, [leg for leg in legs if leg.lost_aloft]))
    has_holes = missing or early or jumped or logs.unreadable
    verdict: Verdict = "breach" if scorer.breaches else "incomplete" if has_holes else "no breach"
    rows = [
        ("Breaches", breaches_of(scorer)),
        ("No log from", listed(missing)),
        ("Log ends in the air", listed(early)),
        ("Told only from a jump of its clock", listed(jumped)),
        ("Unreadable", listed([str(path) for path in logs.unreadable])),
        ("Arrived", f"{len({leg.log.drone_id for leg in legs if leg.arrived})} of {len(logged)}"),
        *closest_rows(mission, scorer),
        ("Length", f"{times_s[-1]:.1f} s, from fleet time {zero_s:.2f}"),
        ("Mission", legs[0].log.metadata["mission"]),
        ("Bundle", listed(sorted({leg.log.metadata["bundle"] or "none" for leg in legs}))),
        ("Cut short, and recovered", listed(recovered)),
        ("Of another flight or mission", listed([str(path) for path in logs.left_out])),
        ("Method", "Each drone's own estimate of where it was. The truth differs by the estimates' errors."),
    ]
    return Story(
        title=mission.name or "Volery flight",
        verdict=verdict,
        rows=[(name, value) for name, value in rows if value],
        scenery=digests.scenery_of(mission, scorer),
        motion=digests.motion_of(mission, times_s, states[..., :3]),
        required_m=mission.safety.separation,
        separations=digests.binned(times_s, np.array(scorer.separations_m))[0],
        approach=digests.approach_of(scorer, logs.knowledge(closest.ids, zero_s + closest.time_s) if closest else {}),
        health=logs.health(zero_s),
        events=sorted(
            (max(time_s - zero_s, 0.0), leg.log.drone_id, words) for leg in legs for time_s, words in leg.events
        ),
    )
