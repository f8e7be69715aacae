"""A bundle's manifest: what its graphs take and give, and where they came from."""

from typing import Any, Literal

from volery.documents import Section
from volery.route.observation import MOVE_COUNT, OBSERVATION_SIZE

FORMAT_VERSION = 1
MANIFEST_FILE, ROUTE_FILE, INTENT_FILE, GOLDEN_FILE = "manifest.json", "route.onnx", "intent.npz", "golden.npz"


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
