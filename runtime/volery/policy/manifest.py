"""A bundle's manifest: what its graphs take and give, and where they came from."""

from typing import Any, Literal

from volery.documents import Section
from volery.numeric.records import dtype_of
from volery.policy.actor_ports import ACTIONS, NODES, Glimpse
from volery.route.observation import MOVE_COUNT, OBSERVATION_SIZE

FORMAT_VERSION = 2
MANIFEST_FILE, ROUTE_FILE, INTENT_FILE, GOLDEN_FILE = "manifest.json", "route.onnx", "intent.npz", "golden.npz"
ACTOR_FILE = "actor.onnx"


class Port(Section):
    name: str
    dtype: Literal["float32"] = "float32"
    shape: tuple[int, ...]
    unit: str


class Graph(Section):
    file: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


class Manifest(Section):
    format_version: int
    observation_version: int
    graphs: dict[str, Graph]
    sha256: dict[str, str]
    recipe: dict[str, Any]
    training: dict[str, Any]  # what the run and the export measured
    actor_recipe: dict[str, Any] | None = None  # the two above are the route policy's
    actor_training: dict[str, Any] | None = None


_IN_PATH_FRAME = "separations, top speeds and thrusts; forward, left, up"
ACTOR_GRAPH = Graph(
    file=ACTOR_FILE,
    inputs=tuple(
        Port(name=name, shape=(1, *dtype_of(Glimpse)[name].shape), unit=unit)
        for name, unit in (
            ("nodes", _IN_PATH_FRAME),
            ("adjacency", "dimensionless"),
            ("own", _IN_PATH_FRAME),
            ("shared", "dimensionless"),
        )
    ),
    outputs=(
        Port(name="action", shape=(1, ACTIONS), unit="-1 to 1; acceleration (3), weight, caution, urge, margin"),
        Port(name="swerves", shape=(1, 3, 1, NODES), unit="thrust times a plan step squared; forward, left, up"),
    ),
)


def route_graph(hidden: int) -> Graph:
    """The interface that the runtime expects of a route policy with this many hidden units."""
    state, unit = (1, hidden), "dimensionless"
    return Graph(
        file=ROUTE_FILE,
        inputs=(
            Port(name="observation", shape=(1, OBSERVATION_SIZE), unit="moves of one separation, drone-relative"),
            Port(name="hidden", shape=state, unit=unit),
            Port(name="cell", shape=state, unit=unit),
        ),
        outputs=(
            Port(name="values", shape=(1, MOVE_COUNT), unit="reward; stay, +x, -x, +y, -y, +z, -z"),
            Port(name="next_hidden", shape=state, unit=unit),
            Port(name="next_cell", shape=state, unit=unit),
        ),
    )
