"""The route policy in ONNX Runtime, bound once to buffers that never move."""

import math
from collections.abc import Callable

import numpy as np
import onnxruntime

from volery.numeric.records import Array
from volery.policy.manifest import Graph, Port


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    """One thread and no spinning: for a small graph at batch 1, anything more is slower."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _bound(bind: Callable[..., None], ports: tuple[Port, ...]) -> tuple[Array, list[Array]]:
    """One buffer for all the ports, and each port's part of it."""
    ends = np.cumsum([math.prod(port.shape) for port in ports])
    whole = np.zeros(ends[-1], np.float32)
    parts = np.split(whole, ends[:-1])
    for port, part in zip(ports, parts, strict=True):
        bind(port.name, "cpu", 0, np.float32, port.shape, part.ctypes.data)
    return whole, parts


class RoutePolicy:
    """One drone's recurrent state. Write `observation`, call `run`, and read `values`."""

    def __init__(self, session: onnxruntime.InferenceSession, graph: Graph) -> None:
        self._session, self._binding = session, session.io_binding()
        _, (self.observation, self.hidden, self.cell) = _bound(self._binding.bind_input, graph.inputs)
        self.outputs, (self.values, self.next_hidden, self.next_cell) = _bound(self._binding.bind_output, graph.outputs)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def advance(self) -> None:
        """Keep the state that the last run gave. In training that happens once a move."""
        self.hidden[:], self.cell[:] = self.next_hidden, self.next_cell

    def reset(self) -> None:
        self.hidden[:] = self.cell[:] = 0.0

    def replay(self, observations: Array) -> Array:
        """From a zero state, the values and hidden state after each observation."""
        self.reset()
        outputs = []
        for observation in observations:
            self.observation[:] = observation
            self.run()
            self.advance()
            outputs.append(np.concatenate([self.values, self.hidden]))
        return np.array(outputs)
