"""Turns a mission's obstacles and fences into convex shapes."""

import numpy as np

from volery.map.compact import CompactMap, map_of
from volery.map.shapes import BOX, CYLINDER, PRISM, Shape
from volery.mission.site import Box, Cylinder, Extent, Fence, Obstacle, Site, Sphere, Voxels
from volery.mission.values import Point
from volery.numeric.records import Array, Table, column, many

FENCE_REACH_M = 1e-6  # a fence has no clearance; this makes the slack inside it negative


def _shapes(kind: int, low: Array, high: Array, reach: float) -> Table[Shape]:
    low, high = np.atleast_2d(low, high)
    shapes = many(Shape, len(low))
    for name, value in (("kind", kind), ("low", low), ("high", high), ("reach", reach)):
        column(shapes, name)[:] = value
    return shapes


def box_shapes(compact: CompactMap, corner: Point, clearance: float) -> Table[Shape]:
    return _shapes(BOX, corner + compact.low * compact.size, corner + compact.high * compact.size, clearance)


def _obstacle_shapes(obstacle: Obstacle, clearance: float) -> Table[Shape]:
    match obstacle:
        case Sphere(center=center, radius=radius):
            return _shapes(BOX, np.array(center), np.array(center), radius + clearance)
        case Cylinder(base=base, radius=radius, height=height):
            low, high = np.subtract(base, (radius, radius, 0)), np.add(base, (radius, radius, height))
            return _shapes(CYLINDER, low, high, clearance)
        case Box():
            return _shapes(BOX, np.array(obstacle.min), np.array(obstacle.max), clearance)
        case Voxels():
            return box_shapes(map_of(obstacle), obstacle.origin, clearance)


def _fence_shapes(fence: Fence, bounds: Extent) -> list[Table[Shape]]:
    """The space that a fence forbids, as upright prisms over triangles."""
    import shapely

    beyond = np.subtract(bounds.max, bounds.min).max()
    low, high = np.subtract(bounds.min, beyond), np.add(bounds.max, beyond)
    floor = low[2] if fence.floor is None else fence.floor
    ceiling = high[2] if fence.ceiling is None else fence.ceiling
    forbidden, lids = shapely.Polygon(fence.polygon), []
    if fence.kind == "inclusion":
        forbidden = shapely.box(*low[:2], *high[:2]) - forbidden
        if floor > low[2]:
            lids.append(_shapes(BOX, low, np.array([*high[:2], floor]), FENCE_REACH_M))
        if ceiling < high[2]:
            lids.append(_shapes(BOX, np.array([*low[:2], ceiling]), high, FENCE_REACH_M))
        floor, ceiling = low[2], high[2]
    triangles = shapely.orient_polygons(shapely.get_parts(shapely.constrained_delaunay_triangles(forbidden)))
    corners = shapely.get_coordinates(triangles[shapely.area(triangles) > 0]).reshape(-1, 4, 2)[:, :3]
    least, most = (np.insert(corners.min(axis=1), 2, floor, axis=1), np.insert(corners.max(axis=1), 2, ceiling, axis=1))
    prisms = _shapes(PRISM, least, np.maximum(least, most), FENCE_REACH_M)
    column(prisms, "corners")[:, :, :2] = corners
    return [prisms, *lids]


def name_of(shape: Shape) -> str:
    """The mission's key for a shape."""
    if shape.source < 0:
        return "something that the range sensor saw"
    return f"site.{'fences' if shape.is_fence else 'obstacles'}[{shape.source}]"


def site_shapes(site: Site, clearance: float) -> Table[Shape]:
    parts = [(False, index, _obstacle_shapes(obstacle, clearance)) for index, obstacle in enumerate(site.obstacles)]
    for index, fence in enumerate(site.fences):
        parts += [(True, index, shapes) for shapes in _fence_shapes(fence, site.bounds)]
    joined, first = many(Shape, sum(len(shapes) for _, _, shapes in parts)), 0
    for is_fence, source, shapes in parts:
        column(shapes, "is_fence")[:], column(shapes, "source")[:] = is_fence, source
        np.asarray(joined)[first : first + len(shapes)] = shapes
        first += len(shapes)
    return joined
