"""The simulated world around a fleet: its vehicles, their sensors, the radio, and the record of it all."""

import math

import numpy as np

from volery.limits import derive_limits
from volery.mission.itinerary import itineraries
from volery.mission.schema import Mission
from volery.samples import Odometry
from volery_sim.navigation import Navigation
from volery_sim.physics import Vehicles
from volery_sim.radio import Radio
from volery_sim.scorer import Scorer

_LEAST_TIME_LIMIT_S = 150.0
_MOST_RECORDED_POINTS = 2_000_000


def dealt(mission: Mission, seed: int) -> Mission:
    """The mission as this seed flies it."""
    if not mission.sim.shuffle_goals or mission.formation:
        return mission
    order = np.random.default_rng([seed, 0]).permutation(len(mission.drones))
    drones = [
        drone.model_copy(update={"goal": mission.drones[other].goal})
        for drone, other in zip(mission.drones, order, strict=True)
    ]
    return mission.model_copy(update={"drones": tuple(drones)})


def time_limit_s(mission: Mission) -> float:
    longest_m = max(np.linalg.norm(np.diff(route, axis=0), axis=1).sum() for route in itineraries(mission))
    return mission.sim.time_limit or max(_LEAST_TIME_LIMIT_S, 4 * float(longest_m / derive_limits(mission).top_speed))


class World:
    def __init__(self, mission: Mission, seed: int) -> None:
        self.mission, self.seed = mission, seed
        self.vehicles, self.scorer = Vehicles(mission), Scorer(mission)
        self.navigation = Navigation(mission, np.random.default_rng([seed, 1]))
        self.radio = Radio(mission, np.random.default_rng([seed, 2]))
        self.excused = self.radio.crippled
        self.cycle, self._last_cycle = 0, math.ceil(time_limit_s(mission) * mission.control.rate_hz)
        self.recorded_every = 1
        self.positions = [self.vehicles.position.copy()]

    @property
    def time_s(self) -> float:
        return self.cycle / self.mission.control.rate_hz

    @property
    def over(self) -> bool:
        """Whether time is up, or every drone with a radio is at its goal."""
        everyone_there = (self.scorer.at_goal | self.excused).all() and not self.excused.all()
        return self.cycle >= self._last_cycle or bool(everyone_there)

    def odometry(self) -> list[Odometry]:
        """What each drone measures now. Its stamp is the drone's own clock."""
        navigation, time_s = self.navigation, self.time_s
        positions, velocities = navigation.measure(self.vehicles.position, self.vehicles.velocity)
        measured = zip(navigation.clock_offsets_s, positions, velocities, strict=True)
        return [
            Odometry(time_s + offset_s, position, velocity, navigation.sigma_m)
            for offset_s, position, velocity in measured
        ]

    def advance(self) -> None:
        self.vehicles.advance()
        self.cycle += 1
        self.scorer.observe(self.time_s, self.vehicles.track, self.vehicles.velocity)
        if self.cycle % self.recorded_every == 0:
            self.positions.append(self.vehicles.position.copy())
        if len(self.positions) * len(self.excused) > _MOST_RECORDED_POINTS and len(self.positions) % 2:
            self.positions, self.recorded_every = self.positions[::2], 2 * self.recorded_every
