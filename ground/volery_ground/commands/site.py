"""`volery site`"""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter
from pydantic import BaseModel, ValidationError

from volery.errors import InputError
from volery.loading import load_mission
from volery.map.compact import SUFFIX, map_of
from volery.mission.site import Origin, Voxels
from volery.survey import clouds, plan_items
from volery.survey.placing import CloudKeys, Datum, Missing, Units
from volery.survey.plans import Plan
from volery.survey.voxelise import voxelise
from volery_ground.sites import conversion, inspection
from volery_ground.terminal import Height, Json, show

_MAPS, _MISSIONS = (".3dmap", ".map", SUFFIX), (".yaml", ".yml", ".json")
Triple = Annotated[tuple[float, float, float] | None, Parameter(allow_leading_hyphen=True)]
Model = TypeVar("Model", bound=BaseModel)


def _checked(kind: type[Model], **given: Any) -> Model:
    try:
        return kind.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise InputError("{loc[0]}: {msg}. Change that option.".format(**error.errors()[0])) from None


def _of_cloud(keys: CloudKeys, origin: Origin | None, out: Path | None) -> list[inspection.Facts]:
    cloud = clouds.read_cloud(keys.file)
    found = [inspection.of_cloud(cloud, keys.crs, keys.units)]
    if out:
        usual_m = 0.1 if max(found[0][0]["extent_m"]) < 40 else 1.0
        found.append(conversion.convert_map(voxelise(cloud, keys, origin, keys.voxel or usual_m), keys.file, out))
    return found


def site(
    file: Path,
    /,
    *,
    out: Path | None = None,
    origin: Triple = None,
    datum: Datum | None = None,
    voxel: float | None = None,
    solid_below: Annotated[bool | None, Parameter(negative="--hollow")] = None,
    above: float | None = None,
    crs: str | None = None,
    units: Units | None = None,
    yaw: float | None = None,
    offset: Triple = None,
    ceiling: Height = None,
    json: Json = False,
) -> None:
    """Say what a cloud, a map or a plan holds. With --out, also write a compact map and a preview.

    Given a mission, it previews the map, fences, starts, goals and paths together.

    Parameters
    ----------
    file
        PCD, PLY, LAS or LAZ; a Moving AI map; a .plan or .waypoints file; or a mission.
    out
        The folder to write to. For a mission, by default out/site.
    origin
        The latitude, longitude and ground height of the site frame's origin. A cloud with a projection needs it.
    datum
        What a cloud's heights, and the origin's, are above. `ground` is for a cloud whose ground is at 0.
    voxel
        The side of a voxel in metres. By default 1, or 0.1 for a cloud under 40 m across.
    solid_below
        Whether all under a point is solid. By default it is for LAS and LAZ, since a survey from the air sees no walls.
    above
        Leave out what is lower than this, such as level ground that drones take off from.
    crs
        A cloud's projection, such as EPSG:32632, if it has none or a wrong one.
    units
        Those of a cloud with no projection, or of the heights of one that has.
    yaw
        Degrees anticlockwise from east to the x axis of a cloud with no projection.
    offset
        Metres east, north and up to move a cloud by.
    ceiling
        The height of a plan's fences.
    """
    suffix, place = file.suffix.lower(), dict(zip(("latitude", "longitude", "height"), origin or (), strict=False))
    frame = _checked(Origin, **place, datum="ellipsoid" if datum == "ellipsoid" else None) if origin else None
    if not file.is_file():
        raise InputError(f"{file}: there is no such file. Check the path.")
    try:
        if suffix in clouds.SUFFIXES:
            shaping = {"voxel": voxel, "solid_below": solid_below, "above": above, "yaw": yaw, "offset": offset}
            found = _of_cloud(_checked(CloudKeys, file=file, datum=datum, crs=crs, units=units, **shaping), frame, out)
        elif suffix in _MAPS:
            compact = map_of(_checked(Voxels, shape="voxels", file=file, size=None if voxel is None else (voxel,) * 3))
            found = [conversion.convert_map(compact, file, out) if out else inspection.of_map(compact)]
        elif suffix in plan_items.SUFFIXES:
            found = [inspection.of_plan(plan := Plan(file))]
            found += [conversion.convert_plan(plan, frame, ceiling, out)] if out else []
        elif suffix in _MISSIONS:
            found = [conversion.convert_mission(load_mission(file), file, out or Path("out/site"))]
        else:
            known = ", ".join([*clouds.SUFFIXES, *_MAPS, *plan_items.SUFFIXES, *_MISSIONS])
            raise InputError(f"{file}: Volery knows a file by the end of its name: {known}. Convert or rename it.")
    except Missing as missing:
        example = (
            "LATITUDE LONGITUDE HEIGHT" if missing.name == "origin" else missing.example.strip("[]").replace(",", "")
        )
        raise InputError(f"{file}: {missing}. Give --{missing.name} {example}.") from None
    show(
        {key: value for facts, _ in found for key, value in facts.items()},
        [row for _, rows in found for row in rows],
        json,
    )
