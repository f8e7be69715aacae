"""What a file holds. This needs no origin and no heights."""

from collections import Counter
from typing import Any

import numpy as np

from volery.errors import InputError
from volery.geo import SiteFrame
from volery.map.compact import CompactMap
from volery.survey.clouds import Cloud
from volery.survey.placing import Units, crs_of, height_unit_m, to_degrees
from volery.survey.plan_items import WAYPOINT
from volery.survey.plans import Plan, named

Facts = tuple[dict[str, Any], list[tuple[str, object]]]  # as JSON, and for a reader


def _sides(extent_m: list[float]) -> str:
    return "{:.1f} x {:.1f} x {:.1f} m".format(*extent_m)


def of_cloud(cloud: Cloud, crs_name: str | None, units: Units | None) -> Facts:
    corners, kept = list[Any](), 0
    for points in filter(len, cloud.chunks()):
        corners, kept = [*corners, points.min(axis=0), points.max(axis=0)], kept + len(points)
    if not kept:
        raise InputError(f"{cloud.path}: it holds no point that is anywhere. Export it again.")
    low, high, crs = np.min(corners, axis=0), np.max(corners, axis=0), crs_of(cloud, crs_name)
    extent_m, centre = (high - low) * height_unit_m(cloud, crs, units), None
    if crs:
        centre = [round(float(each), 7) for each in to_degrees(crs)(*(low + high)[:2] / 2)]
        extent_m[:2] = (high - low)[:2] * crs.axis_info[0].unit_conversion_factor
    if crs and centre and crs.is_geographic:
        extent_m[:2] = 2 * np.array(SiteFrame(centre[0], centre[1], 0).to_site(*to_degrees(crs)(*high[:2]), 0)[:2])
    facts = {"points": cloud.points, "without_a_return": cloud.points - kept, "extent_m": extent_m.round(3).tolist()}
    facts |= {"min": low.tolist(), "max": high.tolist(), "crs": crs and crs.name, "centre": centre}
    rows: list[tuple[str, object]] = [
        (
            "Points",
            f"{cloud.points:,}"
            + (f", of which {cloud.points - kept:,} are beams that met nothing" * (kept < cloud.points)),
        ),
        ("Extent", _sides(extent_m.tolist()) + ("" if crs or units else ", if it is in metres")),
        ("From, to", f"{low.round(2).tolist()}, {high.round(2).tolist()}"),
        ("Projection", "{}, about {}, {}".format(crs.name, *centre) if centre else "none"),
    ]
    return facts, rows


def of_map(compact: CompactMap) -> Facts:
    voxels = int((compact.high - compact.low).prod(axis=1).sum())
    extent_m = np.ptp(compact.extent, axis=0).tolist() if voxels else [0.0] * 3
    facts = {"voxels": voxels, "boxes": len(compact.low), "extent_m": extent_m}
    return facts, [
        (
            "Solid",
            f"{voxels:,} voxels of {compact.size[0]:g} m, in {len(compact.low):,} boxes, within {_sides(extent_m)}",
        )
    ]


def of_plan(plan: Plan) -> Facts:
    commands = Counter(item.command for item in plan.route)
    asides = Counter(item.command for item in plan.asides)
    home = plan.origin
    facts = {"waypoints": commands[WAYPOINT], "fences": len(plan.fences), "rally_points": len(plan.rally)}
    rows = [
        ("Home", f"{home.latitude:.7f}, {home.longitude:.7f}, {home.height:.1f} m above sea level"),
        ("Route", ", ".join(f"{count} x {named(command)}" for command, count in commands.items()) or "none"),
        (
            "Fences",
            ", ".join(f"{each.kind} {'polygon' if each.corners[1:] else 'circle'}" for each in plan.fences) or "none",
        ),
        ("Rally points", len(plan.rally)),
    ]
    if asides:
        rows.append(
            (
                "Not done",
                ", ".join(map(named, asides)) + f". A mission takes this plan only with `ignore: {sorted(asides)}`",
            )
        )
    return facts | {"not_done": dict(asides), "home": [home.latitude, home.longitude, home.height]}, rows
