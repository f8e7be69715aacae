"""Track: radar and camera detections become tracks, each with its evidence, intent and threat (AG-DRL 4.2)."""

import math
import struct
from collections import Counter
from typing import Annotated

import numpy as np

from volery.failsafe import Cause
from volery.limits import PLAN_STEPS, Limits
from volery.map.field import SiteField, slack
from volery.mission.schema import Detector
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Record, Table, many, one
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import TINY, clamp, norm, unit, vec
from volery.perception.evidence import HIGH_CONFLICT, Mass, fuse
from volery.perception.intent import FEATURES, IntentModel, is_due, judge
from volery.perception.tracks import (
    AGILE,
    MANOEUVRES,
    PURSUE,
    SENSORS,
    Track,
    begin,
    misfit,
    place_at,
    update,
    velocity_of,
)
from volery.samples import Detection, triple
from volery.stages.state import MAX_TRACKS, Body, Drone, Memory, Own, Peer

USUAL = {"radar": Detector(range=80, error=0.5), "camera": Detector(range=50, error=0.3)}
_USUAL_CLEARANCE_M = 5.0  # with a smaller one, the usual errors shrink in proportion
_FASTEST_SCAN_S, _SLOWEST_SCAN_S = 0.1, 1.0
_OLDEST_S = 1.0
_MISSED_SCANS = 3.5  # with no detection, before a sensor's silence is evidence
_ABSENCE = 0.85  # the mass that such silence puts on nothing being there
_SENSOR_ALIVE_S = 2.0
_COASTS_S, _TENTATIVE_SCANS, _CONFIRMED_HITS = 3.0, 3.5, 3
_THREAT_CLEARANCES, _LEAST_CLOSING_SHARE = 4.0, 0.1  # the paper's 20 m and 1 m/s, for 5 m and 10 m/s
_ROW = struct.Struct("7d")
_SENSOR_CONFLICT = Cause.SENSOR_CONFLICT.value


class Eye(Record):
    range_m: float
    sigma_m: float
    cosine: float  # of half the field of view
    period_s: float
    declared: bool
    reported_s: float


class Tracker(Record):
    eyes: Annotated[Table[Eye], Eye, len(SENSORS)]
    model: IntentModel
    features: Annotated[Array, "f8", FEATURES]
    scratch: Annotated[Array, "f8", len(MANOEUVRES)]


@kernel
def _peer_misfit(own: Own, peers: Table[Peer], order: Array, time_s: float, position: Vec, sigma_m: float) -> float:
    """How unlikely a detection is to be of the likeliest peer that is being heard."""
    least = math.inf
    for index in order[: own.contact.count]:
        peer = peers[index]
        age_s = time_s - peer.time_s
        gap = position - vec(peer.position) - vec(peer.velocity) * age_s
        swerve_m = 0.25 * own.limits.thrust * age_s**2 + own.limits.clock_error_s * norm(vec(peer.velocity))
        spread = sigma_m**2 + peer.sigma_m**2 + own.body.sigma_m**2 + swerve_m**2
        if age_s <= own.limits.patience_s and gap @ gap < 22.0 * spread:
            least = min(least, (gap @ gap) / spread + 3.0 * math.log(spread))
    return least


@kernel
def _harmlessness_m(body: Body, position: Vec, velocity: Vec) -> float:
    """How near something will pass, and a little of how far off it is."""
    offset, closing = position - vec(body.position), velocity - vec(body.velocity)
    when_s = max(-(offset @ closing) / max(closing @ closing, TINY), 0.0)
    return norm(offset + closing * when_s) + 0.1 * norm(offset)


@kernel
def _new_slot(own: Own, position: Vec) -> int:
    """A free slot. With none, that of the most harmless track, if this detection is less so; or -1."""
    if own.track_count < MAX_TRACKS:
        own.track_count += 1
        return own.track_count - 1
    slot, most_m = -1, _harmlessness_m(own.body, position, Vec(0.0, 0.0, 0.0))
    for index in range(MAX_TRACKS):
        track = own.tracks[index]
        harmless_m = _harmlessness_m(own.body, vec(track.filters[AGILE].state[0]), velocity_of(track))
        slot, most_m = (index, harmless_m) if harmless_m > most_m else (slot, most_m)
    return slot


@kernel
def _associate(own: Own, peers: Table[Peer], order: Array, site: SiteField, eye: Eye, sensor: int, row: Array) -> None:
    """Give a detection to the likeliest track or peer. If nothing known explains it, it starts a track."""
    time_s, position, radius_m = row[0], vec(row[1:]), row[4]
    slot, least = -1, math.inf
    for index in range(own.track_count):
        track = own.tracks[index]
        cost = misfit(track, time_s, position, eye.sigma_m) + 4.0 * (track.hits < _CONFIRMED_HITS)
        if cost < least and track.seen_s[sensor] != time_s:
            slot, least = index, cost
    if _peer_misfit(own, peers, order, time_s, position, eye.sigma_m) < least:
        return
    if slot >= 0:
        update(own.tracks[slot], time_s, position, eye.sigma_m)
    else:
        on_the_map = slack(site, position, position, 0.0) < 2.0 * eye.sigma_m - own.limits.clearance_m < 0.0
        slot = -1 if on_the_map else _new_slot(own, position)
        if slot < 0:
            return
        begin(own.tracks[slot], time_s, position, eye.sigma_m)
    track = own.tracks[slot]
    track.seen_s[sensor], track.confidence[sensor] = max(track.seen_s[sensor], time_s), row[5]
    track.told_s[sensor] = own.body.time_s
    track.radius_m = max(radius_m, 0.9 * track.radius_m + 0.1 * radius_m)


@kernel
def _evidence(body: Body, track: Track, eye: Eye, sensor: int) -> Mass:
    """A sensor that works, has the track in view and keeps missing it is evidence that nothing is there."""
    unseen_s = body.time_s - track.told_s[sensor]
    if unseen_s <= _MISSED_SCANS * eye.period_s:
        return Mass(track.confidence[sensor], 0.0)
    offset = vec(track.filters[AGILE].state[0]) - vec(body.position)
    facing = Vec(math.cos(body.yaw[0]), math.sin(body.yaw[0]), 0.0)
    in_view = norm(offset) < 0.85 * eye.range_m and unit(offset) @ facing >= eye.cosine
    works = eye.declared or body.time_s - eye.reported_s < _SENSOR_ALIVE_S
    had_time = (
        body.time_s - track.born_s - (max(track.told_s[0], track.told_s[1]) - track.time_s)
        > _MISSED_SCANS * eye.period_s
    )
    return Mass(0.0, _ABSENCE if in_view and works and had_time else 0.0)


@kernel
def _is_threat(limits: Limits, body: Body, track: Track) -> bool:
    """An edge of the threat graph (equation 23). Its radius grows by what closes within the plan's horizon."""
    offset = vec(track.filters[AGILE].state[0]) - vec(body.position)
    closing = (vec(body.velocity) - velocity_of(track)) @ unit(offset)
    closing = (
        max(closing, 0.0)
        + track.belief[PURSUE] * norm(velocity_of(track))
        + math.sqrt(track.filters[AGILE].covariance[1, 1])
    )
    radius_m = _THREAT_CLEARANCES * limits.clearance_m + track.radius_m
    if closing > _LEAST_CLOSING_SHARE * limits.top_speed:
        radius_m += closing * PLAN_STEPS * limits.plan_step_s
    return norm(offset) < radius_m + 0.5 * limits.top_speed**2 / limits.braking


@kernel
def _has_expired(track: Track, tracker: Tracker, now_s: float) -> bool:
    for sensor in range(len(SENSORS)):
        coasts_s = _TENTATIVE_SCANS * tracker.eyes[sensor].period_s + _COASTS_S * (track.hits >= _CONFIRMED_HITS)
        if abs(now_s - track.told_s[sensor]) <= coasts_s:
            return False
    return True


@kernel
def _note_report(eye: Eye, now_s: float) -> None:
    """The rate of a sensor that the mission does not declare is learned. Gaps may only mean an empty sky."""
    if not eye.declared and now_s > eye.reported_s:
        eye.period_s = clamp(min(now_s - eye.reported_s, 1.3 * eye.period_s), _FASTEST_SCAN_S, _SLOWEST_SCAN_S)
    eye.reported_s = now_s


@kernel
def _is_double(own: Own, peers: Table[Peer], order: Array, index: int) -> bool:
    """Whether a track has turned out to be a peer that is now heard, or the same thing as an older track."""
    track = own.tracks[index]
    motion = track.filters[AGILE]
    position = vec(motion.state[0]) + vec(motion.state[1]) * (own.body.time_s - track.time_s)
    near_m = min(
        3.0 * math.sqrt(motion.covariance[0, 0]) + 0.3 * own.limits.separation_m, 0.6 * own.limits.separation_m
    )
    alike = 3.0 * math.sqrt(motion.covariance[1, 1]) + 0.1 * own.limits.top_speed
    for place in order[: own.contact.count]:
        peer = peers[place]
        heard = own.body.time_s - peer.time_s <= own.limits.patience_s
        if (
            heard
            and norm(vec(peer.here) - position) < near_m
            and norm(vec(peer.velocity) - vec(motion.state[1])) < alike
        ):
            return True
    for other in range(own.track_count):
        older = own.tracks[other]
        there = place_at(older, own.body.time_s)
        senior = older.hits > track.hits or (older.hits == track.hits and other < index)
        if senior and norm(there - position) < 0.6 * near_m and norm(velocity_of(older) - vec(motion.state[1])) < alike:
            return True
    return False


@kernel
def _track(
    memory: Memory, peers: Table[Peer], order: Array, site: SiteField, trackers: Table[Tracker], rows: Array
) -> int:
    """Rows hold time, position, radius, confidence and sensor. Returns twice the bad rows, plus 1 for a conflict."""
    own, tracker, bad = memory[0], trackers[0], 0
    limits, body = own.limits, own.body
    for row in rows:
        timely = -limits.cycle_s - limits.clock_error_s <= body.time_s - row[0] <= _OLDEST_S
        if timely and norm(vec(row[1:]) - vec(body.position)) < 1e5 and 0.0 <= row[4] < 1e3 and 0.0 <= row[5] <= 1.0:
            _note_report(tracker.eyes[int(row[6])], body.time_s)
            _associate(own, peers, order, site, tracker.eyes[int(row[6])], int(row[6]), row)
        else:
            bad += 1
    conflict = False
    for index in range(own.track_count - 1, -1, -1):
        track = own.tracks[index]
        if _has_expired(track, tracker, body.time_s) or _is_double(own, peers, order, index):
            own.track_count -= 1
            own.tracks[index] = own.tracks[own.track_count]
            continue
        mass, track.conflict = fuse(
            _evidence(body, track, tracker.eyes[0], 0), _evidence(body, track, tracker.eyes[1], 1)
        )
        track.existence = mass.present + 0.5 * (1.0 - mass.present - mass.absent)
        if track.hits >= _CONFIRMED_HITS:  # something that was really there is not gone because it is hidden
            track.existence = max(track.existence, 0.5)
        if is_due(track):
            judge(tracker.model, track, vec(body.position), vec(body.velocity), tracker.features, tracker.scratch)
        track.is_threat = _is_threat(limits, body, track)
        conflict |= track.is_threat and track.conflict > HIGH_CONFLICT
    return 2 * bad + conflict


class TrackStage:
    def __init__(self, drone: Drone, model: IntentModel | None) -> None:
        trackers = many(Tracker, 1)
        if model is not None:
            trackers[0].model = model
        for index, name in enumerate(SENSORS):
            declared = getattr(drone.mission.sensors, name)
            sensor = declared or USUAL[name]
            cosine = math.cos(math.radians(sensor.field_of_view) / 2) - 1e-9
            trackers[0].eyes[index] = one(
                Eye,
                range_m=sensor.range,
                sigma_m=sensor.error
                * (1.0 if declared else min(drone.mission.safety.clearance / _USUAL_CLEARANCE_M, 1.0)),
                cosine=cosine,
                period_s=1 / sensor.rate_hz if declared else _SLOWEST_SCAN_S,
                declared=bool(declared),
                reported_s=-math.inf,
            )
        self._rows = bytearray()
        self._nothing = np.empty((0, 7))
        self._track = bound(_track, drone.memory, drone.peers, drone.order, drone.site, trackers, then=(self._nothing,))
        self.dropped: Counter[str] = Counter()

    def take(self, sample: Detection, now_s: float) -> None:
        numbers = sample.time_s, *triple(sample.position), sample.radius, sample.confidence
        self._rows += _ROW.pack(*map(float, numbers), SENSORS.index(sample.sensor))

    def run(self) -> int:
        rows = self._nothing
        if self._rows:
            rows, self._rows = np.ndarray((len(self._rows) // _ROW.size, 7), float, self._rows), bytearray()
        bad, conflict = divmod(self._track(rows), 2)
        if bad:
            self.dropped["bad_sample"] += bad
        return _SENSOR_CONFLICT if conflict else 0
