"""A log's messages for Foxglove's 3D panel, in its own schemas."""

import math
from collections.abc import Sequence
from typing import Any

from foxglove_schemas_protobuf.PoseInFrame_pb2 import PoseInFrame
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate

from volery.record.entries import Decision, Header

_FRAME = "site"
_GREY, _BLUE, _GREEN, _ORANGE, _RED = (
    dict(zip("rgba", colour, strict=True))
    for colour in (
        (0.6, 0.6, 0.7, 0.6),
        (0.1, 0.4, 0.9, 0.9),
        (0.1, 0.7, 0.3, 0.9),
        (1, 0.6, 0, 0.9),
        (0.9, 0.1, 0.1, 0.9),
    )
)

Keys = dict[str, Any]


def _xyz(vector: Sequence[float]) -> Keys:
    return {"x": vector[0], "y": vector[1], "z": vector[2]}


def _placed(position: Sequence[float], yaw: float = 0.0) -> Keys:
    return {"position": _xyz(position), "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}


def _stamped(stamp: int) -> Keys:
    return {"timestamp": {"seconds": stamp // 10**9, "nanos": stamp % 10**9}, "frame_id": _FRAME}


def _solid(centre: Sequence[float], size: Sequence[float], colour: Keys) -> Keys:
    return {"pose": _placed(centre), "size": _xyz(size), "color": colour}


def _line(points: Sequence[Sequence[float]], colour: Keys) -> Keys:
    style = {"thickness": 2, "scale_invariant": True, "color": colour}
    return {"pose": _placed((0, 0, 0)), "points": [_xyz(point) for point in points], **style}


def _label(position: Sequence[float], text: str) -> Keys:
    style = {"billboard": True, "font_size": 14, "scale_invariant": True, "color": _GREY | {"a": 1}}
    return {"pose": _placed(position), "text": text, **style}


def pose(decision: Decision, stamp: int) -> bytes:
    placed = _placed(decision["position"], decision["command"]["yaw"])
    return PoseInFrame(**_stamped(stamp), pose=placed).SerializeToString()  # type: ignore[arg-type]


def site(header: Header, stamp: int) -> bytes:
    entity: Keys = {"id": "site", **_stamped(stamp), "lines": [_line(points, _GREY) for points in header.outlines]}
    for kind, centre, size in header.solids:
        entity.setdefault(f"{kind}s", []).append(_solid(centre, size, _GREY))
    return SceneUpdate(entities=[entity]).SerializeToString()  # type: ignore[list-item]


def surroundings(header: Header, decision: Decision, stamp: int) -> bytes:
    """The drone and its stopping segment, the control before and after the barrier, and its peers and intruders."""
    here, size = decision["position"], [0.2 * header.separation_m] * 3
    lines = [_line([here, decision["stop"]], _BLUE)]
    for name, colour in (("wanted", _ORANGE), ("allowed", _GREEN)):
        lines.append(_line([here, [start + part for start, part in zip(here, decision[name], strict=True)]], colour))
    spheres = [_solid(here, size, _BLUE), *(_solid(peer["position"], size, _GREY) for peer in decision["peers"])]
    spheres += [_solid(each["position"], [2 * each["radius_m"]] * 3, _RED) for each in decision["intruders"]]
    labels = [_label(peer["position"], f"{peer['id']}: {peer['age_s']:.1f} s") for peer in decision["peers"]]
    labels.append(_label(here, " ".join([decision["action"], decision["binding"]])))
    entity = {"id": f"drone-{header.drone_id}", **_stamped(stamp), "lines": lines, "spheres": spheres, "texts": labels}
    return SceneUpdate(entities=[entity]).SerializeToString()  # type: ignore[list-item]
