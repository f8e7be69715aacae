"""Writes what drones are given, and a preview of it."""

import shlex
from itertools import pairwise
from pathlib import Path

import numpy as np

from volery.errors import InputError
from volery.map.atlas import atlas_of
from volery.map.compact import SUFFIX, CompactMap
from volery.map.drawing import drawn_solids, outlines
from volery.map.solids import box_shapes
from volery.mission import Mission
from volery.mission.itinerary import itineraries
from volery.mission.portable import MISSION_FILE, portable_files
from volery.mission.site import Extent, Fence, Origin, Site
from volery.survey.placing import Missing
from volery.survey.plans import Plan
from volery_ground.report.preview import write_preview
from volery_ground.report.story import Scenery
from volery_ground.sites.inspection import Facts, of_map


def _write(folder: Path, files: dict[str, bytes], source: Path) -> None:
    if source.resolve() in [(folder / name).resolve() for name in files]:
        raise InputError(f"{source}: this would be written over. Choose another folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def convert_map(compact: CompactMap, source: Path, folder: Path) -> Facts:
    facts, rows = of_map(compact)
    if not facts["voxels"]:
        raise InputError(f"{source}: nothing in it is solid, so a mission needs no map of it.")
    path = folder / f"map{SUFFIX}"
    _write(folder, {path.name: compact.to_bytes()}, source)
    scenery = Scenery.model_validate({"solids": drawn_solids(box_shapes(compact, (0, 0, 0), 0.0), 0.0), "outlines": []})
    preview = write_preview(folder, source.name, rows, scenery, {})
    rows += [
        (
            "Map",
            f"{path}, {path.stat().st_size / 1e3:,.0f} kB. Next: volery init --map {shlex.quote(str(path))}",
        ),
        ("Preview", preview),
    ]
    return {"voxels": facts["voxels"], "boxes": facts["boxes"], "map": str(path), "report": str(preview)}, rows


def convert_plan(plan: Plan, origin: Origin | None, ceiling: float | None, folder: Path) -> Facts:
    origin = origin or plan.origin
    if plan.fences and ceiling is None:
        raise Missing("ceiling", "a plan does not hold the height of its fences", "120")
    paths = {"route": np.array(plan.stops(origin, plan.origin.height - origin.height))} if plan.route else {}
    fences = [
        Fence.model_validate({"kind": each.kind, "polygon": plan.polygon(each, origin), "floor": 0, "ceiling": ceiling})
        for each in plan.fences
    ]
    anywhere = Extent(min=(0, 0, 0), max=(1, 1, ceiling or 1))
    scenery = Scenery.model_validate(
        {"solids": [], "outlines": outlines(Site(bounds=anywhere, fences=tuple(fences)))[1:]}
    )
    if not (paths or fences or plan.rally):
        raise InputError(f"{plan.path}: it has only a home, so there is nothing to show.")
    folder.mkdir(parents=True, exist_ok=True)
    preview = write_preview(folder, plan.path.name, [], scenery, paths, plan.rally_points(origin))
    return {"report": str(preview)}, [
        ("Preview", preview),
        ("Next", f"volery init --plan {shlex.quote(str(plan.path))}"),
    ]


def convert_mission(mission: Mission, source: Path, folder: Path) -> Facts:
    atlas, routes, paths = atlas_of(mission), itineraries(mission), {}
    for drone, route in zip(mission.drones, routes, strict=True):
        paths[f"drone {drone.id}"] = np.vstack([atlas.find_path(*leg) for leg in pairwise(route)])  # type: ignore[misc]
    longest_m = max(float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum()) for path in paths.values())
    counts = {"drones": len(paths), "waypoints": sum(len(route) - 2 for route in routes)}
    counts |= {"fences": len(mission.site.fences), "rally_points": len(mission.site.rally)}
    rows: list[tuple[str, object]] = [(name.replace("_", " ").capitalize(), count) for name, count in counts.items()]
    rows.append(("Longest path", f"{longest_m:,.0f} m"))
    _write(folder, portable_files(mission), source)
    drawn = {"solids": drawn_solids(atlas.site.shapes, mission.safety.clearance), "outlines": outlines(mission.site)}
    preview = write_preview(
        folder, mission.name or source.name, rows, Scenery.model_validate(drawn), paths, mission.site.rally
    )
    rows += [("For the drones", f"{folder / MISSION_FILE}, with any compact maps beside it"), ("Preview", preview)]
    return counts | {
        "longest_path_m": round(longest_m, 1),
        "mission": str(folder / MISSION_FILE),
        "report": str(preview),
    }, rows
