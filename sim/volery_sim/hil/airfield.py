"""The world of a hardware-in-the-loop flight: a stand-in on each airframe, the weather, the faults, and the score."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from volery.autopilot.firmware import Name
from volery.limits import derive_limits
from volery.mission.schema import Mission
from volery.numeric.records import Array, column
from volery.onboard.columns import Columns, floorless, ground_m
from volery_sim.hil.airframes import Physics, make_airframe
from volery_sim.hil.arducopter import ArduCopter
from volery_sim.hil.faults import ENDS_THE_MISSION, Fault
from volery_sim.hil.instruments import Instruments
from volery_sim.hil.px4 import Px4
from volery_sim.hil.standin import StandIn
from volery_sim.lookouts import solids_of
from volery_sim.navigation import position_error_m
from volery_sim.scorer import Scorer

RATE_HZ = 50
_STAND_INS: dict[Name, type[StandIn]] = {"px4": Px4, "ardupilot": ArduCopter}
_UTC_S = 1.8e9
_GUST_S, _HARD_LANDING = 2.0, 3.0


class Airfield:
    """Arrays are in the mission's order. A drone with no stand-in is scored on what it reports, through `reported`."""

    def __init__(
        self,
        mission: Mission,
        autopilots: Mapping[int, tuple[Name, int]],
        *,
        physics: Physics = "simple",
        faults: Sequence[Fault] = (),
        seed: int = 0,
    ) -> None:
        """`autopilots` has the firmware and the system id of each drone that gets a stand-in."""
        self.mission, self.seed, self.faults, self._rng = mission, seed, faults, np.random.default_rng([seed, 8])
        self.ids, columns, limits = [drone.id for drone in mission.drones], Columns(mission), derive_limits(mission)
        places = np.argsort(np.argsort(self.ids))
        pads = np.column_stack([columns.take_off[places, :2], np.full(len(places), ground_m(mission))])
        self.standins: dict[int, StandIn] = {}
        for drone_id, pad in zip(self.ids, pads, strict=True):
            if drone_id in autopilots:
                airframe = make_airframe(physics, pad, mission.vehicle.response_time)
                (name, system) = autopilots[drone_id]
                instruments = Instruments(
                    mission, airframe, self._rng, solids_of(mission) if mission.sensors.range else None
                )
                self.standins[drone_id] = _STAND_INS[name](
                    system, airframe, instruments, self._rng.uniform(20, 900), _UTC_S
                )
                self.standins[drone_id].configure(limits)
        self.scorer = Scorer(mission.model_copy(update={"site": floorless(mission)}), RATE_HZ)
        self._floor_m, self._column_m = columns.floor_m, columns.pad_m + 5 * position_error_m(mission)
        self.position, self.velocity, self.grounded = pads, np.zeros_like(pads), np.ones(len(pads), bool)
        self._columns = pads[:, :2].copy()  # where each was when it went under the floor
        self.reported: dict[int, tuple[Array, Array, bool]] = {}
        hit = [fault.drones or self.ids for fault in faults if fault.kind in ENDS_THE_MISSION]
        self.excused = np.isin(self.ids, [drone_id for drones in hit for drone_id in drones])
        self.steps, self.set_off_s = 0, math.inf
        self.on_fault: Callable[[Fault, bool], None] = lambda fault, begins: None
        self._active, self._gusts = [False] * len(faults), np.zeros(3)
        self.positions = [pads.copy()]

    @property
    def time_s(self) -> float:
        return self.steps / RATE_HZ

    @property
    def arrived(self) -> Array:
        return ~np.isnan(column(self.scorer.scores, "arrived_s"))

    def _inflict(self, fault: Fault, begins: bool) -> None:
        for standin in (self.standins[each] for each in fault.drones or self.ids if each in self.standins):
            if fault.kind == "gps-loss":
                standin.instruments.has_gps = not begins
            elif fault.kind == "gps-jump":
                standin.jump(np.multiply(fault.offset, 1 if begins else -1))
            elif fault.kind == "takeover":
                standin.sticks = np.multiply(fault.velocity, begins)
                standin.enter(standin.PILOT_MODE if begins else standin.mode)
        self.on_fault(fault, begins)

    def _apply_faults(self) -> None:
        since_s = self.time_s - self.set_off_s
        for index, fault in enumerate(self.faults):
            active = (fault.start < 0 or fault.start <= since_s) and since_s < fault.start + (
                fault.duration or math.inf
            )
            if active != self._active[index]:
                self._active[index] = active
                self._inflict(fault, active)

    def _wind(self, drone_id: int) -> Array:
        winds = [
            np.add(fault.velocity, fault.gusts * self._gusts)
            for fault, active in zip(self.faults, self._active, strict=True)
            if active and fault.kind == "wind" and drone_id in (fault.drones or self.ids)
        ]
        return np.sum([np.zeros(3), *winds], axis=0)

    def _score(self, before: Array) -> None:
        self.scorer.observe(self.time_s, np.array([before, self.position]), self.velocity, self.grounded)
        above = self.position[:, 2] >= self._floor_m
        self._columns[above] = self.position[above, :2]
        strayed = np.linalg.norm(self.position[:, :2] - self._columns, axis=1) > self._column_m
        for index in np.flatnonzero(strayed & ~self.excused):
            self.scorer.note(self.time_s, "fence", int(index))
        for drone_id, standin in self.standins.items():
            if standin.airframe.touchdown_speed > _HARD_LANDING:
                self.scorer.note(self.time_s, "hard landing", self.ids.index(drone_id))

    def advance(self) -> None:
        self._apply_faults()
        kept, before = math.exp(-1 / (RATE_HZ * _GUST_S)), self.position.copy()
        self._gusts = kept * self._gusts + math.sqrt(1 - kept**2) * self._rng.standard_normal(3)
        for index, drone_id in enumerate(self.ids):
            if standin := self.standins.get(drone_id):
                standin.advance(self._wind(drone_id), 1 / RATE_HZ)
                airframe = standin.airframe
                self.position[index] = airframe.position
                self.velocity[index] = airframe.velocity
                self.grounded[index] = airframe.grounded
            elif drone_id in self.reported:
                self.position[index], self.velocity[index], self.grounded[index] = self.reported[drone_id]
        self.steps += 1
        self._score(before)
        self.positions.append(self.position.copy())
