"""The networks in ONNX Runtime, each bound once to buffers that never move."""

import math
import os
from collections.abc import Callable

import numpy as np
import onnxruntime

from volery.errors import InputError
from volery.numeric.records import Array
from volery.policy.manifest import Graph, Port

_CPU = "CPUExecutionProvider"


def providers() -> dict[str, str]:
    """Those that this build of ONNX Runtime has, by short name. Azure's is left out: it computes nothing itself."""
    names = [name for name in onnxruntime.get_available_providers() if not name.startswith("Azure")]
    return {name.removesuffix("ExecutionProvider").lower(): name for name in names}


def usual_provider() -> str:
    """An image for a GPU names its own."""
    return os.environ.get("VOLERY_PROVIDER", "cpu").lower()


def open_session(model: bytes, provider: str = "cpu") -> onnxruntime.InferenceSession:
    """One thread and no spinning: for a small graph at batch 1, anything more is slower."""
    options, known = onnxruntime.SessionOptions(), providers()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if provider not in known:
        raise InputError(
            f"This ONNX Runtime has no provider `{provider}`. Install a build with it, or use: {', '.join(known)}."
        )
    session = onnxruntime.InferenceSession(model, options, providers=list(dict.fromkeys([known[provider], _CPU])))
    if session.get_providers()[0] != known[provider]:  # ONNX Runtime falls back with only a line in its log
        raise InputError(f"The provider `{provider}` did not load. Check its libraries and driver, or use `cpu`.")
    return session


def _buffer(ports: tuple[Port, ...]) -> tuple[Array, list[Array]]:
    """One buffer for all the ports, and each port's part of it."""
    ends = np.cumsum([math.prod(port.shape) for port in ports])
    whole = np.zeros(ends[-1], np.float32)
    return whole, np.split(whole, ends[:-1])


def _bind(bind: Callable[..., None], ports: tuple[Port, ...], parts: list[Array]) -> None:
    for port, part in zip(ports, parts, strict=True):
        bind(port.name, "cpu", 0, np.float32, port.shape, part.ctypes.data)


class Network:
    """Write `inputs`, call `run`, and read `outputs`. With no session, whoever holds it writes the outputs."""

    def __init__(self, session: onnxruntime.InferenceSession | None, graph: Graph) -> None:
        (self.inputs, self._ins), (self.outputs, self._outs) = _buffer(graph.inputs), _buffer(graph.outputs)
        self._session, self._ports = session, graph.inputs
        if session:
            self._binding, self._copies = session.io_binding(), session.get_providers()[0] != _CPU
            _bind(self._binding.bind_input, graph.inputs, self._ins)
            _bind(self._binding.bind_output, graph.outputs, self._outs)

    def run(self) -> None:
        if self._session:
            if self._copies:  # an input goes to another device when it is bound, not when it is used
                _bind(self._binding.bind_input, self._ports, self._ins)
            self._session.run_with_iobinding(self._binding)

    def replay(self, observations: Array) -> Array:
        """The outputs for each row of inputs."""
        outputs = np.zeros((len(observations), len(self.outputs)), np.float32)
        for observation, row in zip(observations, outputs, strict=True):
            self.inputs[:] = observation
            self.run()
            row[:] = self.outputs
        return outputs


class RoutePolicy(Network):
    """One drone's recurrent state. Write `observation`, call `run`, and read `values`."""

    def __init__(self, session: onnxruntime.InferenceSession, graph: Graph) -> None:
        super().__init__(session, graph)
        self.observation, self.hidden, self.cell = self._ins
        self.values, self.next_hidden, self.next_cell = self._outs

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
