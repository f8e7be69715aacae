"""Peers: reads packets into the table of neighbours. A bad packet is dropped and counted."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from volery.limits import PLAN_STEPS, Limits
from volery.link.packet import (
    AGE_STEPS,
    AGES_AGO,
    ENVELOPE,
    NO_PROOF,
    NOBODY,
    PLAN_VELOCITY_STEPS,
    RECEIPTS,
    RELAYS,
    VELOCITY_STEPS,
    WITNESSES,
    Packet,
    PacketBuffer,
    WireState,
    only_intact,
)
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Table, column
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import norm, put, vec
from volery.route.observation import SHARED_SIZE
from volery.stages.silence import SAME_PACKET_PERIODS, first_lease, open_first_roll, review_peers
from volery.stages.state import NEVER, Contact, Drone, Memory, Peer

VERDICTS = ("accepted", "foreign", "non_finite", "repeated", "late", "early")
_ACCEPTED, _FOREIGN, _NON_FINITE, _REPEATED, _LATE, _EARLY = range(len(VERDICTS))
_ENVELOPE = np.frombuffer(ENVELOPE, np.uint8)
_BATCH = 64
_MAX_DISTANCE_M = 1e8


@kernel
def _judge(limits: Limits, contact: Contact, peers: Table[Peer], packet: Packet, now_s: float) -> int:
    for index in range(len(_ENVELOPE)):
        if packet.envelope[index] != _ENVELOPE[index]:
            return _FOREIGN
    sender = packet.states[0].drone
    if packet.fleet != contact.fleet_tag or sender >= len(peers):
        return _FOREIGN
    if not (math.isfinite(packet.time_s) and math.isfinite(packet.priority) and packet.states[0].age_s == 0.0):
        return _NON_FINITE
    for index in range(1 + RELAYS):
        state = packet.states[index]
        sane = norm(vec(state.position)) < _MAX_DISTANCE_M and 0.0 <= state.sigma_m < _MAX_DISTANCE_M
        if state.drone != NOBODY and not (sane and -limits.patience_s <= state.age_s < math.inf):
            return _NON_FINITE
    if sender == contact.me or packet.time_s == peers[sender].packet_time_s:
        return _REPEATED
    if packet.time_s < peers[sender].packet_time_s or now_s - packet.time_s > limits.patience_s:
        return _LATE
    return _EARLY if packet.time_s - now_s > 2.0 * limits.clock_error_s + limits.cycle_s else _ACCEPTED


@kernel
def _take_state(limits: Limits, contact: Contact, peer: Peer, state: WireState, time_s: float) -> None:
    peer.heard, peer.time_s, peer.proof_s = True, time_s, NEVER
    put(peer.position, vec(state.position) + vec(contact.origin))
    put(peer.velocity, vec(state.velocity) * (limits.max_speed / VELOCITY_STEPS))
    put(peer.lead_velocity, vec(state.lead_velocity) * (limits.max_speed / VELOCITY_STEPS))
    peer.sigma_m, peer.marks, peer.lease_s = state.sigma_m, state.marks, state.lease * limits.period_s
    for index in range(WITNESSES):
        peer.witnesses[index], peer.lost_at_s[index] = state.witnesses[index], NEVER


@kernel
def _take_states(
    limits: Limits, contact: Contact, peers: Table[Peer], order: Array, packet: Packet, now_s: float
) -> None:
    same_s = SAME_PACKET_PERIODS * limits.period_s
    for index in range(1 + RELAYS):
        state = packet.states[index]
        if state.drone >= len(peers) or state.drone == contact.me:
            continue
        peer, time_s = peers[state.drone], packet.time_s - state.age_s
        proven = state.proof_age != NO_PROOF
        if time_s > peer.time_s + same_s or not peer.heard:
            _take_state(limits, contact, peer, state, time_s)
            peer.received_s = now_s
        elif time_s < peer.time_s - same_s or (index > 0 and not proven):
            continue
        if proven:
            peer.proof_s = max(peer.proof_s, packet.time_s - state.proof_age * limits.period_s - limits.clock_error_s)
        # Old hearsay about a stranger says nothing: it may be anywhere, as it was before.
        if not peer.tracked and (proven or now_s - time_s <= limits.patience_s):
            peer.tracked, order[contact.count] = True, state.drone
            contact.count += 1


@kernel
def _take_receipts(limits: Limits, contact: Contact, peers: Table[Peer], packet: Packet, now_s: float) -> None:
    sender, same_s = packet.states[0].drone, SAME_PACKET_PERIODS * limits.period_s
    for index in range(RECEIPTS):
        receipt = packet.receipts[index]
        if receipt.drone >= len(peers):
            break
        age_s = receipt.age * limits.period_s / AGE_STEPS
        theirs_s = NEVER if receipt.age == AGES_AGO else packet.time_s - age_s
        if receipt.drone == contact.me:
            peers[sender].acknowledged_s = max(peers[sender].acknowledged_s, theirs_s)
            continue
        peer = peers[receipt.drone]
        peer.relay_need_s = max(peer.relay_need_s, min(age_s - (now_s - peer.time_s), limits.patience_s))
        if packet.time_s > peer.time_s + peer.lease_s and theirs_s <= peer.time_s + same_s:
            for place in range(WITNESSES):
                if peer.witnesses[place] == sender:
                    peer.lost_at_s[place] = packet.time_s - limits.clock_error_s


@kernel
def _take_claim(limits: Limits, peer: Peer, packet: Packet) -> None:
    peer.packet_time_s, peer.claimed_s, peer.priority = packet.time_s, packet.time_s, packet.priority
    total = Vec(0.0, 0.0, 0.0)
    for step in range(PLAN_STEPS):
        for axis in range(3):
            peer.plan[step, axis] = packet.plan[step, axis]
        total += vec(packet.plan[step])
    put(peer.intent, total * (limits.max_speed / (PLAN_VELOCITY_STEPS * PLAN_STEPS)))
    for unit in range(SHARED_SIZE):
        peer.hidden[unit] = packet.hidden[unit]


@kernel
def _read_packets(
    memory: Memory, peers: Table[Peer], order: Array, packets: Table[Packet], verdicts: Array, count: int, last: bool
) -> int:
    """After the `last` batch of a cycle, the peers are reviewed. Returns the causes found."""
    limits, contact, now_s = memory[0].limits, memory[0].contact, memory[0].body.time_s
    for index in range(count):
        packet = packets[index]
        verdict = _judge(limits, contact, peers, packet, now_s)
        verdicts[verdict] += 1
        if verdict == _ACCEPTED:
            _take_states(limits, contact, peers, order, packet, now_s)
            _take_receipts(limits, contact, peers, packet, now_s)
            _take_claim(limits, peers[packet.states[0].drone], packet)
    return review_peers(memory, peers, order) if last else 0


class PeersStage:
    def __init__(self, drone: Drone) -> None:
        self._drone, self._buffer = drone, PacketBuffer(_BATCH)
        self._begun = False
        self._verdicts, self._malformed = np.zeros(len(VERDICTS), np.int64), 0
        tables = drone.memory, drone.peers, drone.order, self._buffer.records, self._verdicts
        self._read = bound(_read_packets, *tables, then=(0, True))

    def _begin(self, now_s: float) -> None:
        """Until it is heard, each peer is at its start, under the first promise that the mission implies."""
        drone, fleet = self._drone, self._drone.fleet
        for name in ("lost_at_s", "proof_s", "trail_s", "packet_time_s", "acknowledged_s"):
            column(drone.peers, name)[:] = NEVER
        for name in ("time_s", "received_s", "relayed_s", "claimed_s"):
            column(drone.peers, name)[:] = now_s
        column(drone.peers, "position")[:] = fleet.starts
        column(drone.peers, "plan")[:] = fleet.first_plans * (PLAN_VELOCITY_STEPS / drone.limits.max_speed)
        column(drone.peers, "intent")[:] = fleet.first_plans.mean(axis=1)
        column(drone.peers, "sigma_m")[:] = drone.body.sigma_m
        column(drone.peers, "witnesses")[:] = fleet.witnesses
        column(drone.peers, "lease_s")[:] = first_lease(drone.limits) * drone.limits.period_s
        distances = np.linalg.norm(fleet.starts - fleet.starts[drone.place], axis=1)
        distances[drone.place] = np.inf
        near = distances.argsort(kind="stable")[: (distances < drone.limits.range_m).sum()]
        column(drone.peers, "tracked")[near], drone.order[: len(near)], drone.contact.count = (True, near, len(near))
        open_first_roll(drone.limits, drone.contact, fleet.witnesses[drone.place], now_s)

    def run(self, now_s: float, packets: Iterable[bytes]) -> int:
        if not self._begun:
            self._begun = True
            self._begin(now_s)
        heard = list(packets)
        intact = only_intact(heard)
        self._malformed += len(heard) - len(intact)
        first = 0
        while len(intact) - first > _BATCH:
            self._read(self._buffer.fill(intact[first : first + _BATCH]), False)
            first += _BATCH
        return self._read(self._buffer.fill(intact[first:]) if intact else 0, True)

    @property
    def accepted(self) -> int:
        return int(self._verdicts[_ACCEPTED])

    @property
    def dropped(self) -> Counter[str]:
        counts = dict(zip(VERDICTS[1:], self._verdicts[1:].tolist(), strict=True), malformed=self._malformed)
        return Counter({f"{name}_packet": count for name, count in counts.items() if count})
