"""The topics of a log, and what each cycle writes to them."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from foxglove_schemas_protobuf.PoseInFrame_pb2 import PoseInFrame
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate
from mcap.writer import Writer
from mcap_protobuf.schema import register_schema

from volery.numeric.records import dtype_of
from volery.record import scene
from volery.record.entries import DECISION, INPUTS, Cycle, Header, Inputs, Snapshot, decision_of, table_of
from volery.record.plain import inputs_to_json, to_json

_SCENE_EVERY_S = 0.2


def nanoseconds(time_s: float) -> int:
    """MCAP's times are unsigned. Each message also holds the exact time."""
    return round(min(max(time_s, 0.0), 1.8e10) * 1e9)


def _schema(example: Any) -> dict[str, Any]:
    """JSON Schema, from which Foxglove learns what it can plot."""
    if isinstance(example, dict):
        return {"type": "object", "properties": {key: _schema(value) for key, value in example.items()}}
    if isinstance(example, list):
        return {"type": "array", "items": _schema(example[0])}
    return {"type": {bool: "boolean", str: "string"}.get(type(example), "number")}


_SAMPLE = {"kind": "", "time_s": 0, "position": [0], "velocity": [0], "position_sigma": 0}
_INPUTS = {
    "now_s": 0,
    "samples": [_SAMPLE],
    "packets": [{"base64": ""}],
    "held": False,
    "landing": False,
    "goals": [[0]],
}


class Channels:
    def __init__(self, mcap: Writer, header: Header, time_s: float) -> None:
        self._mcap, self._header, self._drawn_s = mcap, header, -math.inf
        full = np.zeros((), dtype_of(Snapshot))
        full["tracked"] = full["intruder_count"] = full["causes"] = 1
        times = [0] * (2 * len(header.stages) + 2), (0, 0)
        example = self._decision(Cycle(0, Inputs(0, (), ()), full.tobytes(), "", bytes(4), *times, [[0], [0]]))
        self._ids = {}
        for topic, name, shape in ((INPUTS, "volery.Inputs", _INPUTS), (DECISION, "volery.Decision", example)):
            schema = mcap.register_schema(name, "jsonschema", to_json(_schema(shape)))
            self._ids[topic] = mcap.register_channel(topic, "json", schema)
        pose, drawing = (register_schema(mcap, kind) for kind in (PoseInFrame, SceneUpdate))
        for topic, schema in (("/pose", pose), ("/scene", drawing), ("/site", drawing)):
            self._ids[topic] = mcap.register_channel(topic, "protobuf", schema)
        self._add("/site", nanoseconds(time_s), 0, scene.site(header, nanoseconds(time_s)))

    def _add(self, topic: str, stamp: int, number: int, data: bytes) -> None:
        self._mcap.add_message(self._ids[topic], stamp, data, stamp, number % 2**32)

    def _decision(self, cycle: Cycle) -> dict[str, Any]:
        snapshot, stamps_s = table_of([cycle.snapshot])[0], cycle.stamps_s
        spans_us = [round(1e6 * (end - start), 1) for start, end in pairwise(stamps_s)]
        decision = decision_of(snapshot, self._header.ids, cycle.binding) | {
            "stages_us": dict(zip(self._header.stages, spans_us[1::2], strict=True)),
            "cycle_us": round(1e6 * (stamps_s[-1] - stamps_s[0]), 1),
        }
        if cycle.loop_s:
            decision["late_us"], decision["loop_us"] = (round(1e6 * seconds, 1) for seconds in cycle.loop_s)
        if cycle.packet:
            decision["packet_checksum"] = int.from_bytes(cycle.packet[-4:], "little")
        if cycle.shadow:
            decision["shadow"] = dict(zip(("velocity", "acceleration"), cycle.shadow, strict=True))
        return decision

    def inputs_of(self, cycle: Cycle) -> bytes:
        return inputs_to_json(Inputs(*cycle.inputs))

    def write(self, cycle: Cycle, inputs: bytes | None) -> None:
        """Without its inputs, it is not drawn either."""
        decision = self._decision(cycle)
        time_s, stamp = decision["time_s"], nanoseconds(decision["time_s"])
        if inputs:
            self._add(INPUTS, stamp, cycle.number, inputs)
            self._add("/pose", stamp, cycle.number, scene.pose(decision, stamp))
        if inputs and not 0 <= time_s - self._drawn_s < _SCENE_EVERY_S - 1e-3:
            self._drawn_s = time_s
            self._add("/scene", stamp, cycle.number, scene.surroundings(self._header, decision, stamp))
        self._add(DECISION, stamp, cycle.number, to_json(decision))
