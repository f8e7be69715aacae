"""`volery init`"""

import shlex
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from volery.errors import InputError
from volery.mission.schema import MAX_DRONES
from volery.survey.placing import Missing
from volery.survey.plans import Plan
from volery_ground.sites.json_schema import mission_schema
from volery_ground.sites.starter import SCHEMA_FILE, PresetName, mission_text
from volery_ground.terminal import Height, Json, show


def init(
    path: Path = Path("mission.yaml"),
    /,
    *,
    preset: PresetName = "small",
    drones: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=MAX_DRONES))] = None,
    map: Path | None = None,
    plan: Path | None = None,
    ceiling: Height = None,
    json: Json = False,
) -> None:
    """Write a commented mission, and the JSON Schema that gives an editor its completion.

    Parameters
    ----------
    path
        The file to write. One that is there is never replaced.
    preset
        The kind of vehicle: 30 to 100 g, 1 to 3 kg, or 5 to 25 kg.
    drones
        How many change places across the site. By default 4.
    map
        A map from `volery site`, to fly across.
    plan
        A flight plan, for one drone to fly in their place.
    ceiling
        The height of that plan's fences.
    """
    if path.exists():
        raise InputError(f"{path}: there is a file here. Give another name.")
    if map and not map.is_file():
        raise InputError(f"{map}: there is no such file. Make it with `volery site FILE --out FOLDER`.")
    if plan and drones:
        raise InputError(
            "A plan is for one drone. Leave --drones out, and add more drones or a `formation` to the file."
        )
    route = Plan(plan) if plan else None
    if route and route.fences and ceiling is None:
        raise InputError(f"{plan}: a plan does not hold the height of its fences. Give --ceiling, such as 120.")
    try:
        text = mission_text(path, preset, drones or 4, map, route, ceiling)
    except Missing as missing:
        raise InputError(f"{plan}: {missing}. Make the map with --datum sea-level.") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    (schema := path.with_name(SCHEMA_FILE)).write_text(dumps(mission_schema(), indent=1), encoding="utf-8")
    name = shlex.quote(str(path))
    rows = [
        ("Mission", path),
        ("Next", f"Edit it, look at it with `volery site {name}`, and fly it with `volery sim {name}`"),
    ]
    show({"mission": str(path), "schema": str(schema)}, rows, json)
