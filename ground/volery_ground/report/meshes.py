"""Triangles that draw a site's shapes."""

import numpy as np

from volery.map.shapes import CYLINDER, PRISM, Shape
from volery.numeric.records import Array

_SIDES = 16
_CIRCLE = np.column_stack(
    [np.cos(np.arange(_SIDES) * 2 * np.pi / _SIDES), np.sin(np.arange(_SIDES) * 2 * np.pi / _SIDES)]
)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def _rings(shape: Shape, clearance_m: float) -> list[Array]:
    """Level outlines from bottom to top."""
    centre, half = (shape.low + shape.high) / 2, (shape.high - shape.low) / 2
    if not half.any():
        radius = shape.reach - clearance_m
        angles = np.linspace(-np.pi / 2, np.pi / 2, 9)
        return [centre + radius * np.insert(np.cos(angle) * _CIRCLE, 2, np.sin(angle), axis=1) for angle in angles]
    outline = centre[:2] + half[:2] * (_CIRCLE if shape.kind == CYLINDER else _SQUARE)
    outline = shape.corners[:, :2] if shape.kind == PRISM else outline
    return [np.insert(outline, 2, height, axis=1) for height in (shape.low[2], shape.high[2])]


def mesh_of(shapes: list[Shape], clearance_m: float) -> tuple[Array, Array]:
    """Vertices, and triangles as rows of three indices."""
    vertices: list[Array] = []
    triangles: list[tuple[int, int, int]] = []
    first = 0
    for shape in shapes:
        rings = _rings(shape, clearance_m)
        sides = len(rings[0])
        last = first + sides * (len(rings) - 1)
        for below in range(first, last, sides):
            for side in range(sides):
                here, onward = below + side, below + (side + 1) % sides
                triangles += [(here, onward, onward + sides), (here, onward + sides, here + sides)]
        triangles += [(cap, cap + side, cap + side + 1) for cap in (first, last) for side in range(1, sides - 1)]
        vertices += rings
        first = last + sides
    return np.vstack(vertices), np.array(triangles)
