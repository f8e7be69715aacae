"""The compact map: voxels, merged into boxes and placed in the site frame. It is what drones are given."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from volery.errors import InputError
from volery.map.movingai import read_map
from volery.mission.site import Origin, Voxels
from volery.numeric.records import Array

SUFFIX, FORMAT_VERSION = ".npz", 1
MAX_BOXES = 1 << 20


class CompactMap(NamedTuple):
    low: Array  # of each box, in voxels
    high: Array
    size: Array  # of a voxel
    origin: Origin | None = None  # of the site frame that it was made in, if it is tied to the Earth

    @property
    def extent(self) -> Array:
        return np.array([self.low.min(axis=0), self.high.max(axis=0)]) * self.size

    def to_bytes(self) -> bytes:
        archive, origin = io.BytesIO(), self.origin.model_dump_json() if self.origin else ""
        boxes = np.hstack([self.low, self.high - self.low]).T.astype(np.int32, order="C")
        np.savez_compressed(archive, version=FORMAT_VERSION, boxes=boxes, size=self.size, origin=origin)
        return archive.getvalue()


def merged(low: Array, high: Array, path: Path) -> tuple[Array, Array]:
    """Join neighbouring boxes, along each axis in turn."""
    for axis in range(3 if len(low) else 0):
        section = np.delete(np.hstack([low, high]), [axis, axis + 3], axis=1)
        order = np.lexsort([low[:, axis], *section.T])
        low, high, section = low[order], high[order], section[order]
        joined = (section[1:] == section[:-1]).all(axis=1) & (low[1:, axis] == high[:-1, axis])
        low, high = low[np.r_[True, ~joined]], high[np.r_[~joined, True]]
    if len(low) > MAX_BOXES:
        raise InputError(f"{path}: its voxels make over {MAX_BOXES:,} boxes. Use larger voxels.")
    return low, high


def _read_compact(path: Path) -> CompactMap:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > 32 * MAX_BOXES:
                raise InputError(f"{path}: it holds over {MAX_BOXES:,} boxes. Use larger voxels.")
        with np.load(path) as arrays:
            if arrays["version"] > FORMAT_VERSION:
                raise InputError(f"{path}: a newer Volery wrote this map. Upgrade Volery.")
            low, sides = arrays["boxes"].astype(np.int64).reshape(2, 3, -1).swapaxes(1, 2)
            size, origin = np.asarray_chkfinite(arrays["size"], float).reshape(3), str(arrays["origin"])
        if not (sides.min() > 0 and size.min() > 0):
            raise ValueError
        return CompactMap(low, low + sides, size, Origin.model_validate_json(origin) if origin else None)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, MemoryError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: this is not a map from `volery site`, or it is damaged. Make it again.") from None


def map_of(voxels: Voxels) -> CompactMap:
    """Its boxes lie at `voxels.origin`."""
    if voxels.file.suffix.lower() == SUFFIX:
        if voxels.size != Voxels.model_fields["size"].default:
            raise InputError(f"{voxels.file}: this map has its own size of voxel. Take `size` out.")
        return _read_compact(voxels.file)
    low = np.unique(read_map(voxels.file).blocked, axis=0)
    return CompactMap(*merged(low, low + 1, voxels.file), np.array(voxels.size, float))
