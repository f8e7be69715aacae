"""The memory that the stages share. Each record says which stage writes it."""

import math
from typing import Annotated, TypeAlias

import numpy as np

from volery.fleet import fleet_of
from volery.limits import PLAN_STEPS, Limits
from volery.link.packet import WITNESSES
from volery.map.atlas import atlas_of
from volery.mission.schema import Mission
from volery.numeric.dice import Dice
from volery.numeric.records import Array, Record, Table, Triple, many, one
from volery.perception.local_map import with_local_map
from volery.perception.tracks import Track
from volery.route.observation import SHARED_SIZE, View

NEVER = -math.inf
MAX_CLUSTERS, CLUSTERED_PEERS = 16, 64
MAX_TRACKS = 64


class Body(Record):
    """This drone's motion (estimate) and the command that it is flying (barrier).

    For a lag tau, the *lead* point p + tau v moves as an exact double integrator of the control, and the
    drone trails it. The drone owns its *stopping segment*: from `position`, through `lead`, to `stop`.
    """

    time_s: float
    position: Triple
    velocity: Triple
    acceleration: Triple
    sigma_m: float  # with the doubt
    fix_sigma_m: float
    fix_time_s: float
    lead: Triple
    lead_velocity: Triple
    stop: Triple
    shortfall: Triple  # of the measured velocity behind the commanded one, for the autopilot to make up
    setpoint: Annotated[Array, "f8", 2, 3]  # velocity and acceleration
    yaw: Annotated[Array, "f8", 1]
    doubt_m: float  # what is left of the last jump in the estimate
    sighted_speed: float  # the fastest that can be stopped within the space seen
    gentle_until_s: float  # it has promised to creep until then
    marks: int  # as broadcast
    released: bool  # the vehicle is not flying the setpoint
    grounded: bool


class Peer(Record):
    """The newest that is known of another drone (peers), and how far it may since have gone (silence)."""

    tracked: bool
    heard: bool  # False while it is only assumed to be at its start
    time_s: float
    position: Triple
    velocity: Triple
    lead_velocity: Triple
    sigma_m: float
    marks: int
    lease_s: float
    witnesses: Annotated[Array, "u2", WITNESSES]
    lost_at_s: Annotated[Array, "f8", WITNESSES]  # when each witness last had nothing newer
    proof_s: float  # when enough of them did: it was then braking or parked
    received_s: float
    seen_from: Triple  # where we were at the time of its state
    parted: bool  # it fell silent while leaving: we keep to our side of the plane between us

    packet_time_s: float  # of its own newest packet, which holds the next fields
    acknowledged_s: float  # the newest state of ours that it has
    claimed_s: float
    priority: float
    plan: Annotated[Array, "i1", PLAN_STEPS, 3]
    intent: Triple  # the mean velocity of its plan
    hidden: Annotated[Array, "i1", SHARED_SIZE]

    relay_need_s: float  # how far a neighbour lags behind us in knowing it
    relayed_s: float

    here: Triple  # where it probably is now
    distance_m: float
    least_free_s: float  # it has been free to manoeuvre, since its state, for at least and at most this long
    most_free_s: float
    restart_m: float  # how far it may have gone from rest since the proof
    stopped: bool
    trail: Annotated[Array, "f8", 2, 3]  # our own stopping segment when its lease ran out: it cannot be near that
    trail_s: float


class Roll(Record):
    """A promise: to brake `lease` periods after any packet, unless half of the witnesses have a newer one."""

    binding: bool
    witnesses: Annotated[Array, "u2", WITNESSES]
    lease: int
    first_s: float
    last_s: float


class Contact(Record):
    """This drone's standing on the link (peers, silence)."""

    me: int
    fleet_tag: int
    origin: Triple
    count: int  # of tracked peers
    roll: Roll
    old_roll: Roll
    quorum_s: float
    leased_s: float  # the last time that the lease held
    resting_until_s: float
    round_trip_s: float
    usual_age_s: float


class Node(Record):
    """A point of the path. Corners are nodes, and nodes are at most one move apart."""

    point: Triple
    remaining_m: float
    slack_m: float  # of the leg that it lies on
    speed: float  # the fastest from which the corners ahead can be made
    next_corner: int
    to_narrows_m: float  # to the next stretch where two drones cannot pass


class Course(Record):
    """Progress along the path (prior)."""

    nearest: int
    target: int  # the farthest node that can be flown to straight
    lookahead: int
    remaining_m: float
    best_remaining_m: float
    stalled_s: float
    arrived: bool  # it stays set when the drone later steps aside for another
    search_failed: bool  # until the scan stage has acted on it
    speed_share: float  # of the speed limit
    on_station: bool  # in its slot with nothing in the way, so that it has no game to play
    pull: Triple  # the formation's correction to the velocity
    dispersion: float
    last_inside: Triple  # the last place well inside the fences


class Cluster(Record):
    count: int
    members: int  # bits, by place in the order of nearness
    centre: Triple
    velocity: Triple
    spread_m: float


class Field(Record):
    """The swarm as a mean field (mean field)."""

    count: int
    clusters: Annotated[Table[Cluster], Cluster, MAX_CLUSTERS]
    flow: Triple  # the velocity that leads out of the coming crowd


class Advice(Record):
    """The route layer's choice (route)."""

    move: int
    lean: Triple  # the way that the policy would rather go, with neighbours about
    next_move_s: float


class Counsel(Record):
    """The actor's decision, in the site frame (actor). All zero leaves the classical layers alone."""

    acceleration: Triple  # in thrusts
    weight: float
    caution: float
    urge: float
    margin_m: float
    swerve: Triple  # how far the near peers' centre will be off its straight line in a plan step


class Manoeuvre(Record):
    """Fly towards `velocity` until a time, and then follow the path."""

    velocity: Triple
    until_s: float


class Intent(Record):
    """What the drone means to do (game)."""

    manoeuvre: Manoeuvre
    plan: Annotated[Array, "f8", PLAN_STEPS, 3]
    priority: float
    response: Triple  # the game's own acceleration, unbounded
    control: Triple  # blended with the actor's: what the barrier is asked for
    conflict_s: float
    dice: Dice


class Own(Record):
    """Everything of a fixed size."""

    limits: Limits
    body: Body
    contact: Contact
    course: Course
    sight: View
    mean_field: Field
    advice: Advice
    counsel: Counsel
    intent: Intent
    track_count: int
    tracks: Annotated[Table[Track], Track, MAX_TRACKS]
    hidden: Annotated[Array, "i1", SHARED_SIZE]  # the route policy's, as broadcast


Memory: TypeAlias = Table[Own]  # of one row


class Drone:
    """Everything that one pilot knows."""

    def __init__(self, mission: Mission, drone_id: int) -> None:
        self.mission, self.fleet, self.atlas = mission, fleet_of(mission), atlas_of(mission)
        self.place, self.site, self.local_map = self.fleet.place_of(drone_id), self.atlas.site, None
        if sensor := mission.sensors.range:
            self.site, self.local_map = with_local_map(self.site, sensor.range, mission.safety.clearance)
            self.atlas = self.atlas.over(self.site)
        self.peers, self.path = many(Peer, len(self.fleet.ids)), many(Node, 0)
        self.order = np.zeros(len(self.fleet.ids), np.int64)  # the tracked peers, nearest first
        self.memory = many(Own, 1)
        self.own = own = self.memory[0]
        start = self.fleet.starts[self.place]
        own.limits = self.fleet.limits
        own.body = one(
            Body,
            position=start,
            stop=start,
            time_s=NEVER,
            fix_time_s=NEVER,
            gentle_until_s=NEVER,
            sighted_speed=math.inf,
        )
        own.contact = one(Contact, me=self.place, fleet_tag=self.fleet.tag, origin=self.fleet.origin)
        own.course = one(Course, speed_share=1.0, last_inside=start)
        own.advice = one(Advice, next_move_s=NEVER)
        own.intent = one(Intent, dice=one(Dice, state=drone_id), manoeuvre=one(Manoeuvre, until_s=NEVER))
        self.limits, self.body, self.contact, self.course = own.limits, own.body, own.contact, own.course
