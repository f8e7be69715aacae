"""Reads what a pilot knew and decided out of its memory."""

import math

import numpy as np

from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Table, many
from volery.numeric.vectors import put, vec
from volery.perception.tracks import place_at, velocity_of
from volery.pilot import Pilot
from volery.record.entries import SHOWN_INTRUDERS, SHOWN_PEERS, Decision, Snapshot, decision_of, table_of
from volery.stages.barrier import Guard
from volery.stages.state import Memory, Own, Peer


@kernel
def _note_peers(own: Own, peers: Table[Peer], tracked: Array, snapshot: Snapshot) -> None:
    snapshot.tracked, snapshot.heard, snapshot.oldest_age_s = len(tracked), 0, 0.0
    total_s, count = 0.0, 0
    for rank in range(len(tracked)):
        peer = peers[tracked[rank]]
        age_s = own.body.time_s - peer.time_s
        snapshot.heard += peer.heard and age_s <= own.limits.patience_s
        if not peer.parted:
            total_s, count, snapshot.oldest_age_s = total_s + age_s, count + 1, max(snapshot.oldest_age_s, age_s)
        if rank < SHOWN_PEERS:
            thing = snapshot.peers[rank]
            thing.place, thing.age_s, thing.size_m = tracked[rank], age_s, peer.sigma_m
            put(thing.position, vec(peer.here))
            put(thing.velocity, vec(peer.velocity))
    snapshot.mean_age_s = total_s / max(count, 1)


@kernel
def _note_intruders(own: Own, snapshot: Snapshot) -> None:
    snapshot.intruder_count = 0
    for index in range(own.track_count):
        track = own.tracks[index]
        if track.is_threat and snapshot.intruder_count < SHOWN_INTRUDERS:
            thing, age_s = snapshot.intruders[snapshot.intruder_count], own.body.time_s - track.time_s
            thing.age_s, thing.size_m = age_s, track.radius_m
            put(thing.position, place_at(track, own.body.time_s))
            put(thing.velocity, velocity_of(track))
            snapshot.intruder_count += 1


@kernel
def _take(
    memory: Memory,
    peers: Table[Peer],
    order: Array,
    guards: Table[Guard],
    snapshots: Table[Snapshot],
    action: int,
    causes: int,
) -> None:
    own, guard, snapshot = memory[0], guards[0], snapshots[0]
    body = own.body
    snapshot.time_s, snapshot.sigma_m, snapshot.yaw = body.time_s, body.sigma_m, body.yaw[0]
    snapshot.action, snapshot.causes, snapshot.grounded = action, causes | guard.causes, body.grounded
    snapshot.remaining_m, snapshot.arrived = own.course.remaining_m, own.course.arrived
    snapshot.gap_m = guard.planes.items[guard.binding].gap_m if guard.binding >= 0 else math.nan
    put(snapshot.position, vec(body.position))
    put(snapshot.velocity, vec(body.velocity))
    put(snapshot.stop, vec(body.stop))
    put(snapshot.wanted, vec(own.intent.control))
    put(snapshot.allowed, vec(guard.control))
    for row in range(2):
        put(snapshot.setpoint[row], vec(body.setpoint[row]))
    _note_peers(own, peers, order[: own.contact.count], snapshot)
    _note_intruders(own, snapshot)


class Inspector:
    """Takes snapshots of one pilot."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, drone, snapshots = pilot, pilot.drone, many(Snapshot, 1)
        self._take = bound(_take, drone.memory, drone.peers, drone.order, pilot.barrier.guards, snapshots, then=(0, 0))
        self._snapshots = np.asarray(snapshots).view(np.uint8)

    def take(self) -> bytes:
        """Of one `Snapshot`."""
        failsafe = self._pilot.failsafe
        self._take(failsafe.action, failsafe.bits)
        return self._snapshots.tobytes()

    def decision(self) -> Decision:
        return decision_of(table_of([self.take()])[0], self._pilot.drone.fleet.ids, self._pilot.barrier.binding)
