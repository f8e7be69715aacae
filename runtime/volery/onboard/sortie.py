"""One flight, phase by phase. Once anything else has chosen the autopilot's mode, nothing more is sent to it."""

import numpy as np

from volery.autopilot.vehicle import Vehicle
from volery.command import Command
from volery.errors import InputError
from volery.failsafe import Action, Cause
from volery.limits import usual_spacing_m
from volery.mission.schema import Mission
from volery.onboard.columns import Columns
from volery.onboard.descent import Descent
from volery.onboard.launch import STILL, Launch, LaunchError
from volery.onboard.messages import Order, Phase
from volery.onboard.neighbours import Neighbours
from volery.pilot import Pilot
from volery.samples import Odometry, Sample, VehicleStatus

_STEERED = Phase.HOVERING, Phase.FLYING, Phase.DESCENDING
_RISING = Phase.QUEUED, Phase.ARMING, Phase.CLIMBING


class Sortie:
    """Times are on the monotonic clock, but for the pilot's."""

    def __init__(self, mission: Mission, pilot: Pilot, vehicle: Vehicle) -> None:
        self.mission, self.pilot, self.vehicle, drone = mission, pilot, vehicle, pilot.drone
        self.limits, self.ids, self.columns = drone.limits, drone.fleet.ids, Columns(mission)
        self.neighbours, self.top = Neighbours(drone.fleet, drone.place), self.columns.take_off[drone.place]
        self._launch = Launch(vehicle, drone.limits, self.top, self.estimate)
        self._descent = Descent(drone, self.columns, self.neighbours)
        self.phase, self.remark, self.held = Phase.WAITING, "", False
        self.causes, self.has_begun = Cause.NONE, False
        self._modes: set[int | None] = set()  # those that the autopilot may be in without anyone having interfered
        self._impatient = self._lands_at_goal = self._lands_here = False

    def estimate(self, now_s: float) -> Odometry | None:
        return self.vehicle.telemetry.fresh_estimate(now_s)

    @property
    def airborne(self) -> bool:
        """From the moment that it might be."""
        return self.phase is Phase.ARMING or self.vehicle.armed or self.vehicle.telemetry.on_ground is False

    def obey(self, order: Order, now_s: float) -> str | None:
        """Returns why not. A start has been checked by the caller."""
        phase = self.phase
        if (phase is Phase.WAITING) != (order.verb == "start") or phase > Phase.DESCENDING:
            already = order.verb == "land" and phase in (Phase.WAITING, Phase.LANDING, Phase.LANDED)
            return None if already else f"it is {phase.name.lower()}" + (f": {self.remark}" if self.remark else "")
        if order.verb == "goto":
            return self._go_to(order)
        self.held = order.verb == "hold"
        if order.verb == "start":
            self.phase, self._lands_at_goal = Phase.QUEUED, True
        elif order.verb == "resume":
            self._impatient = phase is Phase.HOVERING
        elif order.verb == "land" and phase in _RISING:
            self._touch_down(now_s)
        elif order.verb == "land":
            self.pilot.land()
        return None

    def _go_to(self, order: Order) -> str | None:
        if self.phase not in _STEERED or self._lands_here:
            return "it is landing" if self._lands_here else "it is still taking off"
        try:
            self.pilot.set_goal(order.goal or ())
        except InputError as error:
            return str(error)
        self.phase, self.held, self._lands_at_goal = min(self.phase, Phase.FLYING), False, False
        return None

    def _release(self, why: str) -> None:
        self.phase, self.remark, self.vehicle.errand = Phase.RELEASED, why, None

    def _touch_down(self, now_s: float) -> None:
        vehicle, landing = self.vehicle, self.vehicle.firmware.landing_mode
        if self.phase is Phase.QUEUED:
            self.phase = Phase.LANDED
        else:  # even if it is not armed yet: a command to arm may be on its way
            self.phase = Phase.LANDING
            self._modes.add(landing)
            vehicle.enter(now_s, landing)

    def _watch_autopilot(self, now_s: float) -> None:
        vehicle, mode = self.vehicle, self.vehicle.firmware.mode_name(self.vehicle.mode)
        if self.phase in (Phase.WAITING, Phase.QUEUED, Phase.LANDED):
            if vehicle.armed:
                self._release("the autopilot was armed by someone else, or before this process began")
        elif (
            self.phase is Phase.LANDING
            and not vehicle.armed
            and vehicle.errand
            and (vehicle.errand.is_done() or vehicle.errand.failure(now_s))
        ):
            self.phase, vehicle.errand = Phase.LANDED, None
        elif self.phase is not Phase.RELEASED and vehicle.mode not in self._modes:
            self._release(f"a pilot or a failsafe chose {mode}")
        elif Phase.CLIMBING <= self.phase <= Phase.DESCENDING and not vehicle.armed:
            self._release("the autopilot disarmed")
        elif self.phase is Phase.LANDING and vehicle.errand and (failure := vehicle.errand.failure(now_s)):
            self._release(failure)
        if (vehicle.mode == vehicle.firmware.landing_mode and self.phase is Phase.LANDING) or (
            vehicle.mode == vehicle.firmware.obeying_mode and self.phase < Phase.LANDING
        ):
            self._modes = {vehicle.mode}

    def _has_turn(self) -> bool:
        """In a shared column, the highest goes first."""
        tops, me, beacons = self.columns.take_off, self.pilot.drone.place, self.neighbours.beacons
        return all(
            (tops[place, 2], -place) < (tops[me, 2], -me)
            or (place in beacons and beacons[place].phase >= Phase.HOVERING)
            for place in self.neighbours.sharing(tops, usual_spacing_m(self.limits))
        )

    def _others_are_rising(self, now_s: float) -> bool:
        """A drone that climbs has no barrier, so none flies off until its neighbours are up."""
        for place in self.neighbours.expected(self.pilot.drone.body.position):
            beacon, strict = self.neighbours.beacons.get(place), self.phase is Phase.HOVERING and not self._impatient
            phase = beacon.phase if beacon else Phase.WAITING
            if (phase in _RISING and self.neighbours.is_fresh(place, now_s)) or (strict and phase < Phase.HOVERING):
                return True
        return False

    def _rise(self, now_s: float) -> None:
        if self.phase is Phase.QUEUED:
            if self.held or not self._has_turn():
                return
            self.phase, self._modes = Phase.ARMING, {self.vehicle.mode, self.vehicle.firmware.obeying_mode}
        try:
            up = self._launch.step(now_s)
        except LaunchError as error:
            self.remark = str(error)
            self._touch_down(now_s)
        else:
            self.phase = Phase.HOVERING if up else Phase.CLIMBING if self._launch.climbing else Phase.ARMING

    def _advance(self, now_s: float, waiting: bool) -> None:
        pilot, descent = self.pilot, self._descent
        if self.causes & (Cause.LOW_BATTERY | Cause.ORDERED_LANDING) and not self._lands_here:
            self.phase, self._lands_here = Phase.DESCENDING, True
            descent.begin(now_s)
        elif self.phase is Phase.HOVERING and not waiting:
            self.phase = Phase.FLYING
        elif (
            self.phase is Phase.FLYING
            and self._lands_at_goal
            and pilot.arrived
            and not self.held
            and descent.may_leave_goal(now_s)
        ):
            self.phase = Phase.DESCENDING
            descent.begin(now_s)
            try:
                pilot.set_goal(descent.choose_bottom())
            except InputError:  # a moved pad is blocked, or the range sensor has found something
                pilot.land()
        elif self.phase is Phase.DESCENDING and self.held:
            descent.begin(now_s)
        elif self.phase is Phase.DESCENDING and descent.may_touch_down(now_s, in_own_column=not self._lands_here):
            self._touch_down(now_s)

    def step(
        self, now_s: float, fleet_s: float, samples: list[Sample], packets: list[bytes], *, timely: bool
    ) -> Command | None:
        """`timely` says that fleet time is as good as the mission counts on."""
        self._watch_autopilot(now_s)
        # One that is left behind must say so, or it would be taken to hover at its start.
        left_behind = timely and any(
            Phase.WAITING < each.phase < Phase.LANDED and self.neighbours.is_fresh(place, now_s)
            for place, each in self.neighbours.beacons.items()
        )
        self.has_begun |= self.phase is not Phase.WAITING or left_behind
        if self.phase is Phase.WAITING and not left_behind:
            return None
        if self.phase in _RISING:
            self._rise(now_s)
        steered = self.phase in _STEERED
        waiting = steered and not self._lands_here and (not timely or self._others_are_rising(now_s))
        self.pilot.hold(self.held or waiting)
        status = VehicleStatus(fleet_s, self.vehicle.telemetry.battery if steered else None, steered, self.airborne)
        command = self.pilot.step(fleet_s, [*samples, status], packets)
        self.causes = command.causes
        if steered:
            if command.action is not Action.RELEASE and np.isfinite([command.velocity, command.acceleration]).all():
                yaw = command.yaw if self.mission.sensors.range else None
                self.vehicle.steer(now_s, command.velocity, command.acceleration, yaw)
            self._advance(now_s, waiting)
        elif (
            self.phase is Phase.LANDING
            and self.vehicle.armed
            and self.vehicle.mode == self.vehicle.firmware.obeying_mode
        ):
            self.vehicle.steer(now_s, STILL, STILL, None)  # or its timeout could come before the command to land does
        return command
