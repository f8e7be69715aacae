"""All that runs on the companion computer, but for its I/O: the monotonic time and bytes go in, and bytes come out."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from volery.autopilot.firmware import FIRMWARES
from volery.autopilot.telemetry import Telemetry
from volery.autopilot.vehicle import Vehicle, streams_for
from volery.clocks import FleetClock
from volery.link.packet import ENVELOPE
from volery.machine import software
from volery.onboard.messages import Answer, Beacon, Order, Phase, Request, Status, decode, encode
from volery.onboard.neighbours import BEACON_PERIOD_S
from volery.onboard.readiness import reasons_to_stay
from volery.onboard.roster import Roster
from volery.onboard.sortie import Sortie
from volery.onboard.vitals import Vitals
from volery.pilot import Pilot

LEAST_FREE_BYTES = 200 << 20
_REMEMBERED_ORDERS = 64

Parcel = tuple[bytes, list[int] | None]  # and the places of the drones that it is for, or None for all


class Companion:
    def __init__(self, roster: Roster, pilot: Pilot, session: str, release: str = "") -> None:
        """`session` tells this process from any before it."""
        mission, member, self._session = roster.mission, roster.member(pilot.drone_id), session
        self._runtime, self._release = "{volery}+{source:.6}".format(**software()), release
        firmware, raw = FIRMWARES[member.autopilot], member.navigation == "raw"
        assert mission.site.origin
        self._origin, limits = mission.site.origin, pilot.drone.limits
        range_m = mission.sensors.range.range if mission.sensors.range else 0.0
        telemetry = Telemetry(self._origin, raw=raw, position_sigma=member.position_sigma, range_m=range_m)
        streams = streams_for(
            firmware, limits, gps=not member.position_sigma, raw=raw, ranging=bool(mission.sensors.range)
        )
        self.vehicle = Vehicle(firmware, member.system_id, limits, telemetry, streams)
        self.sortie, self.vitals, self.clock = Sortie(mission, pilot, self.vehicle), Vitals(), FleetClock()
        self._from_gps = roster.file.time == "gps"
        self._fingerprints = roster.fingerprints
        self._most_error_s = limits.clock_error_s / 2
        if self._from_gps:
            self.clock.source = self.vehicle.utc
        self._answers: dict[str, Answer] = {}
        self._dropped: Counter[str] = Counter()
        self._obeyed_s, self._beacon_s, self._told = -math.inf, -math.inf, (Phase.WAITING, False)

    def _fleet_s(self, now_s: float) -> float | None:
        return now_s + self.clock.offset_s if self.clock.error_s(now_s) < 1.0 else None

    def _beacon(self, now_s: float) -> Beacon:
        estimate = self.sortie.estimate(now_s)
        known = estimate is not None and max(map(abs, estimate.position)) < 1e7
        return Beacon(
            phase=self.sortie.phase,
            airborne=self.sortie.airborne,
            time_s=self._fleet_s(now_s),
            position=estimate.position if estimate and known else None,  # type: ignore[arg-type]
            velocity=estimate.velocity if estimate else None,  # type: ignore[arg-type]
            sigma_m=estimate.position_sigma if estimate else 0.0,
            fingerprints=self._fingerprints,
        )

    def _sort(self, heard: Iterable[tuple[int, bytes]], now_s: float) -> list[bytes]:
        """Take the beacons, and return the packets."""
        packets = []
        for place, data in heard:
            if data[:1] == ENVELOPE[:1]:
                packets.append(data)
            elif beacon := decode(Beacon, data):
                self.sortie.neighbours.take(place, beacon, now_s, self._fleet_s(now_s))
            else:
                self._dropped["malformed_beacon"] += 1
        return packets

    def step(self, now_s: float, heard: Iterable[tuple[int, bytes]]) -> list[Parcel]:
        """One cycle. `heard` holds each sender's place in the fleet, and what it sent."""
        sortie, clock, parcels = self.sortie, self.clock, list[Parcel]()
        # A process that starts in the air has no time yet, and nothing that a jump could harm.
        fleet_s = clock.follow(now_s, flying=sortie.has_begun and sortie.phase < Phase.LANDED)
        packets, samples = self._sort(heard, now_s), self.vehicle.telemetry.samples(clock.offset_s)
        command = sortie.step(now_s, fleet_s, samples, packets, timely=clock.error_s(now_s) <= self._most_error_s)
        if command and command.packet and sortie.pilot.has_been_located:
            parcels.append((command.packet, sortie.neighbours.audience(sortie.pilot.drone, now_s)))
        if sortie.phase is Phase.FLYING:
            self.vitals.note_ages(sortie.pilot.drone)
        if now_s - self._beacon_s >= BEACON_PERIOD_S or self._told != (sortie.phase, sortie.airborne):
            self._beacon_s, self._told = now_s, (sortie.phase, sortie.airborne)
            parcels.append((encode(self._beacon(now_s)), None))
        everyone = len(sortie.ids) - 1
        self.vitals.sent_bytes += sum(len(data) * (everyone if to is None else len(to)) for data, to in parcels)
        return parcels

    def _clock_problems(self, now_s: float) -> Iterator[str]:
        error_s, source = self.clock.error_s(now_s), "GPS" if self._from_gps else "the ground station"
        if error_s == math.inf:
            yield f"it has no fleet time from {source} yet"
        elif error_s > self._most_error_s:
            yield f"its time from {source} may be {1e3 * error_s:.1f} ms out. Raise `link.clock_error` to twice that"

    def problems(self, now_s: float) -> list[str]:
        if self.sortie.phase is not Phase.WAITING:
            remarks = [each for each in (self.sortie.remark, self.vitals.log_problem) if each]
            return remarks + list(self._clock_problems(now_s) if self.sortie.phase < Phase.LANDING else ())
        found = [*reasons_to_stay(self.sortie, now_s, self._fingerprints), *self._clock_problems(now_s)]
        if (free := self.vitals.free_bytes) is not None and free < LEAST_FREE_BYTES:
            found.append(f"its disk has {free >> 20} MiB free, and needs {LEAST_FREE_BYTES >> 20}. Make room")
        found += ["it is being updated. Wait for that"] * self.vitals.is_being_updated
        return found + ([self.vitals.log_problem] if self.vitals.log_problem else [])

    def state(self, now_s: float) -> str:
        """For whoever would stop this process. A drone whose autopilot falls silent keeps the state that it had."""
        if self.sortie.airborne or Phase.WAITING < self.sortie.phase < Phase.LANDED:
            return "busy"
        return "idle" if self.vehicle.is_heard(now_s) else "unknown"

    def _refusal(self, order: Order, now_s: float) -> str | None:
        if order.session != self._session:
            return "its process has restarted since the order was given"
        if now_s > order.expires_s:
            return "the order came too late"
        if order.issued_s < self._obeyed_s and order.verb != "land":
            return "a later order came first"
        if order.verb == "start" and self.sortie.phase is Phase.WAITING and (problems := self.problems(now_s)):
            return "; ".join(problems)
        if (refusal := self.sortie.obey(order, now_s)) is None:
            self._obeyed_s = max(self._obeyed_s, order.issued_s)
        return refusal

    def _answer(self, order: Order, now_s: float) -> Answer:
        """An order that is sent again gets the same answer, and is not obeyed again."""
        if order.id not in self._answers:
            self._answers = dict(list(self._answers.items())[1 - _REMEMBERED_ORDERS :])
            self._answers[order.id] = Answer(id=order.id, refusal=self._refusal(order, now_s))
        return self._answers[order.id]

    def reply(self, data: bytes, now_s: float) -> bytes | None:
        """The status, for a request from the ground station."""
        if (request := decode(Request, data)) is None:
            self._dropped["malformed_request"] += 1
            return None
        if request.clock and request.clock[0] == self._session and not self._from_gps:
            self.clock.source.take(now_s, *request.clock[1:])
        sortie, vehicle, vitals, error_s = self.sortie, self.vehicle, self.vitals, self.clock.error_s(now_s)
        status = Status(
            id=sortie.pilot.drone_id,
            session=self._session,
            runtime=self._runtime,
            release=self._release,
            asked_s=request.sent_s,
            monotonic_s=now_s,
            answer=self._answer(request.order, now_s) if request.order else None,
            beacon=self._beacon(now_s),
            origin=(self._origin.latitude, self._origin.longitude, self._origin.height, self._origin.datum),
            mode=vehicle.firmware.mode_name(vehicle.mode if vehicle.is_heard(now_s) else None),
            armed=vehicle.armed,
            held=sortie.held,
            battery=vehicle.telemetry.battery,
            clock_error_s=error_s if error_s < math.inf else None,
            heard=[sortie.ids[place] for place in sortie.neighbours.heard(now_s)],
            problems=self.problems(now_s),
            causes=sortie.causes.value,
            packet_age_s=vitals.packet_age_s,
            cycle_us=vitals.cycle_us,
            missed_deadlines=vitals.missed_deadlines,
            sent_bytes=vitals.sent_bytes,
            dropped=dict(self._dropped + vehicle.dropped + sortie.pilot.dropped),
        )
        return encode(status)
