from pathlib import Path

import numpy as np

from volery import Mission, Odometry, load_mission
from volery.link.packet import Packet, seal
from volery.numeric.records import dtype_of
from volery_sim.simulate import LocalCrew
from volery_sim.world import World

ROOT = Path(__file__).parent.parent


def mission(*routes, site=None, **sections):
    """A drone for each (start, goal), numbered from 1. Other sections are merged over plain defaults."""
    keys = {
        "vehicle": {"max_speed": 10, "max_accel": 2},
        "safety": {"separation": 5, "clearance": 5},
        "link": {"range": 1000},
        "site": {"bounds": {"min": [-100, -100, 0], "max": [100, 100, 60]}, **(site or {})},
        "drones": [{"id": number, "start": start, "goal": goal} for number, (start, goal) in enumerate(routes, 1)],
    }
    for name, section in sections.items():
        keys[name] = keys.get(name, {}) | section if isinstance(section, dict) else section
    return Mission.model_validate(keys)


def head_on(**sections):
    return mission(((-40, 0, 30), (40, 0, 30)), ((40, 0, 30), (-40, 0, 30)), **sections)


def scenario(name, **conditions):
    flown = load_mission(ROOT / "configs" / "benchmarks" / f"{name}.yaml")
    return flown.model_copy(update={"sim": type(flown.sim)(**dict(flown.sim) | conditions)})


def hover(pilot, now_s, packets=(), samples=()):
    """One step of a drone that stays at its start."""
    start = pilot.drone.fleet.starts[pilot.drone.place]
    return pilot.step(now_s, [Odometry(now_s, start, (0, 0, 0), 0.1), *samples], packets)


def altered(packet, change):
    """A packet with some fields changed and a good checksum."""
    record = np.frombuffer(bytearray(packet), dtype_of(Packet))
    change(record[0])
    return seal(record.tobytes()[:-4])


class Rig:
    """A simulated flight that a test drives by hand, and whose samples it can interfere with."""

    def __init__(self, flown, seed=0):
        self.world, self.pilots = World(flown, seed), LocalCrew(flown, None).pilots
        self.position, self.velocity = self.world.vehicles.position, self.world.vehicles.velocity

    def fly(self, seconds, samples=lambda index, odometry: [odometry]):
        world = self.world
        for _ in range(round(seconds * world.mission.control.rate_hz)):
            inputs = enumerate(zip(self.pilots, world.senses(), world.radio.deliver(world.cycle), strict=True))
            self.commands = [
                pilot.step(now_s, [*samples(index, given[0]), *given[1:]], inbox)
                for index, (pilot, (now_s, given), inbox) in inputs
            ]
            for index, command in enumerate(self.commands):
                world.vehicles.setpoints[index] = command.velocity, command.acceleration
                if command.packet:
                    world.radio.send(world.cycle, index, self.position, command.packet)
            world.advance()
        return self.commands[0]

    def speed(self, index=0):
        return np.linalg.norm(self.velocity[index])
