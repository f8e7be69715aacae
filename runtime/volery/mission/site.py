"""The `site` section of a mission."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from volery.documents import Section
from volery.mission.values import AnyCase, Coordinate, FlatPoint, Length, Point, numbers

MAX_SITE_SIDE_M = 50_000
DEGREE_KEYS = {"latitude", "longitude", "lat", "lon"}  # any of them marks a point as given on the Earth


class Extent(Section):
    min: Point
    """The corner with the least east, north and up."""
    max: Point
    """The opposite corner."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for axis, low, high in zip(("east", "north", "up"), self.min, self.max, strict=True):
            if low >= high:
                raise ValueError(f"`min` must be below `max`, but {axis} runs from {low:g} to {high:g}.")
            if high - low > MAX_SITE_SIDE_M:
                raise ValueError(f"{high - low:g} m {axis} is over the limit of {MAX_SITE_SIDE_M:,} m.")
        return self


class Sphere(Section):
    shape: Literal["sphere"]
    center: Point
    """Its centre."""
    radius: Length
    """Its radius."""


class Cylinder(Section):
    shape: Literal["cylinder"]
    base: Point
    """The centre of its bottom face. It stands upright."""
    radius: Length
    """Its radius."""
    height: Length
    """Its height above `base`."""


class Box(Extent):
    shape: Literal["box"]


class Voxels(Section):
    shape: Literal["voxels"]
    file: Path
    """A `.npz` from `volery site`, or a Moving AI `.3dmap` or `.map`, relative to the mission file."""
    origin: Point = (0.0, 0.0, 0.0)
    """The least corner of voxel 0, 0, 0. A `.npz` is in place without it."""
    size: Annotated[tuple[Length, Length, Length], BeforeValidator(numbers("east", "north", "up"))] = (1, 1, 1)
    """The sides of one voxel. A `.npz` has its own."""

    @field_validator("file")
    @classmethod
    def _beside_the_mission(cls, file: Path, info: ValidationInfo) -> Path:
        found = ((info.context or Path()) / file).resolve()
        if not found.is_file():
            raise ValueError(f"there is no file at {found}. Give its path from the mission's folder.")
        return found


def _named_shape(obstacle: Any) -> Any:
    if not isinstance(obstacle, dict):
        return obstacle
    shape = str(obstacle.get("shape")).strip().lower()
    if shape not in ("sphere", "cylinder", "box", "voxels"):
        raise ValueError("an obstacle needs `shape`: sphere, cylinder, box or voxels.")
    return obstacle | {"shape": shape}


Obstacle = Annotated[Sphere | Cylinder | Box | Voxels, Field(discriminator="shape"), BeforeValidator(_named_shape)]


class Fence(Section):
    kind: Annotated[Literal["inclusion", "exclusion"], AnyCase]
    """A drone's centre stays inside every inclusion fence, and outside every exclusion fence."""
    polygon: tuple[FlatPoint, ...] = Field(min_length=3, max_length=2000)
    """Its corners in order, each [east, north]. It may be concave."""
    floor: Coordinate | None = None
    """Its lowest height. By default it has none."""
    ceiling: Coordinate | None = None
    """Its greatest height. By default it has none."""

    @model_validator(mode="after")
    def _simple(self) -> Self:
        from shapely import Polygon, is_valid_reason  # only missions with fences pay for this import

        if not (outline := Polygon(self.polygon)).is_valid:
            reason = is_valid_reason(outline)
            raise ValueError(f"the polygon must not cross itself ({reason}). List its corners in order.")
        if self.floor is not None and self.ceiling is not None and self.floor >= self.ceiling:
            raise ValueError("`floor` must be below `ceiling`.")
        return self


class Origin(Section):
    latitude: float = Field(ge=-89, le=89)
    """Of the site frame's origin, in degrees (WGS 84). A real flight needs an origin, and so do latitudes."""
    longitude: float = Field(ge=-180, le=180)
    """In degrees."""
    height: float = Field(ge=-500, le=9000)
    """Of the ground there, in metres."""
    datum: Annotated[Literal["sea-level", "ellipsoid"], AnyCase] = "sea-level"
    """What that height is above. The two differ by tens of metres."""


class Site(Section):
    origin: Origin | None = None
    bounds: Extent
    """The box that a drone's centre stays inside."""
    obstacles: tuple[Obstacle, ...] = Field(default=(), max_length=20_000)
    """What stands in the site. All other space is free."""
    fences: tuple[Fence, ...] = Field(default=(), max_length=100)
    """Upright polygons to stay inside or outside."""
    rally: tuple[FlatPoint, ...] = Field(default=(), max_length=1000)
    """Places that `volery fleet rally` sends the drones to, each [east, north]."""
