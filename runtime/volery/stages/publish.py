"""Publish: writes this drone's packet, when one is due."""

import math

from volery.failsafe import Action
from volery.limits import PLAN_STEPS, Limits
from volery.link.packet import (
    AGE_STEPS,
    AGES_AGO,
    ARRIVED,
    GENTLE,
    GROUNDED,
    NO_PROOF,
    NOBODY,
    PLAN_VELOCITY_STEPS,
    RECEIPTS,
    RELAYS,
    UNCOOPERATIVE,
    VELOCITY_STEPS,
    WITNESSES,
    Packet,
    PacketBuffer,
    WireState,
)
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, clamp, put, vec
from volery.route.observation import SHARED_SIZE
from volery.stages.silence import is_proven, is_witness, renew_roll
from volery.stages.state import Body, Contact, Drone, Memory, Peer

_LAND, _HOLD, _RELEASE = Action.LAND.value, Action.HOLD.value, Action.RELEASE.value
_NEED_PERIODS = 3.0  # a neighbour this far behind us is sent the state that it lacks


@kernel
def _quantise(triple: Array, value: Vec, most: float) -> None:
    for axis, part in enumerate((value.x, value.y, value.z)):
        triple[axis] = math.floor(clamp(part, -most, most) + 0.5)


@kernel
def _write_motion(
    limits: Limits, contact: Contact, state: WireState, position: Array, velocity: Array, lead_velocity: Array
) -> None:
    put(state.position, vec(position) - vec(contact.origin))
    _quantise(state.velocity, vec(velocity) * (VELOCITY_STEPS / limits.max_speed), 32767.0)
    _quantise(state.lead_velocity, vec(lead_velocity) * (VELOCITY_STEPS / limits.max_speed), 32767.0)


@kernel
def _write_own(limits: Limits, contact: Contact, body: Body, state: WireState) -> None:
    _write_motion(limits, contact, state, body.position, body.velocity, body.lead_velocity)
    state.drone, state.age_s, state.sigma_m, state.marks = contact.me, 0.0, body.sigma_m, body.marks
    state.lease, state.proof_age = contact.roll.lease, NO_PROOF
    for index in range(WITNESSES):
        state.witnesses[index] = contact.roll.witnesses[index]


@kernel
def _write_relay(limits: Limits, contact: Contact, peer: Peer, now_s: float, state: WireState) -> None:
    _write_motion(limits, contact, state, peer.position, peer.velocity, peer.lead_velocity)
    state.age_s, state.sigma_m, state.marks = now_s - peer.time_s, peer.sigma_m, peer.marks
    state.lease, state.proof_age = int(peer.lease_s / limits.period_s + 0.5), NO_PROOF
    if is_proven(limits, peer):
        state.proof_age = math.ceil(clamp((now_s - peer.proof_s) / limits.period_s, 0.0, NO_PROOF))
    for index in range(WITNESSES):
        state.witnesses[index] = peer.witnesses[index]
    peer.relayed_s, peer.relay_need_s = now_s, 0.0


@kernel
def _most_worth_relaying(limits: Limits, peers: Table[Peer], tracked: Array, now_s: float) -> int:
    """A peer that some neighbour lacks news of. Failing that, the near ones take turns."""
    chosen, best = NOBODY, 0.0
    for place, index in enumerate(tracked):
        peer = peers[index]
        news = now_s - peer.time_s <= limits.patience_s or is_proven(limits, peer) or peer.relay_need_s > 0.0
        worth = (now_s - peer.relayed_s) / (4.0 + place)
        if peer.relay_need_s > _NEED_PERIODS * limits.period_s:
            worth *= 4.0 + place
        if peer.heard and news and worth > best:
            chosen, best = index, worth
    return chosen


@kernel
def _write_receipts(
    limits: Limits, contact: Contact, peers: Table[Peer], tracked: Array, now_s: float, packet: Packet
) -> None:
    """First for the peers that named this drone as a witness, then for the nearest."""
    count = 0
    for first in (True, False):
        for index in tracked:
            peer = peers[index]
            if (
                count < RECEIPTS
                and not peer.parted
                and (first if len(tracked) <= RECEIPTS else is_witness(peer.witnesses, contact.me) == first)
            ):
                age = (now_s - peer.time_s) * AGE_STEPS / limits.period_s if peer.heard else AGES_AGO
                packet.receipts[count].drone = index
                packet.receipts[count].age = math.floor(clamp(age, -AGES_AGO, AGES_AGO) + 0.5)
                count += 1
    for index in range(count, RECEIPTS):
        packet.receipts[index].drone, packet.receipts[index].age = NOBODY, 0


@kernel
def _write(memory: Memory, peers: Table[Peer], order: Array, packets: Table[Packet], action: int) -> None:
    own, packet = memory[0], packets[0]
    limits, body, contact, course, intent = own.limits, own.body, own.contact, own.course, own.intent
    now_s, tracked = body.time_s, order[: contact.count]
    body.marks = body.marks & GENTLE | ARRIVED * course.arrived | UNCOOPERATIVE * (action in (_LAND, _RELEASE))
    body.marks |= GROUNDED * body.grounded
    renew_roll(limits, contact, peers, order, now_s)
    packet.fleet, packet.time_s = contact.fleet_tag, now_s
    _write_own(limits, contact, body, packet.states[0])
    for slot in range(1, 1 + RELAYS):
        index = packet.states[slot].drone = _most_worth_relaying(limits, peers, tracked, now_s)
        if index != NOBODY:
            _write_relay(limits, contact, peers[index], now_s, packet.states[slot])
    _write_receipts(limits, contact, peers, tracked, now_s, packet)

    # A drone that is made to hold claims the place where it will stop, and yields to no one.
    packet.priority = intent.priority if action < _HOLD else 1e6
    for step in range(PLAN_STEPS):
        planned = vec(intent.plan[step])
        if action >= _HOLD:
            slowed = limits.thrust * limits.plan_step_s * (step + 1)
            planned = vec(body.lead_velocity) - at_most(vec(body.lead_velocity), slowed)
        _quantise(packet.plan[step], planned * (PLAN_VELOCITY_STEPS / limits.max_speed), PLAN_VELOCITY_STEPS)
    for unit in range(SHARED_SIZE):
        packet.hidden[unit] = own.hidden[unit]


class PublishStage:
    def __init__(self, drone: Drone) -> None:
        self._buffer = PacketBuffer(1)
        self._write = bound(_write, drone.memory, drone.peers, drone.order, self._buffer.records, then=(0,))
        self._period_s, self._early_s = float(drone.limits.period_s), 0.25 * float(drone.limits.cycle_s)
        self._due_s = -math.inf

    def run(self, now_s: float, action: int) -> bytes | None:
        if self._due_s - 2 * self._period_s < now_s < self._due_s - self._early_s:
            return None
        on_schedule = abs(now_s - self._due_s) < 0.4 * self._period_s
        self._due_s = (self._due_s if on_schedule else now_s) + self._period_s
        self._write(action)
        return self._buffer.first_sealed()
