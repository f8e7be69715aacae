"""The silence rule: how far an unheard peer may have gone, and when this drone must itself stop.

Silence alone is safe: the space that a peer may hold grows until it stops everyone. The rule here bounds
that growth, so that the fleet can pass a dead radio. Each packet names some *witnesses* and a *lease*, and
promises to brake when the lease ends unless half of the witnesses have acknowledged a newer packet. So
when more than half of them say that they have nothing newer, the drone is braking or parked.
"""

import math

from volery.failsafe import Cause
from volery.fleet import EDGE_OF_RANGE
from volery.limits import Limits
from volery.link.packet import AGE_STEPS, GROUNDED, NOBODY, UNCOOPERATIVE, WITNESSES
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Table
from volery.numeric.vectors import clamp, norm, put, vec
from volery.stages.state import NEVER, Body, Contact, Memory, Peer, Roll

SAME_PACKET_PERIODS = 0.25  # stamps nearer than this are of one packet
_MAX_LEASE = 255
_QUIET_PERIODS = 2.5
_LAGS_TO_SETTLE = 5.0
_LOST_PEERS = Cause.LOST_PEERS.value


@kernel
def first_lease(limits: Limits) -> int:
    return min(math.ceil(limits.patience_s / limits.period_s - 1e-6), _MAX_LEASE)


@kernel
def open_first_roll(limits: Limits, contact: Contact, witnesses: Array, now_s: float) -> None:
    roll = contact.roll
    roll.binding, roll.lease, roll.first_s, roll.last_s = True, first_lease(limits), now_s, now_s
    for index in range(WITNESSES):
        roll.witnesses[index] = witnesses[index]
    contact.leased_s, contact.resting_until_s = now_s, NEVER
    contact.quorum_s, contact.round_trip_s, contact.usual_age_s = NEVER, 0.0, limits.period_s


@kernel
def _count(witnesses: Array) -> int:
    count = 0
    while count < WITNESSES and witnesses[count] != NOBODY:
        count += 1
    return count


@kernel
def _acknowledged_s(peers: Table[Peer], witness: int) -> float:
    """A witness that was leaving the link's range is struck off: it can no longer testify either."""
    return peers[witness].acknowledged_s if peers[witness].tracked and not peers[witness].parted else math.inf


@kernel
def _quorum_s(peers: Table[Peer], roll: Roll) -> float:
    """The newest packet of ours that half of the witnesses have."""
    count = _count(roll.witnesses)
    newest_s = NEVER if count else math.inf
    for index in range(count):
        time_s, have = _acknowledged_s(peers, roll.witnesses[index]), 0
        for other in range(count):
            have += _acknowledged_s(peers, roll.witnesses[other]) >= time_s
        if 2 * have >= count:
            newest_s = max(newest_s, time_s)
    return newest_s


@kernel
def _deadline_s(limits: Limits, roll: Roll, quorum_s: float) -> float:
    return max(quorum_s - limits.period_s / AGE_STEPS, roll.first_s) + roll.lease * limits.period_s


@kernel
def _holds_lease(limits: Limits, contact: Contact, peers: Table[Peer], now_s: float) -> bool:
    quorum_s = _quorum_s(peers, contact.roll)
    if contact.quorum_s < quorum_s < math.inf:
        sample_s = min(now_s - quorum_s, 2.0 * limits.patience_s)
        contact.round_trip_s += (sample_s - contact.round_trip_s) * (0.1 if contact.round_trip_s else 1.0)
        contact.quorum_s = quorum_s
    deadline_s, old = _deadline_s(limits, contact.roll, quorum_s), contact.old_roll
    if old.binding:
        old_quorum_s = _quorum_s(peers, old)
        old.binding = old_quorum_s <= old.last_s + SAME_PACKET_PERIODS * limits.period_s
        if old.binding:
            deadline_s = min(deadline_s, _deadline_s(limits, old, old_quorum_s))
    if now_s < deadline_s:
        contact.leased_s = now_s
    elif now_s - contact.leased_s > limits.patience_s:  # peers may be passing close: let them hear us first
        contact.resting_until_s = now_s + limits.cycle_s + limits.patience_s
    return contact.resting_until_s <= now_s < deadline_s


@kernel
def is_witness(witnesses: Array, drone: int) -> bool:
    for index in range(WITNESSES):
        if witnesses[index] == drone:
            return True
    return False


@kernel
def renew_roll(limits: Limits, contact: Contact, peers: Table[Peer], order: Array, now_s: float) -> None:
    """Before a broadcast: name the nearest peers in two-way contact, and a lease that fits the link.

    The old roll binds until its own witnesses have seen the new one, so a drone cannot vote itself free.
    """
    roll, spare = contact.roll, contact.old_roll
    if not spare.binding and now_s < _deadline_s(limits, roll, _quorum_s(peers, roll)):
        count, changed = 0, False
        for place in range(contact.count):
            peer = peers[order[place]]
            two_way = now_s - peer.acknowledged_s < contact.round_trip_s + 2.0 * limits.patience_s
            untried = (
                peer.acknowledged_s == NEVER
                and now_s - roll.first_s < limits.patience_s
                and is_witness(roll.witnesses, order[place])
            )
            if (
                count < WITNESSES
                and (two_way or untried)
                and not peer.parted
                and peer.distance_m < EDGE_OF_RANGE * limits.range_m
            ):
                spare.witnesses[count] = order[place]
                changed |= not is_witness(roll.witnesses, order[place])
                count += 1
        # The fewer the witnesses, the longer the run of lost packets that must be ridden out.
        lease = int(clamp(contact.round_trip_s / limits.period_s + 3.5 + 14.0 / max(count, 1), 1, _MAX_LEASE))
        lease = lease if contact.round_trip_s else roll.lease
        if changed or count != _count(roll.witnesses) or not 0 <= roll.lease - lease <= 1:
            for index in range(WITNESSES):
                new = spare.witnesses[index] if index < count else NOBODY
                spare.witnesses[index], roll.witnesses[index] = roll.witnesses[index], new
            spare.binding, spare.lease, spare.first_s, spare.last_s = (True, roll.lease, roll.first_s, roll.last_s)
            roll.lease, roll.first_s = lease, now_s
    roll.last_s = now_s


@kernel
def _weigh_testimony(contact: Contact, peer: Peer, now_s: float) -> None:
    count = _count(peer.witnesses)
    for index in range(count):
        if peer.witnesses[index] == contact.me:
            peer.lost_at_s[index] = now_s
    for index in range(count):
        lost = 0
        for other in range(count):
            lost += peer.lost_at_s[other] >= peer.lost_at_s[index]
        if 2 * lost > count:
            peer.proof_s = max(peer.proof_s, peer.lost_at_s[index])


@kernel
def is_proven(limits: Limits, peer: Peer) -> bool:
    """Whether its lease is known to have run out."""
    lapse_s = peer.time_s + peer.lease_s + limits.clock_error_s
    return peer.proof_s > lapse_s and not peer.marks & UNCOOPERATIVE


@kernel
def _bound_freedom(limits: Limits, peer: Peer, now_s: float) -> None:
    """For how long the peer may have manoeuvred: from its state to the end of this cycle, and a run-on after it."""
    age_s, doubt_s = now_s - peer.time_s, limits.clock_error_s + limits.cycle_s
    peer.least_free_s = max(age_s - limits.clock_error_s, 0.0)
    peer.most_free_s = max(age_s + doubt_s, 0.0) + limits.run_on_s
    was_stopped, peer.restart_m, peer.stopped = peer.stopped, 0.0, False
    if not is_proven(limits, peer):
        return
    since_proof_s = max(now_s - peer.proof_s, 0.0) + doubt_s + limits.run_on_s
    if peer.proof_s - doubt_s > peer.time_s + peer.lease_s + limits.patience_s:  # it would rest before it moved
        since_proof_s = max(since_proof_s - limits.patience_s, 0.0)
    if limits.range_m < math.inf:  # its witnesses may fly out of range; if it came back to life, it would be heard
        since_proof_s = min(since_proof_s, 0.0 if was_stopped else limits.patience_s)
    free_s = peer.lease_s + limits.cycle_s + limits.run_on_s
    braking_s = min(norm(vec(peer.lead_velocity)) + limits.thrust * free_s, limits.top_speed) / limits.braking
    peer.stopped = now_s - since_proof_s > peer.time_s + free_s + braking_s + _LAGS_TO_SETTLE * limits.lag_s
    peer.least_free_s = min(peer.least_free_s, peer.lease_s)
    peer.most_free_s = free_s if peer.stopped else free_s + since_proof_s
    from_rest = min(limits.thrust * since_proof_s, limits.top_speed)
    peer.restart_m = from_rest * (since_proof_s - 0.5 * from_rest / limits.thrust + 0.5 * from_rest / limits.braking)


@kernel
def _explain_silence(limits: Limits, body: Body, peer: Peer) -> None:
    """Forget a silent peer that is out of range by its own last state.

    One that was only on its way out may have gone, or the radio may have failed. Then both drones keep to their
    own side, so that they can fly on apart and cannot meet.
    """
    age_s = max(body.time_s - peer.time_s, 0.0)
    if peer.received_s == body.time_s:
        put(peer.seen_from, vec(body.position) - vec(body.velocity) * min(age_s, limits.patience_s))
        peer.parted = False
    if body.time_s - peer.received_s < _QUIET_PERIODS * limits.period_s or is_proven(limits, peer):
        return
    last, edge_m = vec(peer.position), EDGE_OF_RANGE * limits.range_m
    if norm(last - vec(peer.seen_from)) >= edge_m or norm(last - vec(body.position)) >= limits.range_m:
        peer.tracked = False
    swerve_m = min(0.5 * limits.thrust * age_s**2, 2.0 * limits.top_speed * age_s)
    peer.parted |= peer.distance_m >= max(limits.range_m - swerve_m, edge_m)
    if peer.parted:
        peer.least_free_s = peer.most_free_s = 0.0


@kernel
def review_peers(memory: Memory, peers: Table[Peer], order: Array) -> int:
    """Age every peer, forget those that left, and sort the rest by distance. Returns the causes found."""
    limits, contact, body = memory[0].limits, memory[0].contact, memory[0].body
    now_s, kept, total_age_s, fresh = body.time_s, 0, 0.0, 0
    for place in range(contact.count):
        index = order[place]
        peer = peers[index]
        age_s = now_s - peer.time_s
        if age_s > peer.lease_s and not peer.parted:
            _weigh_testimony(contact, peer, now_s)
        if age_s < peer.lease_s + limits.clock_error_s + 2.0 * limits.cycle_s:
            put(peer.trail[0], vec(body.position))
            put(peer.trail[1], vec(body.stop))
            peer.trail_s = now_s
        _bound_freedom(limits, peer, now_s)
        here = vec(peer.position) + vec(peer.velocity) * clamp(age_s, 0.0, 2.0 * limits.patience_s)
        put(peer.here, here)
        peer.distance_m = norm(here - vec(body.position))
        _explain_silence(limits, body, peer)
        if peer.marks & GROUNDED or not peer.tracked:
            peer.tracked = False
            continue
        if peer.heard and age_s < limits.patience_s:
            total_age_s, fresh = total_age_s + age_s, fresh + 1
        slot = kept
        while slot > 0 and peers[order[slot - 1]].distance_m > peer.distance_m:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = index
        kept += 1
    contact.count = kept
    if fresh:
        contact.usual_age_s += (total_age_s / fresh - contact.usual_age_s) * min(2.0 * limits.cycle_s, 1.0)
    return 0 if _holds_lease(limits, contact, peers, now_s) else _LOST_PEERS
