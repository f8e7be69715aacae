"""Game: the drone's best response to its rivals' plans (AG-DRL 4.3).

Each cycle it tries a few manoeuvres against the one that it holds, and broadcasts the winner as its own
plan. So the search runs on across cycles and across the swarm, and settles where no drone gains by changing.
"""

import math
from typing import Annotated

from volery.limits import PLAN_STEPS, Limits, within_speed_limit
from volery.map.field import SiteField
from volery.numeric.dice import in_ball, uniform
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Record, Table, column, many
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import at_most, cross, norm, put, unit, vec
from volery.route.observation import MOVES
from volery.stages.evasion import Threats, is_exposed, list_threats
from volery.stages.rivals import Rivals, line_up, mind_the_passage, settle_ranks
from volery.stages.rollout import Situation, roll_out
from volery.stages.state import Body, Contact, Course, Drone, Manoeuvre, Memory, Node, Own, Peer
from volery.stages.steering import path_velocity
from volery.stages.utility import Utility, open_utility, tight_utility

TRIALS = 8
_PARKED_RANK, _LOWEST_RANK = -10_000.0, -9_000.0
_EXPOSED_RANK = 20_000.0
MOST_BLEND = 0.5  # the game keeps half of the say, so no actor can hold a drone off its goal
_COUNSEL_LEAN, _URGE_RANKS = 3.0, 4.0
_JAM_STEPS = 4.0  # plan steps without progress
_HOVER_LAG_S = 2.0
_EASING_SHARE = 0.3
_OVERSHOOT, _MOST_OVERSHOOT = 0.6, 0.3  # of the way still to go; of thrust times the lag squared
_GOLDEN_RATIO = 0.6180339887  # its multiples spread evenly, so drones with near ids get far values


class Game(Record):
    utilities: Annotated[Table[Utility], Utility, 2]  # for the open, and for tight places
    rivals: Rivals
    threats: Threats
    trial_plan: Annotated[Array, "f8", PLAN_STEPS, 3]


@kernel
def _is_tight(limits: Limits, course: Course, path: Table[Node]) -> bool:
    narrows_soon = path[course.nearest].to_narrows_m < PLAN_STEPS * limits.plan_step_s * limits.top_speed
    return narrows_soon or course.arrived or course.stalled_s > _JAM_STEPS * limits.plan_step_s


@kernel
def _own_priority(limits: Limits, contact: Contact, course: Course) -> float:
    """Less way to go ranks higher. A long stall reshuffles the ranks, in case they are what jams the swarm."""
    shuffles = math.floor(course.stalled_s / (2.0 * PLAN_STEPS * limits.plan_step_s))
    luck = ((contact.me + 1) * (1 + shuffles) ** 2 * _GOLDEN_RATIO) % 1.0
    rank = max(-course.remaining_m / limits.separation_m, _LOWEST_RANK)
    if course.arrived:  # of these, one that is on its way back goes before one that is there
        rank = _PARKED_RANK + (course.remaining_m > limits.arrival_m)
    return rank + luck * (0.5 + 4.0 * min(shuffles, 3))


@kernel
def _propose(now: Situation, own: Own, direct: Vec, lean: Vec, trial: int) -> tuple[Vec, float]:
    """A velocity to try, and for how long."""
    intent, advice = own.intent, own.advice
    limits, dice = now.limits, intent.dice
    top, horizon_s = limits.top_speed, PLAN_STEPS * limits.plan_step_s
    held_s = intent.manoeuvre.until_s - now.body.time_s
    jitter, luck, any_s = in_ball(dice), uniform(dice), horizon_s * (0.05 + 0.6 * uniform(dice))
    if trial == 0:
        return vec(MOVES[advice.move]) * top, any_s
    if held_s <= 0.0 and jitter @ lean < 0.0:  # a first swerve goes the conventional way; later ones may go any
        jitter = -jitter
    if trial % 2 and held_s > 0.0:  # refine the manoeuvre that is held
        scale = 0.03 + 0.4 * luck * luck
        stretch = 1.0 + scale * (4.0 * uniform(dice) - 2.0)
        return vec(intent.manoeuvre.velocity) + jitter * (scale * top), held_s * stretch
    if luck < 0.55:  # swerve
        return direct + (unit(lean) * (0.5 * uniform(dice)) + jitter * (0.1 + 1.6 * luck)) * top, any_s
    if luck < 0.65:  # slow down, or wait
        return direct * (uniform(dice) ** 2), 1.5 * any_s
    if luck < 0.8 and norm(vec(now.rivals.push)) > 0.0:  # back out ahead of the drone that claims this place
        return unit(vec(now.rivals.push) + jitter * (0.1 * top)) * (top * uniform(dice)), 1.5 * any_s
    return jitter * (top * uniform(dice)), 1.5 * any_s


@kernel
def _convention(now: Situation, own: Own, direct: Vec) -> Vec:
    """The way that this drone prefers to turn. Keeping right breaks the symmetry of a head-on meeting."""
    utility, top, up = now.utility, now.limits.top_speed, Vec(0.0, 0.0, 1.0)
    layer = 2.0 * ((own.contact.me * _GOLDEN_RATIO + 0.25) % 1.0) - 1.0
    lean = unit(cross(direct, up)) * utility.right_hand + up * (layer * utility.layer)
    lean += at_most(vec(own.mean_field.flow) * (10.0 / top), 1.0) * utility.flow
    lean += vec(own.counsel.acceleration) * (_COUNSEL_LEAN * own.counsel.weight)  # equation 13
    advised = vec(own.advice.lean)  # its part along the path says only what the path does
    return lean + (advised - unit(direct) * (advised @ unit(direct))) * utility.advice


@kernel
def _bonus_rate(now: Situation, lean: Vec, direct: Vec, wanted: Vec) -> float:
    utility, top = now.utility, now.limits.top_speed
    charge = utility.slowing * max(norm(direct) - norm(wanted), 0.0) + utility.effort * norm(wanted)
    return at_most((wanted - direct) * (1.0 / top), 0.5) @ lean - charge / top


@kernel
def _change(now: Situation, held: Manoeuvre, direct: Vec, wanted: Vec, duration_s: float) -> float:
    """How much of the plan that peers have been told of a manoeuvre throws away, from 0 to 1."""
    held_s, horizon_s = max(held.until_s - now.body.time_s, 0.0), PLAN_STEPS * now.limits.plan_step_s
    turn = norm(wanted - (vec(held.velocity) if held_s > 0.0 else direct)) / now.limits.top_speed
    return min(3.0 * (turn + abs(duration_s - held_s) / horizon_s), 1.0)


@kernel
def _backs_out(now: Situation, held: Manoeuvre) -> bool:
    """Claimed head-on where two cannot pass, a drone goes back the way it came.

    The costs would not tell it so: in a forecast, being flown through is over sooner than being followed.
    """
    limits, path, nearest = now.limits, now.path, now.course.nearest
    back = unit(vec(path[max(nearest - 2, 0)].point) - vec(now.body.lead))
    if nearest < 2 or path[nearest].to_narrows_m > 0.0 or unit(vec(now.rivals.push)) @ back < 0.7:
        return False
    put(held.velocity, within_speed_limit(limits, back * limits.top_speed, 0.8))
    held.until_s = now.body.time_s + 0.5 * PLAN_STEPS * limits.plan_step_s
    return True


@kernel
def _best_response(now: Situation, own: Own, direct: Vec, scratch: Array) -> None:
    intent = own.intent
    limits, held, now_s = now.limits, intent.manoeuvre, now.body.time_s
    best_s, intent.conflict_s = roll_out(now, direct, 0.0, math.inf, intent.plan)
    on_station = (
        now.course.on_station and not now.threats.count and now.course.stalled_s < _JAM_STEPS * limits.plan_step_s
    )
    if on_station or intent.conflict_s < 1e-3 * limits.plan_step_s:  # nothing to respond to
        held.until_s = -math.inf
        return
    if _backs_out(now, held):
        roll_out(now, vec(held.velocity), held.until_s - now_s, math.inf, intent.plan)
        return
    stake = intent.conflict_s / (intent.conflict_s + now.utility.crowd * limits.plan_step_s)
    lean = _convention(now, own, direct)
    habit_s = now.utility.habit * limits.plan_step_s
    best, best_duration_s = direct, -math.inf
    best_s += habit_s * _change(now, held, direct, direct, 0.0)
    for trial in range(-1 if held.until_s > now_s else 0, TRIALS):
        wanted, duration_s = vec(held.velocity), min(held.until_s - now_s, PLAN_STEPS * limits.plan_step_s)
        if trial >= 0:
            wanted, duration_s = _propose(now, own, direct, lean, trial)
            wanted = within_speed_limit(limits, wanted, now.course.speed_share)
        credit_s = stake * duration_s * _bonus_rate(now, lean, direct, wanted)
        credit_s -= habit_s * (trial >= 0) * _change(now, held, direct, wanted, duration_s)
        cost_s, conflict_s = roll_out(now, wanted, duration_s, best_s + credit_s, scratch)
        if cost_s - credit_s < best_s:
            best, best_duration_s, best_s, intent.conflict_s = (wanted, duration_s, cost_s - credit_s, conflict_s)
            for step in range(PLAN_STEPS):
                put(intent.plan[step], vec(scratch[step]))
    put(held.velocity, best)
    held.until_s = now_s + best_duration_s


@kernel
def direct_velocity(limits: Limits, body: Body, course: Course, path: Table[Node]) -> Vec:
    """Follow the path. The drone trails its lead point, so the lead overshoots the goal to draw it in sooner."""
    lead, lag_s = vec(body.lead), 2.0 * limits.settle_s
    if course.arrived and course.remaining_m < 3.0 * body.sigma_m:  # do not chase the estimate's noise
        lag_s = max(lag_s, _HOVER_LAG_S)
    if course.target == len(path) - 1 and limits.lag_s > 2.0 * limits.settle_s:
        behind = vec(path[course.target].point) - vec(body.position)
        lead -= at_most(behind * _OVERSHOOT, _MOST_OVERSHOOT * limits.thrust * limits.lag_s**2)
    velocity = path_velocity(limits, path, course.target, lead, vec(body.lead_velocity), course.speed_share, lag_s)
    return within_speed_limit(limits, velocity + vec(course.pull), 1.0)


@kernel
def _play(
    memory: Memory, peers: Table[Peer], order: Array, site: SiteField, tables: Table[Game], path: Table[Node]
) -> None:
    own, rivals, scratch = memory[0], tables[0].rivals, tables[0].trial_plan
    limits, body, course, contact = own.limits, own.body, own.course, own.contact
    intent, counsel, tracked = own.intent, own.counsel, order[: contact.count]
    utility = tables[0].utilities[int(_is_tight(limits, course, path))]
    line_up(own, utility, peers, tracked, rivals)
    list_threats(own, tables[0].threats, utility)
    priority, courtesy = _own_priority(limits, contact, course) + _URGE_RANKS * counsel.urge, utility.courtesy
    if is_exposed(own, tables[0].threats):  # it must get out of the way, and cannot count on peers yielding in time
        priority, courtesy = priority + _EXPOSED_RANK, utility.exposed_courtesy
    intent.priority = settle_ranks(own, peers, tracked, rivals, priority, courtesy)

    mind_the_passage(own, path, peers, tracked, rivals)
    direct = direct_velocity(limits, body, course, path)
    _best_response(
        Situation(limits, utility, body, course, path, site, rivals, tables[0].threats), own, direct, scratch
    )
    wanted = vec(intent.manoeuvre.velocity) if intent.manoeuvre.until_s > body.time_s else direct
    thrust = limits.thrust
    if body.doubt_m > 0.0:  # after a jump in the estimate, ease back to the path: do not lunge
        thrust = _EASING_SHARE * thrust
        wanted = at_most(wanted, max(norm(vec(body.velocity)), 2.0 * limits.creep_speed))
    put(intent.response, (wanted - vec(body.lead_velocity)) * (1.0 / limits.settle_s))
    blend = vec(intent.response) * (1.0 - MOST_BLEND * counsel.weight)  # equation 30
    put(
        intent.control,
        at_most(blend + vec(counsel.acceleration) * (MOST_BLEND * counsel.weight * limits.thrust), thrust),
    )


class GameStage:
    def __init__(self, drone: Drone) -> None:
        game = many(Game, 1)
        self._drone, self.utilities = drone, game[0].utilities
        self.utilities[0], self.utilities[1] = open_utility(), tight_utility()
        for name, factor in drone.mission.policy.weights:
            column(self.utilities, name)[:] *= factor
        self._play = bound(_play, drone.memory, drone.peers, drone.order, drone.site, game, then=(drone.path,))

    def run(self) -> None:
        self._play(self._drone.path)
