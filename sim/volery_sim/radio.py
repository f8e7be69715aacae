"""The simulated radio: range, delay, bursts of loss, and faults. Each direction of each pair is its own link."""

import math
from collections import defaultdict

import numpy as np

from volery.mission.conditions import LinkFault
from volery.mission.schema import Mission
from volery.numeric.dice import Dice, uniform
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, many, one


class Channel(Record):
    range_m: float
    delay_cycles: float
    jitter_cycles: float
    fades: float  # the chance that a link which passed its last packet loses the next
    recovers: float
    dice: Dice


def _links_cut(fault: LinkFault, ids: list[int], rng: np.random.Generator) -> Array:
    """A matrix of [sender, receiver]."""
    count = len(ids)
    hit = np.isin(ids, fault.drones) if fault.drones else rng.permutation(count) < round(fault.share * count)
    senders, receivers = np.broadcast_arrays(hit[:, None], hit[None, :])
    if fault.kind == "links" and not fault.drones:
        drawn = np.triu(rng.random((count, count)) < fault.share)
        return drawn | drawn.T
    return {
        "blackout": np.ones_like(senders),
        "partition": senders != receivers,
        "links": senders & receivers,
        "mute": senders,
        "deaf": receivers,
        "dead": senders | receivers,
    }[fault.kind]


class Radio:
    def __init__(self, mission: Mission, rng: np.random.Generator) -> None:
        conditions, ids = mission.sim, [drone.id for drone in mission.drones]
        self._rate_hz, self._count = mission.control.rate_hz, len(ids)
        self._channel = many(Channel, 1)
        self._channel[0] = one(
            Channel,
            range_m=mission.link.range,
            delay_cycles=conditions.delay * self._rate_hz,
            jitter_cycles=conditions.jitter * self._rate_hz,
            fades=conditions.loss / (1 - conditions.loss) / conditions.burst,
            recovers=1 / conditions.burst,
            dice=one(Dice, state=rng.integers(2**62)),
        )
        self._faded = rng.random((len(ids), len(ids))) < conditions.loss
        self._faults = [(fault, _links_cut(fault, ids, rng)) for fault in conditions.faults]
        self._active: list[int] = []
        self._cut = np.zeros_like(self._faded)
        self._hops = np.zeros((len(ids), 2), np.int64)
        self._due: defaultdict[int, list[list[bytes]]] = defaultdict(lambda: [[] for _ in ids])

    @property
    def crippled(self) -> Array:
        """The drones whose radio fails for good."""
        lost = np.zeros_like(self._cut)
        for fault, cut in self._faults:
            lost |= cut & (fault.duration is None)
        np.fill_diagonal(lost, True)
        return np.asarray(lost.all(axis=0) | lost.all(axis=1)) & (self._count > 1)

    def _apply_faults(self, time_s: float) -> None:
        active = [
            index
            for index, (fault, _) in enumerate(self._faults)
            if fault.start <= time_s < fault.start + (fault.duration or math.inf)
        ]
        if active != self._active:
            self._active, self._cut[:] = active, False
            for index in active:
                self._cut |= self._faults[index][1]

    def hops(self, cycle: int, sender: int, positions: Array) -> list[list[int]]:
        """Who hears a packet sent in this cycle, and in which cycle."""
        if self._faults:
            self._apply_faults(cycle / self._rate_hz)
        count = _transmit(self._channel, self._faded[sender], self._cut[sender], positions, sender, cycle, self._hops)
        return self._hops[:count].tolist()

    def send(self, cycle: int, sender: int, positions: Array, packet: bytes) -> None:
        due = self._due
        for receiver, when in self.hops(cycle, sender, positions):
            due[when][receiver].append(packet)

    def deliver(self, cycle: int) -> list[list[bytes]]:
        """For each drone, what it has heard by this cycle."""
        inboxes = self._due[cycle]
        del self._due[cycle]
        return inboxes


@kernel
def _transmit(
    channels: Table[Channel], faded: Array, cut: Array, positions: Array, sender: int, cycle: int, hops: Array
) -> int:
    channel = channels[0]
    count = 0
    for receiver in range(len(positions)):
        square = 0.0
        for axis in range(3):
            square += (positions[receiver, axis] - positions[sender, axis]) ** 2
        if receiver == sender or square > channel.range_m**2:
            continue
        faded[receiver] = uniform(channel.dice) < (1.0 - channel.recovers if faded[receiver] else channel.fades)
        delay = channel.delay_cycles + channel.jitter_cycles * uniform(channel.dice)
        if not (faded[receiver] or cut[receiver]):
            hops[count, 0], hops[count, 1] = receiver, cycle + max(math.ceil(delay - 1e-9), 1)
            count += 1
    return count
