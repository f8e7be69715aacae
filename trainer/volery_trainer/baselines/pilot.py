"""A pilot for baselines. It senses, talks and follows its A* path as Volery does, with no game and no barrier."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Annotated

from volery.command import Command
from volery.failsafe import Action, Cause
from volery.limits import PLAN_STEPS
from volery.map.field import DONE, ROOT, SiteField, next_shape
from volery.map.shapes import closest_approach
from volery.mission.schema import Mission
from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table, Triple, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, norm, put, unit, vec
from volery.perception.tracks import place_at, velocity_of
from volery.pilot import Pilot
from volery.policy.bundle import Bundle
from volery.route.observation import MOVES
from volery.samples import Sample
from volery.stages.setpoint import face, set_point
from volery.stages.state import Memory, Own, Peer

PEER, INTRUDER, SURFACE = range(3)
MAX_THINGS = 128
_MOST_PEERS = 40


class Thing(Record):
    """Something near, as seen from the drone."""

    kind: int
    place: int  # a peer's, in the fleet
    direction: Triple
    distance_m: float  # to its centre, or to where a surface's clearance begins
    needed_m: float
    velocity: Triple


class Surroundings(Record):
    count: int
    things: Annotated[Table[Thing], Thing, MAX_THINGS]


@kernel
def _add(
    near: Surroundings, kind: int, place: int, direction: Vec, distance_m: float, velocity: Vec, needed_m: float
) -> None:
    if near.count < MAX_THINGS:
        thing = near.things[near.count]
        thing.kind, thing.place, thing.distance_m, thing.needed_m = kind, place, distance_m, needed_m
        put(thing.direction, direction)
        put(thing.velocity, velocity)
        near.count += 1


@kernel
def _look_around(
    memory: Memory, peers: Table[Peer], order: Array, site: SiteField, tables: Table[Surroundings]
) -> None:
    own, near, still = memory[0], tables[0], Vec(0.0, 0.0, 0.0)
    limits, position, near.count = own.limits, vec(own.body.position), 0
    for side in range(1, len(MOVES)):
        outward = vec(MOVES[side])
        _add(near, SURFACE, 0, outward, outward @ (vec(site.bounds[side % 2]) - position), still, 0.0)
    for index in range(own.track_count):
        track = own.tracks[index]
        offset = place_at(track, own.body.time_s) - position
        if track.is_threat and track.hits > 1:
            _add(near, INTRUDER, 0, unit(offset), norm(offset), velocity_of(track), limits.clearance_m + track.radius_m)
    for index in order[: min(own.contact.count, _MOST_PEERS)]:
        offset = vec(peers[index].here) - position
        _add(near, PEER, index, unit(offset), norm(offset), vec(peers[index].velocity), limits.vertical_separation_m)
    cursor, sight_m = ROOT, limits.separation_m + norm(vec(own.body.stop) - position)
    while cursor != DONE:
        index, cursor = next_shape(site.boxes, cursor, position, position, sight_m)
        if index >= 0:
            _, core = closest_approach(site.shapes[index], position, position)
            _add(near, SURFACE, 0, unit(core - position), norm(core - position) - site.shapes[index].reach, still, 0.0)


@kernel
def fly_at(own: Own, velocity: Vec) -> None:
    """Track a velocity as tightly as Volery does."""
    limits, body = own.limits, own.body
    velocity = at_most(velocity, limits.max_speed)
    put(own.intent.control, at_most((velocity - vec(body.lead_velocity)) * (1.0 / limits.settle_s), limits.thrust))
    for step in range(PLAN_STEPS):
        put(own.intent.plan[step], velocity)
    set_point(limits, body, vec(own.intent.control))
    face(limits, body, velocity)


class Baseline(Pilot, ABC):
    """It gets no speed cap from the radio's range, and no failsafe."""

    def _assemble(self, mission: Mission, bundle: Bundle | None) -> None:
        super()._assemble(mission, bundle)
        drone, limits, self.surroundings = self.drone, self.drone.limits, many(Surroundings, 1)
        limits.drift[:], limits.speed_radius, limits.top_speed = 0.0, limits.max_speed, limits.max_speed
        self._senses = drone.memory, drone.peers, drone.order, drone.site, self.surroundings

    @abstractmethod
    def steer(self) -> None:
        """End by calling `fly_at`."""

    def step(self, now_s: float, samples: Iterable[Sample] = (), packets: Iterable[bytes] = ()) -> Command:
        self.estimate.run(now_s, samples)
        self.peers.run(now_s, packets)
        self.track.run()
        self.scan.run()
        self.prior.run(Action.FLY)
        _look_around(*self._senses)
        self.steer()
        return self._command(self.publish.run(now_s, 0), Action.FLY, Cause.NONE)
