"""A site as plain shapes and lines, for logs and reports."""

import numpy as np

from volery.map.shapes import CYLINDER, Shape
from volery.mission.site import Site
from volery.numeric.records import Table, column

MOST_DRAWN = 20_000

Solid = tuple[str, list[float], list[float]]  # sphere, cylinder or cube; its centre; its size
Outline = tuple[str, list[list[float]]]  # bounds, inclusion or exclusion; a line through its corners


def drawn_solids(shapes: Table[Shape], clearance_m: float) -> list[Solid]:
    """Of a map with more than `MOST_DRAWN`, the largest."""
    shapes = shapes[~column(shapes, "is_fence")]
    low, high = column(shapes, "low"), column(shapes, "high")
    is_sphere = (low == high).all(axis=1)
    sizes = high - low + (2 * (column(shapes, "reach") - clearance_m) * is_sphere)[:, None]
    kinds = np.where(is_sphere, "sphere", np.where(column(shapes, "kind") == CYLINDER, "cylinder", "cube"))
    kept = np.sort((-sizes.prod(axis=1)).argsort(kind="stable")[:MOST_DRAWN])
    centres = (low + high) / 2
    return list(zip(kinds[kept].tolist(), centres[kept].round(3).tolist(), sizes[kept].round(3).tolist(), strict=True))


def outlines(site: Site) -> list[Outline]:
    (west, south, low), (east, north, high) = site.bounds.min, site.bounds.max
    walls = [("bounds", [(west, south), (east, south), (east, north), (west, north)], low, high)]
    for fence in site.fences:
        floor = low if fence.floor is None else min(max(fence.floor, low), high)
        ceiling = high if fence.ceiling is None else min(max(fence.ceiling, low), high)
        walls.append((fence.kind, list(fence.polygon), floor, ceiling))
    return [
        (kind, [[*corner, height] for height in heights for corner in (*corners, corners[0])])
        for kind, corners, *heights in walls
    ]
