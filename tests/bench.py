"""A fleet of companions behind stand-ins, in simulated time: all of `volery fly` but its loop and sockets."""

import tempfile
from pathlib import Path

import numpy as np
import yaml

from helpers import ROOT
from volery import Mission, Pilot, load_mission
from volery.onboard.companion import Companion
from volery.onboard.messages import Phase
from volery.onboard.roster import Roster
from volery_ground.fleet.check import reasons_against
from volery_ground.fleet.operator import Contact
from volery_sim.hil.airfield import RATE_HZ, Airfield
from volery_sim.hil.faults import Fault

SWAP = load_mission(ROOT / "configs/missions/swap.yaml")


def swap(*routes, **sections):
    """The example mission, with these routes if any are given, and these sections merged over its own."""
    keys = SWAP.model_dump()
    if routes:
        keys["drones"] = [
            {"id": number, "start": start, "goal": goal} for number, (start, goal) in enumerate(routes, 1)
        ]
    return Mission.model_validate(keys | {name: (keys[name] or {}) | section for name, section in sections.items()})


def roster_of(mission, time="gps", **defaults):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mission.yaml").write_text(mission.model_dump_json())
        drones = [{"id": drone.id, "address": f"drone-{drone.id}"} for drone in mission.drones]
        fleet = {"mission": "mission.yaml", "time": time, "defaults": defaults, "drones": drones}
        Path(folder, "fleet.yaml").write_text(yaml.safe_dump(fleet))
        roster = Roster(Path(folder, "fleet.yaml"))
        assert roster.fingerprints
        return roster


def companion_of(roster, drone_id, session):
    return Companion(roster, Pilot(roster.mission, drone_id), session)


class Bench:
    """Each companion has its own monotonic clock. Ids run from 1, and `standins` and `companions` are keyed by them."""

    def __init__(self, mission=SWAP, autopilot="px4", faults=(), seed=0, physics="simple", **keys):
        self.roster = roster_of(mission, autopilot=autopilot, **keys)
        ids, faults = list(self.roster.members), [Fault(**fault) for fault in faults]
        autopilots = {each: (autopilot, each) for each in ids}
        self.airfield = Airfield(self.roster.mission, autopilots, faults=faults, seed=seed, physics=physics)
        self.standins, self.position = self.airfield.standins, self.airfield.position
        self.companions = {each: companion_of(self.roster, each, "first") for each in ids}
        self.contacts = {each: Contact() for each in ids}
        self.frozen, self.cut, self.sent = set(), lambda sender, receiver: False, []
        self.wires, self.inboxes = dict.fromkeys(ids, b""), {each: [] for each in ids}
        self.meddle = lambda drone_id, data: data  # with what an autopilot sends
        self.ground_is_up, self._cycles = True, 0
        for standin in self.standins.values():
            standin.heard = []

    def clock(self, drone_id):
        return self.airfield.time_s + 1000 * drone_id

    def _cycle(self, drone_id, companion):
        now_s, standin = self.clock(drone_id), self.standins[drone_id]
        companion.vehicle.receive(self.wires[drone_id], now_s)
        heard, self.inboxes[drone_id], self.wires[drone_id] = self.inboxes[drone_id], [], b""
        for data, places in companion.step(now_s, heard):
            for other in self.inboxes if places is None else [place + 1 for place in places]:
                if other != drone_id and not self.cut(drone_id, other):
                    self.inboxes[other].append((drone_id - 1, data))
                    self.sent.append((drone_id, other, len(data)))
        standin.receive(companion.vehicle.outgoing(now_s), self.airfield.time_s)
        companion.vehicle.receive(self.meddle(drone_id, standin.outgoing()), now_s + 1e-3)

    def ask(self, drone_id):
        contact, now_s = self.contacts[drone_id], self.airfield.time_s
        contact.take(self.companions[drone_id].reply(contact.request(now_s), self.clock(drone_id) + 5e-4), now_s + 1e-3)
        return contact.status

    def run(self, seconds, until=lambda: False):
        """Whether `until` came true."""
        for _ in range(round(seconds * RATE_HZ)):
            self.airfield.advance()
            for drone_id, standin in self.standins.items():
                self.wires[drone_id] += self.meddle(drone_id, standin.outgoing())
            if self.airfield.time_s * self.roster.mission.control.rate_hz >= self._cycles:
                self._cycles += 1
                for drone_id, companion in self.companions.items():
                    if drone_id not in self.frozen:
                        self._cycle(drone_id, companion)
                        if self._cycles % 10 == 0 and self.ground_is_up:
                            self.ask(drone_id)
            if Phase.FLYING in self.phases:
                self.airfield.set_off_s = min(self.airfield.set_off_s, self.airfield.time_s)
            if until():
                return True
        return False

    @property
    def phases(self):
        return [companion.sortie.phase for companion in self.companions.values()]

    def reasons(self):
        """Why it is a no-go, once it has had time to settle."""
        self.run(5)
        return "\n".join(
            f"{each}: {why}"
            for each, found in reasons_against(self.roster, self.contacts, self.airfield.time_s).items()
            for why in found
        )

    def order(self, verb, *ids, goal=None):
        outcomes = []
        for drone_id in ids or self.companions:
            self.contacts[drone_id].give(verb, goal, self.airfield.time_s)
            self.ask(drone_id)
            outcomes.append(self.contacts[drone_id].outcome)
        return outcomes

    def start(self):
        assert self.reasons() == ""
        assert not any(self.order("start"))
        return self

    def set_off(self):
        self.start()
        assert self.run(60, lambda: set(self.phases) == {Phase.FLYING}), self.phases
        return self

    def finish(self, seconds=150, but=()):
        others = [companion.sortie for each, companion in self.companions.items() if each not in but]
        return self.run(seconds, lambda: all(sortie.phase is Phase.LANDED for sortie in others))

    def speed(self, drone_id):
        return np.linalg.norm(self.standins[drone_id].airframe.velocity)

    def told(self, drone_id, kind, since_s=0.0):
        return [
            (when, message)
            for when, message in self.standins[drone_id].heard
            if message.get_type() == kind and when >= since_s
        ]

    @property
    def breaches(self):
        return self.airfield.scorer.breaches
