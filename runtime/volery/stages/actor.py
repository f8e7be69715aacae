"""Actor: AG-DRL's network reads the threat graph, and counsels the game and the barrier."""

import numpy as np

from volery.failsafe import Cause
from volery.map.field import SiteField
from volery.numeric.jit import bound, kernel
from volery.numeric.records import Array, Table, column, many, viewed_as
from volery.numeric.vec_type import Vec
from volery.numeric.vectors import all_finite, at_most, clamp, put, vec
from volery.policy.actor_ports import FIRST_INTRUDER, FIRST_PEER, Glimpse, Reply
from volery.policy.session import Network
from volery.route.observation import SHARED_AT, SHARED_SIZE
from volery.stages.state import Drone, Memory, Node, Peer
from volery.stages.threat_graph import EMPTY, ThreatGraph, glimpse, into_site_frame, swerve_unit_m

MOST_MARGIN_SEPARATIONS = 0.3
_POLICY_FAULT = Cause.POLICY_FAULT.value


@kernel
def _look(
    memory: Memory,
    peers: Table[Peer],
    order: Array,
    site: SiteField,
    graphs: Table[ThreatGraph],
    glimpses: Table[Glimpse],
    route_observation: Array,
    path: Table[Node],
) -> None:
    glimpse(memory[0], peers, order, site, path, graphs[0], glimpses[0])
    for unit in range(SHARED_SIZE):
        glimpses[0].shared[unit] = route_observation[SHARED_AT + unit]


@kernel
def _counsel(memory: Memory, graphs: Table[ThreatGraph], decisions: Table[Reply], outputs: Array, heed: bool) -> bool:
    """Take the decision, within its bounds whatever the network gave. Returns whether it was finite."""
    limits, counsel, graph, action = memory[0].limits, memory[0].counsel, graphs[0], decisions[0].action
    sound = all_finite(outputs)
    if not (sound and heed):
        for index in range(len(outputs)):
            outputs[index] = 0.0
    put(counsel.acceleration, into_site_frame(graph, at_most(vec(action.acceleration), 1.0)))
    counsel.weight = clamp(action.weight, 0.0, 1.0)
    counsel.caution, counsel.urge = clamp(action.caution, -1.0, 1.0), clamp(action.urge, -1.0, 1.0)
    counsel.margin_m = clamp(action.margin, 0.0, 1.0) * MOST_MARGIN_SEPARATIONS * limits.separation_m
    swerves, total, count = decisions[0].swerves, Vec(0.0, 0.0, 0.0), 1
    for node in range(FIRST_PEER, FIRST_INTRUDER):
        if graph.seats[node].source != EMPTY:
            total, count = total + Vec(swerves[0, node], swerves[1, node], swerves[2, node]), count + 1
    put(counsel.swerve, into_site_frame(graph, at_most(total * (1.0 / count), 1.0)) * swerve_unit_m(limits))
    return sound


class ActorStage:
    def __init__(self, drone: Drone, network: Network | None, route_observation: Array) -> None:
        """The hidden states are taken from the route policy's observation. With no network, the stage is idle."""
        self._drone, self.network, graphs = drone, network, many(ThreatGraph, 1)
        self.graph = graphs[0]
        column(self.graph.seats, "source")[FIRST_PEER:] = EMPTY
        if network:
            glimpses = viewed_as(Glimpse, network.inputs)
            sight = drone.memory, drone.peers, drone.order, drone.site, graphs, glimpses, route_observation
            decision = drone.memory, graphs, viewed_as(Reply, network.outputs), network.outputs
            self._look = bound(_look, *sight, then=(drone.path,))
            self._counsel = bound(_counsel, *decision, then=(True,))

    def run(self, classical: bool) -> int:
        if not self.network:
            return 0
        self._look(self._drone.path)
        try:
            self.network.run()
        except Exception:  # whatever a network does, the drone flies on
            self.network.outputs[:] = np.nan
        return 0 if self._counsel(not classical) else _POLICY_FAULT
