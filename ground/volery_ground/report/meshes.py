"""Triangles that draw a site's solids."""

from collections.abc import Sequence

import numpy as np

from volery.numeric.records import Array

_ANGLES = np.arange(12) * 2 * np.pi / 12
_CIRCLE, _SQUARE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_LATITUDES = np.linspace(-np.pi / 2, np.pi / 2, 7)
# Level outlines from bottom to top, of each kind at a size of 2.
_RINGS = {
    "sphere": [np.insert(np.cos(angle) * _CIRCLE, 2, np.sin(angle), axis=1) for angle in _LATITUDES],
    "cylinder": [np.insert(_CIRCLE, 2, height, axis=1) for height in (-1, 1)],
    "cube": [np.insert(_SQUARE, 2, height, axis=1) for height in (-1, 1)],
}


def _triangles(rings: int, sides: int) -> Array:
    top = sides * (rings - 1)
    edges = [(below + side, below + (side + 1) % sides) for below in range(0, top, sides) for side in range(sides)]
    walls = [
        corners
        for here, onward in edges
        for corners in ((here, onward, onward + sides), (here, onward + sides, here + sides))
    ]
    return np.array(walls + [(cap, cap + side, cap + side + 1) for cap in (0, top) for side in range(1, sides - 1)])


def mesh_of(solids: Sequence[tuple[str, list[float], list[float]]]) -> tuple[Array, Array]:
    """Vertices, and triangles as rows of three indices."""
    vertices, triangles = np.empty((0, 3)), np.empty((0, 3), int)
    for kind, rings in _RINGS.items():
        centres, sizes = np.reshape([solid[1:] for solid in solids if solid[0] == kind], (-1, 2, 1, 3)).swapaxes(0, 1)
        model = np.vstack(rings)
        firsts = len(vertices) + len(model) * np.arange(len(centres))[:, None, None]
        triangles = np.vstack([triangles, (firsts + _triangles(len(rings), len(rings[0]))).reshape(-1, 3)])
        vertices = np.vstack([vertices, (centres + model * sizes / 2).reshape(-1, 3)])
    return vertices.astype(np.float32), triangles.astype(np.int32)
