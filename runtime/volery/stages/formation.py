"""Formation: virtual forces that hold each drone in its slot (AG-DRL 4.4). There is no leader."""

from volery.failsafe import Action
from volery.limits import Limits, peer_margin_m
from volery.link.packet import UNCOOPERATIVE
from volery.map.field import SiteField, slack
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Table
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, clamp, norm, put, unit, vec
from volery.stages.prior import SPEED_SHARES
from volery.stages.rivals import segment_of
from volery.stages.state import Contact, Drone, Memory, Node, Peer

REGROUP_ABOVE = 0.3
_REGROUP_SPEED_SHARE = 0.7
_MOST_CRUISE_SHARE = 0.6  # of the speed limit: the rest is for catching up
_ATTRACTION_STEPS = 1.2  # the time constant of the pull into the slot, in plan steps
_REPULSION = 0.3  # at half the spacing and full threat, as a share of the top speed


@kernel
def _cruise_speed(limits: Limits, contact: Contact, offsets: Array, heading: Vec, sigma_m: float) -> float:
    """The fastest at which every stopping segment keeps clear of the slots around it."""
    needed_m = 1.1 * limits.vertical_separation_m + 1.25 * peer_margin_m(limits, sigma_m, sigma_m)
    age_s = 1.3 * contact.usual_age_s + limits.clock_error_s + limits.cycle_s + limits.run_on_s
    low, high = limits.creep_speed, _MOST_CRUISE_SHARE * limits.top_speed
    for _ in range(8):
        speed, fits = 0.5 * (low + high), True
        _, span, swell_m = segment_of(limits, age_s, age_s, Vec(0.0, 0.0, 0.0), heading * speed)
        for between in offsets:
            along_m = abs(vec(between) @ heading)
            beside_m = max(vec(between) @ vec(between) - along_m**2, 0.0)
            fits &= beside_m + max(along_m - norm(span), 0.0) ** 2 >= (needed_m + swell_m) ** 2
        low, high = (speed, high) if fits else (low, speed)
    return low


@kernel
def _is_member(limits: Limits, peer: Peer, now_s: float) -> bool:
    return now_s - peer.time_s <= 2.0 * limits.patience_s and not peer.marks & UNCOOPERATIVE


@kernel
def _keep_formation(
    memory: Memory,
    peers: Table[Peer],
    order: Array,
    site: SiteField,
    offsets: Array,
    gaps: Array,
    spacing_m: float,
    path: Table[Node],
) -> None:
    limits, body, contact, course = memory[0].limits, memory[0].body, memory[0].contact, memory[0].course
    position, tracked = vec(body.position), order[: contact.count]
    own_centre = position - vec(offsets[contact.me])
    centre, members, repulsion = own_centre, 1, Vec(0.0, 0.0, 0.0)
    for index in tracked:
        peer = peers[index]
        if _is_member(limits, peer, body.time_s):
            centre, members = centre + vec(peer.here) - vec(offsets[index]), members + 1
            crowding = max((spacing_m / max(peer.distance_m, 0.5 * spacing_m)) ** 2 - 1.0, 0.0) / 3.0
            repulsion += unit(position - vec(peer.here)) * crowding  # equation 28
    centre = centre * (1.0 / members)
    scatter_m = norm(own_centre - centre)
    for index in tracked:
        if _is_member(limits, peers[index], body.time_s):
            scatter_m += norm(vec(peers[index].here) - vec(offsets[index]) - centre)
    # Equation 29, over the spacing: the paper's divisor depends on where the origin is.
    course.dispersion = scatter_m / (members * spacing_m)

    onward = vec(path[len(path) - 1].point) - position
    heading, error = unit(onward), centre - own_centre
    if course.dispersion > REGROUP_ABOVE:  # regroup on where the neighbours are going
        error += vec(memory[0].counsel.swerve)
    cruise = _cruise_speed(limits, contact, gaps, heading, body.sigma_m)
    course.speed_share = (
        cruise / limits.top_speed * (_REGROUP_SPEED_SHARE if course.dispersion > REGROUP_ABOVE else 1.0)
    )

    # Under threat the attraction gives way, but for keeping abreast, and the repulsion grows.
    slot = position + error
    ahead = slot + at_most(onward, cruise * cruise / limits.braking + limits.separation_m)
    room_m = min(slack(site, position, slot, limits.separation_m), slack(site, slot, ahead, limits.separation_m))
    threat = clamp(1.5 - room_m / (0.25 * limits.separation_m), 0.0, 1.0)
    course.on_station = threat < 1.0 and members > len(tracked) and norm(error) < REGROUP_ABOVE * spacing_m
    way = unit(vec(path[course.target].point) - position)  # straight ahead may be into the obstacle
    abreast = at_most(way * (heading @ error), 0.4 * cruise * _ATTRACTION_STEPS * limits.plan_step_s)
    attraction = (error * (1.0 - threat) + abreast * threat) * (1.0 / (_ATTRACTION_STEPS * limits.plan_step_s))
    pull = at_most(attraction, 0.6 * cruise) + repulsion * (_REPULSION * limits.top_speed * threat)
    put(course.pull, pull * clamp(norm(onward) / spacing_m - 0.5, 0.0, 1.0))  # at the goal, the goal is the slot


class FormationStage:
    def __init__(self, drone: Drone, spacing_m: float) -> None:
        self._drone, fleet = drone, drone.fleet
        inputs = drone.memory, drone.peers, drone.order, drone.site, fleet.offsets, fleet.slot_gaps, float(spacing_m)
        self._keep = bound(_keep_formation, *inputs, then=(drone.path,))

    def run(self, action: int) -> None:
        if action in (Action.RETURN, Action.LAND):
            self._drone.course.pull[:], self._drone.course.on_station = 0.0, False
        else:
            self._keep(self._drone.path)
            self._drone.course.speed_share *= SPEED_SHARES.get(Action(action), 1.0)

    def leave(self, action: Action) -> None:
        course = self._drone.course
        course.pull[:], course.speed_share, course.on_station = 0.0, SPEED_SHARES.get(action, 1.0), False
