"""A fleet of companions behind stand-ins, in simulated time: all of `volery fly` but its loop and its sockets."""

from collections.abc import Callable, Sequence

from volery.onboard.companion import Companion
from volery.onboard.messages import Phase
from volery.onboard.roster import Roster
from volery.pilot import Pilot
from volery_sim.hil.airfield import RATE_HZ, Airfield
from volery_sim.hil.airframes import Physics
from volery_sim.hil.faults import Fault


def companion_of(roster: Roster, drone_id: int, session: str = "first") -> Companion:
    return Companion(roster, Pilot(roster.mission, drone_id, roster.bundle), session)


class Lockstep:
    """Each companion has its own monotonic clock. `standins` and `companions` are keyed by id."""

    def __init__(
        self, roster: Roster, faults: Sequence[Fault] = (), seed: int = 0, physics: Physics = "simple"
    ) -> None:
        self.roster, self.ids = roster, list(roster.members)
        autopilots = {each: (member.autopilot, member.system_id) for each, member in roster.members.items()}
        self.airfield = Airfield(roster.mission, autopilots, faults=faults, seed=seed, physics=physics)
        self.standins, self.companions = self.airfield.standins, {each: companion_of(roster, each) for each in self.ids}
        self.wires, self.cycles = dict.fromkeys(self.ids, b""), 0
        self.inboxes: dict[int, list[tuple[int, bytes]]] = {each: [] for each in self.ids}

    def clock(self, drone_id: int) -> float:
        return self.airfield.time_s + 1000 * drone_id

    def from_autopilot(self, drone_id: int) -> bytes:
        return self.standins[drone_id].outgoing()

    def deliver(self, sender: int, receiver: int, data: bytes) -> None:
        self.inboxes[receiver].append((self.ids.index(sender), data))

    def cycle(self, drone_id: int) -> None:
        now_s, companion = self.clock(drone_id), self.companions[drone_id]
        companion.vehicle.receive(self.wires[drone_id], now_s)
        heard, self.inboxes[drone_id], self.wires[drone_id] = self.inboxes[drone_id], [], b""
        for data, places in companion.step(now_s, heard):
            for other in self.ids if places is None else [self.ids[place] for place in places]:
                if other != drone_id:
                    self.deliver(drone_id, other, data)
        self.standins[drone_id].receive(companion.vehicle.outgoing(now_s), self.airfield.time_s)
        companion.vehicle.receive(self.from_autopilot(drone_id), now_s + 1e-3)

    def run(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Whether `until` came true."""
        airfield = self.airfield
        for _ in range(round(seconds * RATE_HZ)):
            airfield.advance()
            for drone_id in self.ids:
                self.wires[drone_id] += self.from_autopilot(drone_id)
            if airfield.time_s * self.roster.mission.control.rate_hz >= self.cycles:
                self.cycles += 1
                for drone_id in self.ids:
                    self.cycle(drone_id)
            if Phase.FLYING in self.phases:
                airfield.set_off_s = min(airfield.set_off_s, airfield.time_s)
            if until():
                return True
        return False

    @property
    def phases(self) -> list[Phase]:
        return [companion.sortie.phase for companion in self.companions.values()]
