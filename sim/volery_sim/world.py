"""The simulated world around a fleet: its vehicles, their sensors, the radio, and the record of it all."""

import math

import numpy as np

from volery.limits import derive_limits
from volery.mission.itinerary import route_lengths_m
from volery.mission.schema import Mission
from volery.samples import Odometry, Sample
from volery_sim.intruders import Intruders
from volery_sim.lookouts import Lookouts, Scene
from volery_sim.navigation import Navigation
from volery_sim.physics import SUBSTEPS, Vehicles
from volery_sim.radio import Radio
from volery_sim.raw_sensors import RawSensors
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
    longest_m = route_lengths_m(mission).max()
    return mission.sim.time_limit or max(_LEAST_TIME_LIMIT_S, 4 * float(longest_m / derive_limits(mission).top_speed))


class World:
    def __init__(self, mission: Mission, seed: int) -> None:
        self.mission, self.seed = mission, seed
        self.vehicles, self.scorer = Vehicles(mission), Scorer(mission)
        self.navigation = Navigation(mission, np.random.default_rng([seed, 1]))
        self.radio = Radio(mission, np.random.default_rng([seed, 2]))
        self.intruders, rng = Intruders(mission, np.random.default_rng([seed, 5])), np.random.default_rng([seed, 6])
        self._raw_sensors = [
            RawSensors(mission.sim.sensor_faults, rng) for _ in mission.drones if mission.sim.raw_sensors
        ]
        self._lookouts = Lookouts(mission, rng) if any(sensor for _, sensor in mission.sensors) else None
        crippled = self.radio.crippled
        self.excused = crippled & (not crippled.all())  # from arriving
        self.cycle, self._last_cycle = 0, math.ceil(time_limit_s(mission) * mission.control.rate_hz)
        self.recorded_every = 1
        self.positions, self.intruder_positions = [self.vehicles.position.copy()], [self.intruders.states[:, 0].copy()]

    @property
    def time_s(self) -> float:
        return self.cycle / self.mission.control.rate_hz

    @property
    def over(self) -> bool:
        return self.cycle >= self._last_cycle or self.everyone_there

    @property
    def everyone_there(self) -> bool:
        return bool((self.scorer.at_goal | self.excused).all())

    def senses(self) -> list[tuple[float, list[Sample]]]:
        """For each drone, the time by its own clock and what its sensors give."""
        vehicles, navigation, time_s = self.vehicles, self.navigation, self.time_s
        stamps_s = [time_s + offset_s for offset_s in navigation.clock_offsets_s]
        positions, velocities = navigation.measure(vehicles.position, vehicles.velocity)
        samples: list[list[Sample]]
        if self._raw_sensors:
            step_s = 1 / (self.mission.control.rate_hz * SUBSTEPS)
            truths = zip(
                self._raw_sensors, stamps_s, vehicles.position, vehicles.velocities.swapaxes(0, 1), strict=True
            )
            samples = [
                sensors.measure(time_s, stamp_s, place, flown, step_s) for sensors, stamp_s, place, flown in truths
            ]
        else:
            samples = [
                [Odometry(*fix, navigation.sigma_m)] for fix in zip(stamps_s, positions, velocities, strict=True)
            ]
        if self._lookouts:
            errors, intruders = positions - vehicles.position, self.intruders
            self._lookouts.look(
                time_s,
                Scene(stamps_s, vehicles.position, errors, vehicles.yaws, intruders.states[:, 0], intruders.radii),
                samples,
            )
        return list(zip(stamps_s, samples, strict=True))

    def advance(self) -> None:
        self.vehicles.advance()
        if len(self.intruders.radii):
            before = self.intruders.states[:, 0].copy()
            self.intruders.advance(self.time_s, self.vehicles.position, self.vehicles.velocity)
            self.scorer.observe_intruders(
                self.time_s, self.vehicles.track, before, self.intruders.states[:, 0], self.intruders.radii
            )
        self.cycle += 1
        self.scorer.observe(self.time_s, self.vehicles.track, self.vehicles.velocity)
        if self.cycle % self.recorded_every == 0:
            self.positions.append(self.vehicles.position.copy())
            self.intruder_positions.append(self.intruders.states[:, 0].copy())
        if len(self.positions) * len(self.excused) > _MOST_RECORDED_POINTS and len(self.positions) % 2:
            self.positions, self.intruder_positions = self.positions[::2], self.intruder_positions[::2]
            self.recorded_every *= 2
