"""Between the site's east-north-up frame and the Earth's."""

from collections.abc import Sequence
from typing import Any

from pyproj import Proj


class SiteFrame:
    """Level positions are a transverse Mercator about the origin, and up is the height above the origin's."""

    def __init__(self, latitude: float, longitude: float, height: float) -> None:
        self._projection, self._height = Proj(proj="tmerc", lat_0=latitude, lon_0=longitude, ellps="WGS84"), height

    def to_site(self, latitude: Any, longitude: Any, height: Any) -> tuple[Any, Any, Any]:
        """Numbers or arrays. A place that is far round the Earth comes out infinite."""
        east, north = self._projection(longitude, latitude)
        return east, north, height - self._height

    def to_earth(self, east: float, north: float, up: float) -> tuple[float, float, float]:
        longitude, latitude = self._projection(east, north, inverse=True)
        return latitude, longitude, up + self._height


def swapped(vector: Sequence[float] | Any) -> tuple[float, float, float]:
    """North-east-down to east-north-up, and back."""
    return vector[1], vector[0], -vector[2]
