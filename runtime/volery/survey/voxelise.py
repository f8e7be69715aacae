"""Turns a cloud into a compact map. Every point is inside a solid voxel, so no pole or wire is lost."""

from collections.abc import Iterator

import numpy as np

from volery.errors import InputError
from volery.map.compact import CompactMap, merged
from volery.mission.site import Origin
from volery.numeric.records import Array
from volery.survey.clouds import MAX_HELD_POINTS, Cloud
from volery.survey.placing import CloudKeys, Missing, crs_of, placer

MAX_VOXELS = 8_000_000  # that hold a point
_BITS = 21
_HALF = 1 << (_BITS - 1)
_FACE_STEPS = 2  # samples along a voxel's side


def _on_faces(cloud: Cloud, triangles: Array, voxel_m: float) -> Iterator[Array]:
    """A mesh's corners alone would leave its walls open."""
    longest_m = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
    steps = 2 ** np.ceil(np.log2(np.maximum(_FACE_STEPS * longest_m / voxel_m, 1)))
    if not (steps**2).sum() <= 4 * MAX_HELD_POINTS:
        raise Missing("voxel", f"its faces are too large for voxels of {voxel_m:g} m", f"{4 * voxel_m:g}")
    for count in np.unique(steps).astype(int):
        chosen = triangles[steps == count]
        for row in range(count + 1):
            along = np.arange(count + 1 - row)
            shares = np.column_stack([np.full(len(along), row), along, count - row - along]) / count
            yield (shares @ chosen).reshape(-1, 3)


def _placed(cloud: Cloud, keys: CloudKeys, origin: Origin | None, voxel_m: float) -> Iterator[Array]:
    place = placer(cloud, keys, origin)
    yield from map(place, cloud.chunks())
    if cloud.faces is not None:
        yield from _on_faces(cloud, place(cloud.faces.reshape(-1, 3)).reshape(-1, 3, 3), voxel_m)


def _occupied(chunks: Iterator[Array], keys: CloudKeys, voxel_m: float) -> Array:
    """Rows of voxels, sorted by east, north and up."""
    found, waiting = [np.empty(0, np.int64)], 0
    for points in chunks:
        cells = np.floor((points if keys.above is None else points[points[:, 2] >= keys.above]) / voxel_m)
        if not (abs(cells) < _HALF).all():
            example = "[{:.0f}, {:.0f}, {:.0f}]".format(*-np.nan_to_num(points, posinf=0, neginf=0).min(axis=0))
            raise Missing(
                "offset",
                "it reaches over a million voxels from the site's origin. Check that and its units, or move it",
                example,
            )
        found.append(np.unique((cells + _HALF).astype(np.int64) @ (1 << _BITS * np.array([2, 1, 0]))))
        if (waiting := waiting + len(found[-1])) > MAX_VOXELS:
            found, waiting = [np.unique(np.concatenate(found))], 0
        if len(found[0]) > MAX_VOXELS:
            break
    if len(packed := np.unique(np.concatenate(found))) > MAX_VOXELS:
        raise Missing("voxel", f"it fills over {MAX_VOXELS:,} voxels of {voxel_m:g} m", f"{2 * voxel_m:g}")
    return (packed[:, None] >> _BITS * np.array([2, 1, 0]) & (2 * _HALF - 1)) - _HALF


def voxelise(cloud: Cloud, keys: CloudKeys, origin: Origin | None, voxel_m: float) -> CompactMap:
    low = _occupied(_placed(cloud, keys, origin, voxel_m), keys, voxel_m)
    if not len(low):
        raise InputError(f"{cloud.path}: no point of it is left. Check the file, and `above` if that is set.")
    high = low + 1
    if cloud.is_survey if keys.solid_below is None else keys.solid_below:
        tops = np.r_[(low[1:, :2] != low[:-1, :2]).any(axis=1), True]
        low, high, bottom = low[tops], high[tops], min(low[:, 2].min(), 0)
        low[:, 2] = bottom
    geographic = origin if crs_of(cloud, keys.crs) else None
    return CompactMap(*merged(low, high, cloud.path), np.full(3, voxel_m), geographic)
