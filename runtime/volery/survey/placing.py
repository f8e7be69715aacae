"""Where a cloud's coordinates lie in the site frame. What a file does not say is asked for, never guessed."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from volery.documents import Section
from volery.geo import SiteFrame
from volery.mission.site import Origin
from volery.mission.values import AnyCase, Coordinate, Length, Point
from volery.numeric.records import Array
from volery.survey.clouds import Cloud

Units = Literal["m", "cm", "mm", "ft", "us-ft"]
Datum = Literal["sea-level", "ellipsoid", "ground"]
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "us-ft": 1200 / 3937}


class Missing(ValueError):
    """A setting that has to be given. The caller knows how its user spells it."""

    def __init__(self, name: str, why: str, example: str) -> None:
        super().__init__(why)
        self.name, self.example = name, example


class CloudKeys(Section):
    shape: Annotated[Literal["cloud"], AnyCase] = "cloud"
    file: Path
    """A PCD, PLY, LAS or LAZ file, relative to the mission file."""
    voxel: Length | None = None
    """The side of a voxel. By default half of `safety.clearance`. One point is enough to fill a voxel."""
    solid_below: bool | None = None
    """Whether all under a point is solid. By default it is for LAS and LAZ, since from the air no wall is seen."""
    above: Coordinate | None = None
    """Leave out what is lower than this, such as level ground that drones take off from."""
    datum: Annotated[Datum | None, AnyCase] = None
    """What its heights are above: `sea-level`, `ellipsoid`, or `ground` if the origin's is at 0. It is needed if the
    file has a projection and does not say."""
    crs: str | None = Field(default=None, max_length=10_000)
    """Its projection, such as EPSG:32632, if the file has none or a wrong one."""
    units: Annotated[Units | None, AnyCase] = None
    """`m`, `cm`, `mm`, `ft` or `us-ft`. With a projection, this is for heights alone. A LAS with none needs it."""
    yaw: float = Field(default=0.0, ge=-360, le=360)
    """For a cloud with no projection: degrees anticlockwise from east to its x axis. Its z axis must be up."""
    offset: Point = (0.0, 0.0, 0.0)
    """Added last, to move it."""


@cache
def _frame_at(origin: Origin) -> SiteFrame:
    return SiteFrame(origin.latitude, origin.longitude, origin.height)


def level_place(origin: Origin, latitude: float, longitude: float) -> list[float]:
    return [round(part, 4) for part in _frame_at(origin).to_site(latitude, longitude, 0)[:2]]


def crs_of(cloud: Cloud, named: str | None = None) -> Any:
    try:
        crs = CRS(named) if named else cloud.crs
    except CRSError:
        raise Missing("crs", f"{named!r} is not a projection that PROJ knows", "EPSG:32632") from None
    if crs and not (crs.is_projected or crs.is_geographic):
        raise Missing("crs", f"{crs.name} is not a map projection. Reproject the file, or name another", "EPSG:32632")
    return crs


def height_unit_m(cloud: Cloud, crs: Any, units: Units | None = None) -> float:
    """Where nothing says otherwise, heights are in the projection's own unit."""
    if units or not crs:
        return _METRES[units or "m"]
    if len(crs.axis_info) == 3:
        return crs.axis_info[2].unit_conversion_factor
    if cloud.vertical_unit:
        return _METRES[cloud.vertical_unit]
    return crs.axis_info[0].unit_conversion_factor if crs.is_projected else 1.0


def to_degrees(crs: Any) -> Callable[[Any, Any], tuple[Any, Any]]:
    """From a file's x and y to latitude and longitude."""
    transform = Transformer.from_crs(crs.to_2d(), "EPSG:4326", always_xy=True).transform
    return lambda x, y: transform(x, y)[::-1]


def _height_of_zero(crs: Any, keys: CloudKeys, origin: Origin) -> float:
    """In the site frame."""
    datum = keys.datum or ("sea-level" if crs.is_compound else "ellipsoid" if len(crs.axis_info) == 3 else None)
    if datum is None:
        raise Missing(
            "datum", "it does not say whether its heights are above sea-level, the ellipsoid or the ground", "sea-level"
        )
    if datum not in ("ground", origin.datum):
        example = f"a height above the {datum}, with that datum"
        raise Missing(
            "origin",
            f"its heights are above the {datum}, and the origin's is not: they differ by tens of metres",
            example,
        )
    return 0.0 if datum == "ground" else -origin.height


def placer(cloud: Cloud, keys: CloudKeys, origin: Origin | None) -> Callable[[Array], Array]:
    crs = crs_of(cloud, keys.crs)
    unit_m = height_unit_m(cloud, crs, keys.units)
    if not crs:
        if cloud.is_survey and not keys.units:
            raise Missing("units", "it has no projection, and may be in feet. Name its `crs`, or its units", "m")
        cosine, sine = math.cos(math.radians(keys.yaw)), math.sin(math.radians(keys.yaw))
        return lambda points: (
            points @ (unit_m * np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])) + keys.offset
        )
    degrees = to_degrees(crs)
    if origin is None:
        latitude, longitude = degrees(*next(cloud.chunks())[:, :2].mean(axis=0))
        raise Missing(
            "origin",
            f"it lies about {latitude:.6f}, {longitude:.6f}, and the site's frame is not yet fixed",
            "the place and height of the ground",
        )
    if keys.yaw:
        raise Missing("yaw", "a cloud with a projection cannot be turned", "0")
    frame = SiteFrame(origin.latitude, origin.longitude, -_height_of_zero(crs, keys, origin))
    return lambda points: (
        np.column_stack(frame.to_site(*degrees(points[:, 0], points[:, 1]), points[:, 2] * unit_m)) + keys.offset
    )
