"""What a pilot knew at a decision, beyond what its actor saw. The losses are made from it."""

from typing import Annotated

from volery.numeric.jit import kernel
from volery.numeric.records import Array, Record, Table
from volery.numeric.vectors import put, vec
from volery.pilot import Pilot
from volery.policy.actor_ports import FIRST_INTRUDER, FIRST_PEER
from volery.route.observation import MOVES
from volery.stages.barrier import Guard
from volery.stages.state import Memory, Node, Peer
from volery.stages.steering import time_to_go_s
from volery.stages.threat_graph import EMPTY, ThreatGraph, into_path_frame, swerve_unit_m

ROWS = 3
_PEERS = FIRST_INTRUDER - FIRST_PEER
_SLACK = 2.0  # thrusts: a row with this limit binds nothing


class Lesson(Record):
    response: Annotated[Array, "f8", 3]  # the game's acceleration, in thrusts and the path frame
    rows: Annotated[Array, "f8", ROWS, 4]  # the barrier's tightest, likewise: a normal and a limit
    stake: float  # the cost of the game's conflicts, in plan steps
    to_go_s: float
    peers: Annotated[Array, "i8", _PEERS]  # the place in the fleet of each peer's node
    expected: Annotated[Array, "f8", _PEERS, 3]  # where each will be at the next decision, if it flies straight
    to_swerve: Annotated[Array, "f8", 3, 3]  # takes metres in the site frame to the units of a swerve


@kernel
def _note_rows(guard: Guard, graph: ThreatGraph, thrust: float, rows: Array) -> None:
    for slot in range(ROWS):
        rows[slot, 3] = _SLACK
    for index in range(guard.planes.count):
        loosest = 0
        for slot in range(ROWS):
            loosest = slot if rows[slot, 3] > rows[loosest, 3] else loosest
        if guard.rows[index].limit < rows[loosest, 3] * thrust:
            put(rows[loosest], into_path_frame(graph, vec(guard.rows[index].normal)))
            rows[loosest, 3] = max(guard.rows[index].limit / thrust, -1.0)


@kernel
def _note(
    memory: Memory,
    peers: Table[Peer],
    path: Table[Node],
    guard: Guard,
    graph: ThreatGraph,
    cycles: int,
    lessons: Table[Lesson],
) -> None:
    own, lesson = memory[0], lessons[0]
    limits, body = own.limits, own.body
    put(lesson.response, into_path_frame(graph, vec(own.intent.response)) * (1.0 / limits.thrust))
    _note_rows(guard, graph, limits.thrust, lesson.rows)
    lesson.stake = own.intent.conflict_s / limits.plan_step_s
    target = path[own.course.target]
    lesson.to_go_s = time_to_go_s(limits, target, vec(body.lead), vec(body.lead_velocity), 1.0)
    for slot in range(_PEERS):
        place = lesson.peers[slot] = graph.seats[FIRST_PEER + slot].source
        if place != EMPTY:
            ahead_s = (cycles + 1) * limits.cycle_s
            put(lesson.expected[slot], vec(peers[place].here) + vec(peers[place].velocity) * ahead_s)
    for axis in range(3):
        along = vec(MOVES[1 + 2 * axis])
        put(lesson.to_swerve[axis], into_path_frame(graph, along) * (1.0 / swerve_unit_m(limits)))


def note(pilot: Pilot, cycles: int, lessons: Table[Lesson]) -> None:
    """Write the table's one row. The next decision is `cycles` away."""
    drone = pilot.drone
    _note(drone.memory, drone.peers, drone.path, pilot.barrier.guard, pilot.actor.graph, cycles, lessons)
