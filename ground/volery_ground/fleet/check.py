"""One go or no-go for a fleet: what each drone says of itself, and what only the ground can compare."""

import time
from collections.abc import Iterator, Mapping
from itertools import permutations
from statistics import mode

from volery.onboard.messages import Phase, Status
from volery.onboard.roster import Member, Roster
from volery_ground.fleet.operator import Contact
from volery_ground.fleet.station import Station

_LEAST_LISTEN_S = 1.0  # for a few round trips to each clock


def _mismatches(roster: Roster, member: Member, status: Status) -> Iterator[str]:
    origin, (mission, bundle) = roster.mission.site.origin, roster.fingerprints
    assert origin
    if status.id != member.id:
        yield f"the drone at {member.address} says that it is drone {status.id}. Check its --id"
    if status.origin != (origin.latitude, origin.longitude, origin.height, origin.datum):
        yield "its site origin is {}, {}, {} m above {}, unlike this mission's. Give it this one".format(*status.origin)
    elif status.beacon.fingerprints[0] != mission:
        yield f"its mission is {status.beacon.fingerprints[0]}, and this one is {mission}. Give it this one"
    if status.beacon.fingerprints[1] != bundle:
        yield f"its bundle is {status.beacon.fingerprints[1]}, and this one is {bundle}. Give it this one"
    if status.beacon.phase is not Phase.WAITING:
        yield f"it is {status.beacon.phase.name.lower()}. Land it, and restart its process"


def _clocks(roster: Roster, contacts: Mapping[int, Contact], now_s: float) -> Iterator[tuple[int, str]]:
    """Each drone's fleet time is measured against the station's clock, whatever it believes of itself."""
    spans = {
        drone_id: (status.beacon.time_s - status.monotonic_s + contact.clock.offset_s, contact.clock.error_s(now_s))
        for drone_id, contact in contacts.items()
        if (status := contact.status) and status.beacon.time_s is not None
    }
    pairs = [
        (first_s - second_s + first_doubt_s + second_doubt_s, first_s - second_s, ahead, behind)
        for (ahead, (first_s, first_doubt_s)), (behind, (second_s, second_doubt_s)) in permutations(spans.items(), 2)
    ]
    if pairs and max(pairs)[0] > roster.mission.link.clock_error:
        most_s, apart_s, ahead, behind = max(pairs)
        measured = f"{1e3 * apart_s:.0f} ms ahead of drone {behind}'s, give or take {1e3 * (most_s - apart_s):.0f}"
        yield ahead, f"its clock is {measured}. Raise `link.clock_error` to cover both, or change `time`"


def _runtimes(contacts: Mapping[int, Contact]) -> Iterator[tuple[int, str]]:
    runtimes = {drone_id: contact.status.runtime for drone_id, contact in contacts.items() if contact.status}
    for drone_id, runtime in runtimes.items():
        if runtime != (usual := mode(runtimes.values())):
            yield drone_id, f"it runs Volery {runtime}, and others run {usual}. Deploy again, or roll back"


def reasons_against(roster: Roster, contacts: Mapping[int, Contact], now_s: float) -> dict[int, list[str]]:
    """For each drone. With none at all, it is a go."""
    reasons: dict[int, list[str]] = {}
    for drone_id, contact in contacts.items():
        member = roster.members[drone_id]
        if contact.status and contact.is_heard(now_s):
            reasons[drone_id] = [*_mismatches(roster, member, contact.status), *contact.status.problems]
        else:
            reasons[drone_id] = [f"no answer from {member.endpoint(ground=True)}. Check its process, address and keys"]
    for drone_id, reason in (*_clocks(roster, contacts, now_s), *_runtimes(contacts)):
        reasons[drone_id].append(reason)
    return reasons


def check(roster: Roster, station: Station, patience_s: float) -> dict[int, list[str]]:
    """Listen until it is a go, or for `patience_s`."""
    _ = roster.fingerprints  # so that a bad mission or bundle is named before any wait
    end_s = time.monotonic() + patience_s
    station.listen(min(_LEAST_LISTEN_S, patience_s))
    while (
        any((reasons := reasons_against(roster, station.contacts, time.monotonic())).values())
        and time.monotonic() < end_s
    ):
        station.listen(0.2)
    return reasons


def start(station: Station) -> dict[int, str]:
    """All or none: if any drone does not accept, every one is told to land."""
    refusals = station.order("start", station.contacts)
    if any(refusals.values()):
        aborted = station.order("land", station.contacts)
        stood_down = "stood down, since another did not start. Restart its process"
        return {
            each: why or (f"it started, and did not stand down ({aborted[each]})" if aborted[each] else stood_down)
            for each, why in refusals.items()
        }
    return refusals
