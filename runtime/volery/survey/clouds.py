"""Point clouds, each through its usual library."""

import contextlib
import io
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from volery.errors import InputError
from volery.numeric.records import Array

SUFFIXES = ".pcd", ".ply", ".las", ".laz"
MAX_HELD_BYTES, MAX_HELD_POINTS = 2 << 30, 50_000_000  # PCD and PLY are read whole
MAX_STREAMED_POINTS, _CHUNK_POINTS = 2_000_000_000, 1_000_000
_VERTICAL_UNITS_KEY, _UNITS = 4099, {9001: "m", 9002: "ft", 9003: "us-ft"}  # GeoTIFF's
_HEADER_BYTES = 65536
_AS_TEXT = re.compile(rb"^DATA\s+ascii\s", re.MULTILINE)
_COUNTS = re.compile(rb"^(?:POINTS|WIDTH|element \w+)\s+(\d{1,30})", re.MULTILINE)


class Cloud(NamedTuple):
    path: Path
    points: int  # as the file states it
    chunks: Callable[[], Iterator[Array]]  # of the points that are somewhere, in the file's own coordinates
    crs: Any = None
    vertical_unit: str | None = None
    faces: Array | None = None  # a mesh's triangles, as rows of three corners
    is_survey: bool = False  # of the kind that is usually taken from the air


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, ImportError):
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror or error}). Check the path.") from None
    except Exception as error:  # the three libraries share no narrower kind
        kind, cause = path.suffix[1:].upper(), " ".join(str(error).split())[:200]
        raise InputError(f"{path}: this is not a whole {kind} file ({cause}). Export or copy it again.") from None


def _check_size(path: Path) -> None:
    with path.open("rb") as file:
        stated = max(map(int, _COUNTS.findall(file.read(_HEADER_BYTES))), default=0)
    if stated > MAX_HELD_POINTS or path.stat().st_size > MAX_HELD_BYTES:
        limits = f"{MAX_HELD_POINTS:,} points or {MAX_HELD_BYTES >> 30} GiB"
        raise InputError(f"{path}: it is over the limit of {limits}. Thin it, or convert it to LAZ.")


def _check_count(path: Path, stated: int, found: int, of: str = "points") -> None:
    if stated != found:
        raise InputError(f"{path}: its header says {stated:,} {of}, and it holds {found:,}. Export or copy it again.")


def _held(path: Path, points: Array, faces: Array | None = None) -> Cloud:
    """A scanner writes NaN, or exactly zero, for a beam that met nothing."""
    somewhere = np.isfinite(points).all(axis=1) & (points.any(axis=1) | (faces is not None))
    return Cloud(path, len(points), lambda: iter([points[somewhere]]), faces=faces)


def _read_pcd(path: Path) -> Cloud:
    from pypcd4 import PointCloud

    data = path.read_bytes()
    if _AS_TEXT.search(data, 0, _HEADER_BYTES):  # pypcd4 takes only single spaces, and PCL takes any
        data = b"\n".join(b" ".join(words) for line in io.BytesIO(data) if (words := line.split()))
    cloud = PointCloud.from_fileobj(io.BytesIO(data))
    if not {"x", "y", "z"} <= set(cloud.fields):
        raise InputError(f"{path}: its fields are {', '.join(cloud.fields)}. Export it with x, y and z.")
    points = np.column_stack([np.atleast_1d(cloud.pc_data[axis]) for axis in "xyz"]).astype(float)
    _check_count(path, cloud.points, len(points))
    return _held(path, points)


def _read_ply(path: Path) -> Cloud:
    import trimesh

    shape: Any = trimesh.load(path, file_type="ply", process=False, skip_materials=True, fix_texture=False)
    points, elements = np.asarray(shape.vertices, float), shape.metadata["_ply_raw"]
    _check_count(path, elements["vertex"]["length"], len(points))
    if stated := elements.get("face", {}).get("length"):
        read = elements["face"]["data"]
        rows = next(iter(read.values())) if isinstance(read, dict) else read
        _check_count(path, stated, len(rows) if np.ndim(rows[0]) or rows.dtype.names else 1, "faces")
    return _held(path, points, points[shape.faces] if len(getattr(shape, "faces", ())) else None)


def _read_las(path: Path) -> Cloud:
    import laspy

    with laspy.open(path) as file:
        header = file.header
    if not header.point_count:
        raise InputError(f"{path}: it holds no point. Export it again.")
    if header.point_count > MAX_STREAMED_POINTS:
        raise InputError(f"{path}: it is over the limit of {MAX_STREAMED_POINTS:,} points. Cut it to the site.")
    keys = [key for record in header.vlrs.get("GeoKeyDirectoryVlr") for key in record.geo_keys]
    unit = next((_UNITS.get(key.value_offset) for key in keys if key.id == _VERTICAL_UNITS_KEY), None)

    def chunks() -> Iterator[Array]:
        found = 0
        with _blaming(path), laspy.open(path) as file:
            for points in file.chunk_iterator(_CHUNK_POINTS):
                found += len(points)
                yield np.column_stack([points.x, points.y, points.z])
        _check_count(path, header.point_count, found)

    return Cloud(path, header.point_count, chunks, header.parse_crs(), unit, is_survey=True)


def read_cloud(path: Path) -> Cloud:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: a point cloud's name ends in {', '.join(SUFFIXES)}. Convert it to one of those.")
    with _blaming(path):
        if suffix in (".las", ".laz"):
            return _read_las(path)
        _check_size(path)
        return _read_pcd(path) if suffix == ".pcd" else _read_ply(path)
