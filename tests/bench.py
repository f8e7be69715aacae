"""A fleet in simulated time, for tests to order about and interfere with."""

import tempfile
from pathlib import Path

import numpy as np
import yaml

from helpers import ROOT
from volery import Mission, load_mission
from volery.onboard.messages import Phase
from volery.onboard.roster import Roster
from volery_ground.fleet.check import reasons_against
from volery_ground.fleet.operator import Contact
from volery_sim.hil.faults import Fault
from volery_sim.hil.lockstep import Lockstep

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


class Bench(Lockstep):
    """With a ground station, and ways to interfere. Ids run from 1."""

    def __init__(self, mission=SWAP, autopilot="px4", faults=(), seed=0, physics="simple", **keys):
        roster = roster_of(mission, autopilot=autopilot, **keys)
        super().__init__(roster, [Fault(**fault) for fault in faults], seed, physics)
        self.position, self.contacts = self.airfield.position, {each: Contact() for each in self.ids}
        self.frozen, self.cut, self.sent, self.ground_is_up = set(), lambda sender, receiver: False, [], True
        self.meddle = lambda drone_id, data: data  # with what an autopilot sends
        for standin in self.standins.values():
            standin.heard = []

    def from_autopilot(self, drone_id):
        return self.meddle(drone_id, super().from_autopilot(drone_id))

    def deliver(self, sender, receiver, data):
        if not self.cut(sender, receiver):
            super().deliver(sender, receiver, data)
            self.sent.append((sender, receiver, len(data)))

    def cycle(self, drone_id):
        if drone_id not in self.frozen:
            super().cycle(drone_id)
            if self.cycles % 10 == 0 and self.ground_is_up:
                self.ask(drone_id)

    def ask(self, drone_id):
        contact, now_s = self.contacts[drone_id], self.airfield.time_s
        contact.take(self.companions[drone_id].reply(contact.request(now_s), self.clock(drone_id) + 5e-4), now_s + 1e-3)
        return contact.status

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
