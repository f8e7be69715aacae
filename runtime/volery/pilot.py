"""`Pilot`: one drone's decision cycle. It reads no clock and opens no socket."""

import math
from collections import Counter
from collections.abc import Iterable
from os import PathLike

import numpy as np

from volery.checks import place_fault
from volery.command import Command
from volery.errors import InputError
from volery.failsafe import Action, Cause, Failsafe
from volery.mission.schema import Mission
from volery.numeric.records import column
from volery.policy.bundle import Bundle, load_bundle
from volery.samples import Detection, Imu, Odometry, PointCloud, RangeScan, Sample, Vector
from volery.stages.actor import ActorStage
from volery.stages.barrier import BarrierStage
from volery.stages.estimate import EstimateStage, Taker
from volery.stages.formation import FormationStage
from volery.stages.game import GameStage
from volery.stages.mean_field import MeanFieldStage
from volery.stages.peers import PeersStage
from volery.stages.prior import PriorStage
from volery.stages.publish import PublishStage
from volery.stages.route import RouteStage
from volery.stages.scan import ScanStage
from volery.stages.state import Drone
from volery.stages.track import TrackStage

STAGES = ("estimate", "peers", "track", "scan", "prior", "mean_field", "route", "actor", "game", "barrier", "publish")
_HOLD, _LAND = Cause.ORDERED_HOLD.value, Cause.ORDERED_LANDING.value
_POLICY_FAULT = Cause.POLICY_FAULT.value
_RESTING = _HOLD | Cause.NOT_IN_CONTROL.value
_rehearsed: set[tuple[object, ...]] = set()  # the kinds of pilot whose kernels this process has loaded


class Pilot:
    """Flies one drone of a mission, airborne at its start. The same inputs give the same commands."""

    def __init__(self, mission: Mission, drone_id: int, bundle: Bundle | str | PathLike[str] | None = None) -> None:
        self.drone_id = drone_id
        if mission.policy.mode != "learned":
            bundle = None
        elif not isinstance(bundle, Bundle):
            bundle = load_bundle(bundle)
        networks = tuple(bundle.manifest.graphs) if bundle else ()
        kind = type(self), networks, bool(mission.formation), bool(mission.sensors.range)
        if kind not in _rehearsed:
            self._rehearse(mission, bundle)
            _rehearsed.add(kind)
        self._assemble(mission, bundle)

    def _assemble(self, mission: Mission, bundle: Bundle | None) -> None:
        self.drone = drone = Drone(mission, self.drone_id)
        self.track, self.scan = TrackStage(drone, bundle.intent if bundle else None), ScanStage(drone)
        later: dict[type, Taker] = {Detection: self.track.take, PointCloud: self.scan.take, RangeScan: self.scan.take}
        self.estimate, self.peers, self.prior = EstimateStage(drone, later), PeersStage(drone), PriorStage(drone)
        self.mean_field = MeanFieldStage(drone)
        self.route = RouteStage(drone, bundle.route_policy() if bundle else None)
        self.actor = ActorStage(drone, bundle.actor() if bundle else None, self.route.observation)
        self.formation = mission.formation and FormationStage(drone, mission.formation.spacing)
        self.game, self.barrier, self.publish = GameStage(drone), BarrierStage(drone), PublishStage(drone)
        self.failsafe, self._orders = Failsafe(), 0
        (self._velocity, self._acceleration), self._yaw = column(drone.body, "setpoint"), column(drone.body, "yaw").data

    def _rehearse(self, mission: Mission, bundle: Bundle | None) -> None:
        """Run two cycles and throw them away, so that no kernel is compiled or loaded in flight."""
        self._assemble(mission, bundle)
        start = self.drone.fleet.starts[self.drone.place]
        packet = self.step(0.0, [Odometry(0.0, start, (0.0, 0.0, 0.0), 0.0)]).packet
        self.step(0.0, [Imu(0.0, (0, 0, 0), (0, 0, 0)), PointCloud(0.0, start, start[None] + 1)], [packet or b""])

    def step(self, now_s: float, samples: Iterable[Sample] = (), packets: Iterable[bytes] = ()) -> Command:
        """One cycle, at fleet time `now_s`, with the samples and packets that came since the last."""
        if not math.isfinite(now_s):
            raise InputError(f"`now_s` is {now_s}. Give the fleet's time in seconds.")
        now_s, failsafe = float(now_s), self.failsafe
        causes = self.estimate.run(now_s, samples) | self._orders
        causes |= self.peers.run(now_s, packets)
        causes |= self.track.run()
        causes |= self.scan.run()
        causes |= self.prior.run(failsafe.action, causes & _RESTING)
        self.mean_field.run()
        classical = failsafe.bits & _POLICY_FAULT != 0
        causes |= self.route.run(classical)
        causes |= self.actor.run(classical)
        action = failsafe.update(now_s, causes)
        if self.formation:
            self.formation.run(action)
        self.game.run()
        contradiction = self.barrier.run(action)
        packet = self.publish.run(now_s, action)
        return self._command(packet, action, failsafe.causes | contradiction if contradiction else failsafe.causes)

    def _command(self, packet: bytes | None, action: Action, causes: Cause) -> Command:
        return Command(self._velocity.copy(), self._acceleration.copy(), self._yaw[0], packet, action, causes)

    def set_goal(self, goal: Vector) -> None:
        """Drop the remaining waypoints, leave any formation, and fly to a new goal."""
        point = np.array(goal, float)
        if point.shape != (3,) or not np.isfinite(point).all():
            raise InputError(f"Drone {self.drone_id}: a goal is three finite numbers, not {goal!r}.")
        if fault := place_fault(self.drone.atlas, point):
            raise InputError(f"Drone {self.drone_id}: the goal {point.tolist()} {fault}. It keeps its old goal.")
        if self.formation:
            self.formation.leave(self.failsafe.action)
        self.formation = None
        self.prior.set_goal(point)

    def hold(self, held: bool = True) -> None:
        """Brake and stay, or with False go on."""
        self._orders = self._orders & ~_HOLD | _HOLD * held

    def land(self) -> None:
        """Give up the goal for good, and descend to the floor of the bounds."""
        self._orders = _LAND

    @property
    def held(self) -> bool:
        return bool(self._orders & _HOLD)

    @property
    def landing(self) -> bool:
        return bool(self._orders & _LAND)

    @property
    def has_been_located(self) -> bool:
        return bool(self.drone.body.fix_time_s > -math.inf)

    @property
    def arrived(self) -> bool:
        """Whether the drone has reached its goal. It may since have stepped aside for another."""
        return bool(self.drone.course.arrived)

    @property
    def dropped(self) -> Counter[str]:
        """How many samples and packets were dropped, by reason."""
        return self.estimate.dropped + self.peers.dropped + self.track.dropped + self.scan.dropped
