"""Replaces what a mission takes from other files, or gives in latitude and longitude, with plain keys."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import Field

from volery.documents import Document, Place, Section
from volery.errors import InputError
from volery.map.compact import SUFFIX, CompactMap
from volery.mission.schema import Safety
from volery.mission.site import DEGREE_KEYS, Extent, Origin
from volery.mission.values import Coordinate
from volery.survey import plan_items
from volery.survey.clouds import read_cloud
from volery.survey.placing import CloudKeys, Missing, level_place
from volery.survey.plans import Plan, named
from volery.survey.tables import read_drones
from volery.survey.voxelise import voxelise

Keys = dict[str, Any]


class OnEarth(Section):
    latitude: float = Field(ge=-90, le=90)
    """In degrees (WGS 84)."""
    longitude: float = Field(ge=-180, le=180)
    """In degrees."""
    up: Coordinate | None = None
    """Metres above the site's origin. A fence's corner and a rally point have none."""


class RouteKeys(Section):
    file: Path
    """A QGroundControl .plan, or a .waypoints file."""
    ignore: tuple[int, ...] = ()
    """The numbers of its commands that Volery does not do and may leave out, such as 206 for the camera."""
    home_up: Coordinate | None = None
    """How far the plan's home is above the site's origin. It is needed if the two heights differ."""


class FenceKeys(Section):
    file: Path
    """A plan. Its fences and its rally points are added to the site."""
    ceiling: Coordinate
    """The fences' greatest height, which a plan does not hold."""
    floor: Coordinate | None = None
    """Their lowest. By default they have none."""
    ignore: tuple[int, ...] = ()
    """5000 leaves out the plan's breach return point. Volery returns to where it was last inside."""


def _entries(keys: Any, name: str) -> Iterator[tuple[int, Keys]]:
    """Anything of the wrong shape is left for the schema to name."""
    listed = keys.get(name) if isinstance(keys, dict) else None
    yield from (
        (index, each)
        for index, each in enumerate(list(listed) if isinstance(listed, list) else ())
        if isinstance(each, dict)
    )


def _stored(compact: CompactMap) -> Path:
    """Under its own digest, in the user's cache."""
    data = compact.to_bytes()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "volery", "maps")
    if not (path := folder / f"{sha256(data).hexdigest()[:24]}{SUFFIX}").exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                file.write(data)
            Path(file.name).replace(path)
        except OSError as error:
            raise InputError(
                f"{folder}: a cloud's map cannot be kept here ({error.strerror}). Set XDG_CACHE_HOME."
            ) from None
    return path


class Expansion:
    def __init__(self, document: Document) -> None:
        self._document, self._folder, self._keys = document, document.path.parent, document.data
        self._site = site if isinstance(site := self._keys.get("site"), dict) else {}
        self._origin = (
            document.read(Origin, ["site", "origin"], self._site["origin"]) if self._site.get("origin") else None
        )
        self._fenced: set[Path] = set()

    @contextlib.contextmanager
    def _asking(self, place: Place, file: Path) -> Iterator[None]:
        try:
            yield
        except Missing as missing:
            name = "site.origin" if missing.name == "origin" else missing.name
            raise self._document.error([(place, f"{file.name}: {missing}. Set `{name}`: {missing.example}.")]) from None

    def _origin_for(self, place: Place, like: Origin | OnEarth) -> Origin:
        if self._origin is None:
            height = f"{like.height:g}" if isinstance(like, Origin) else "..."
            example = f"{{latitude: {like.latitude:.7f}, longitude: {like.longitude:.7f}, height: {height}}}"
            raise self._document.error([(place, f"latitudes need `site.origin`. Add it, such as {example}.")])
        return self._origin

    def _refuse_asides(self, place: Place, asides: list[plan_items.Item], ignored: tuple[int, ...]) -> None:
        if left := [item for item in asides if item.command not in ignored]:
            commands = sorted({*ignored, *(item.command for item in left)})
            words = f"Volery does not do command {named(left[0].command)}, at {left[0].where}"
            raise self._document.error([(place, f"{words}. Take it out, or fly without it: `ignore: {commands}`.")])

    def _cloud(self, place: Place, given: Keys) -> Keys:
        keys = self._document.read(CloudKeys, place, given)
        clearance_m = self._document.read(Safety, ["safety"], self._keys.get("safety", {})).clearance
        bounds = self._document.read(
            Extent, ["site", "bounds"], self._in_site(["site", "bounds"], self._site.get("bounds", {}))
        )
        with self._asking(place, keys.file):
            compact = voxelise(read_cloud(self._folder / keys.file), keys, self._origin, keys.voxel or clearance_m / 2)
        low, high = compact.extent
        if (low - clearance_m > bounds.max).any() or (high + clearance_m < bounds.min).any():
            words = "{} lies from {} to {}, outside `site.bounds`".format(
                keys.file.name, *compact.extent.round(1).tolist()
            )
            raise self._document.error([(place, f"{words}. Check `site.origin`, `datum` and `offset`.")])
        return {"shape": "voxels", "file": _stored(compact)}

    def _fences(self, place: Place, given: Keys) -> list[Keys]:
        keys = self._document.read(FenceKeys, place, given)
        plan = Plan(self._folder / keys.file)
        origin = self._origin_for(place, plan.origin)
        self._refuse_asides(
            place, [item for item in plan.asides if item.command == plan_items.BREACH_RETURN], keys.ignore
        )
        if not plan.fences:
            raise self._document.error([(place, f"{keys.file.name} has no fence. Draw one in the ground station.")])
        self._fenced.add(plan.path.resolve())
        self._add_rally(plan, origin)
        heights = keys.model_dump(include={"floor", "ceiling"})
        return [{"kind": fence.kind, "polygon": plan.polygon(fence, origin), **heights} for fence in plan.fences]

    def _add_rally(self, plan: Plan, origin: Origin) -> None:
        self._site["rally"] = rally = self._site.get("rally") or []
        if isinstance(rally, list):
            rally += [point for point in plan.rally_points(origin) if point not in rally]

    def _route(self, place: Place, owner: Keys) -> None:
        given, place = owner.pop("plan"), [*place, "plan"]
        keys = self._document.read(RouteKeys, place, given if isinstance(given, dict) else {"file": given})
        if both := {"goal", "waypoints"} & set(owner):
            raise self._document.error([(place, f"the plan gives the route. Take `{min(both)}` out.")])
        plan = Plan(self._folder / keys.file)
        origin = self._origin_for(place, plan.origin)
        self._refuse_asides(
            place, [item for item in plan.asides if item.command != plan_items.BREACH_RETURN], keys.ignore
        )
        unheeded = {fence.corners[0].command for fence in plan.fences} - set(keys.ignore)
        if unheeded and plan.path.resolve() not in self._fenced:
            mend = f"Add `{{file: {keys.file}, ceiling: ...}}` to `site.fences`, or `ignore` command {min(unheeded)}"
            raise self._document.error(
                [(place, f"{keys.file.name} has fences, and the site does not take them. {mend}.")]
            )
        with self._asking(place, keys.file):
            start, *waypoints, goal = plan.stops(origin, keys.home_up)
        self._add_rally(plan, origin)
        owner |= {"waypoints": waypoints, "goal": goal} | (
            {} if "start" in owner or place[0] == "formation" else {"start": start}
        )

    def _in_site(self, place: Place, value: Any) -> Any:
        if isinstance(value, list):
            return [self._in_site([*place, index], each) for index, each in enumerate(value)]
        if not isinstance(value, dict) or place == ["site", "origin"]:
            return value
        if not DEGREE_KEYS & set(value):
            return {key: self._in_site([*place, key], each) for key, each in value.items()}
        point = self._document.read(OnEarth, place, value)
        origin, is_flat = self._origin_for(place, point), bool({"polygon", "rally"} & set(place))
        if is_flat != (point.up is None):
            words = (
                "this takes no `up`. Take it out."
                if is_flat
                else "`up` is missing. Add the height above the site's origin."
            )
            raise self._document.error([(place, words)])
        return [*level_place(origin, point.latitude, point.longitude), *[point.up] * (not is_flat)]

    def apply(self) -> None:
        keys, site = self._keys, self._site
        if isinstance(keys.get("drones"), str) and keys["drones"]:
            keys["drones"] = read_drones(self._folder / keys["drones"])
        for index, obstacle in _entries(site, "obstacles"):
            if str(obstacle.get("shape")).strip().lower() == "cloud":
                site["obstacles"][index] = self._cloud(["site", "obstacles", index], obstacle)
        for index, fence in _entries(site, "fences"):
            if "file" in fence:  # the others keep their numbers, by which errors name them
                site["fences"][index], *more = self._fences(["site", "fences", index], fence)
                site["fences"] += more
        for index, drone in _entries(keys, "drones"):
            if "plan" in drone:
                self._route(["drones", index], drone)
        if isinstance(keys.get("formation"), dict) and "plan" in keys["formation"]:
            self._route(["formation"], keys["formation"])
        keys |= self._in_site([], keys)
