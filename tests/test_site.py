"""From a user's own files to a mission."""

import json
import math
import resource
import subprocess
import sys
from pathlib import Path

import jsonschema
import laspy
import numpy as np
import pytest
import trimesh
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud
from pyproj import CRS, Geod, Transformer

from helpers import ROOT
from volery import InputError, load_mission
from volery.map.atlas import atlas_of
from volery.mission.fingerprint import fingerprint
from volery.survey.clouds import read_cloud
from volery.survey.placing import CloudKeys
from volery.survey.tables import read_drones
from volery.survey.voxelise import voxelise
from volery_ground.fleet.rally import rally_goals

ORIGIN = {"latitude": 47.0, "longitude": 8.0, "height": 500}
POLE = np.column_stack([np.full(40, 10.0), np.full(40, 20.0), np.linspace(0.1, 20, 40)])


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def loaded(site=None, drones=None, **sections):
    keys = {
        "vehicle": {"max_speed": 5, "max_accel": 2},
        "safety": {"separation": 3, "clearance": 1},
        "link": {"range": 900},
    }
    keys["site"] = {"origin": ORIGIN, "bounds": {"min": [-200, -200, 1], "max": [200, 200, 70]}} | (site or {})
    keys["drones"] = drones or [{"id": 1, "start": [-50, 0, 9], "goal": [-50, 9, 9]}]
    Path("mission.yaml").write_text(yaml.safe_dump(keys | sections))
    return load_mission("mission.yaml")


def on_earth(east, north):
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(
        8, 47, math.degrees(math.atan2(east, north)), math.hypot(east, north)
    )
    return latitude, longitude


def is_solid(mission, *points):
    return [atlas_of(mission).violated_at(np.array(point, float)) is not None for point in points]


@pytest.mark.parametrize(
    ("name", "points", "extent_m"),
    [
        ("room_scan1.pcd", 112_586, (29.2, 14.5, 3.1)),
        ("min_cut_segmentation_tutorial.pcd", 9311, (8.0, 7.3, 1.8)),
        ("fast_gicp_251370668.pcd", 69_088, (42.4, 83.6, 13.8)),
        ("small_gicp_source.ply", 69_792, (42.2, 58.5, 12.2)),
        ("MixedConifer.laz", 37_657, (90, 90, 32.1)),
        ("vegetation_1_3.las", 10_683, (3.8, 6.0, 4.9)),
    ],
)
def test_each_real_cloud_has_its_published_count_and_extent_and_makes_a_map(cli, data, name, points, extent_m):
    status, result, _ = cli("site", data / "clouds" / name, "--json")
    assert (status, result["points"], result["extent_m"]) == (0, points, pytest.approx(extent_m, abs=0.11))
    needs = ["--origin", *result["centre"], 0, "--datum", "ground"] if result["crs"] else ["--units", "m"]
    assert cli("site", data / "clouds" / name, "--out", "map", *needs)[0] == 0
    assert cli("site", "map/map.npz", "--json")[1]["extent_m"] == pytest.approx(extent_m, abs=2.5) or "veg" in name


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("mavros_simple.plan", (8, 2, 3)),
        ("qgroundcontrol_sample_with_survey.plan", (8, 0, 0)),
        ("aerialist_mission1.plan", (0, 0, 0)),
        ("MissionPlanner.waypoints", (5, 0, 0)),
    ],
)
def test_each_real_plan_has_its_counts_and_becomes_a_mission(cli, data, name, counts):
    result = cli("site", data / "plans" / name, "--out", "preview", "--ceiling", 120, "--json")[1]
    assert (result["waypoints"], result["fences"], result["rally_points"]) == counts
    assert cli("init", "--plan", data / "plans" / name, "--ceiling", 120)[0] == 0
    status, _, err = cli("site", "mission.yaml")
    assert "wrong side of `site.fences[1]`" in err if "mavros" in name else status == 0  # its route leaves its circle


def test_the_real_fence_that_lacks_a_corner_is_refused_for_that(cli, data):
    status, _, err = cli("site", data / "plans/fence_polygon.waypoints")
    assert (status, "waypoints:3: this fence declares 5 corners, and 4 follow" in err) == (2, True)


def test_twelve_drones_cross_the_real_forest_inside_a_fence(cli, data):
    forest = data / "clouds/MixedConifer.laz"
    assert "Give --origin" in cli("site", forest, "--out", "forest")[2]
    assert "Give --datum" in cli("site", forest, "--out", "forest", "--origin", 34.458, -111.2035, 2300)[2]
    assert cli("site", forest, "--out", "forest", "--origin", 34.458, -111.2035, 2300, "--datum", "ground")[0] == 0
    assert cli("init", "--map", "forest/map.npz", "--drones", 12)[0] == 0
    Path("mission.yaml").write_text(Path("mission.yaml").read_text().replace("# - {kind: excl", "- {kind: excl"))
    status, result, _ = cli("sim", "mission.yaml", "--json")
    assert (status, result["arrived"], result["breaches"]) == (0, 12, 0)


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED, "ascii", "binary"])
def test_a_pole_survives_in_each_encoding_and_a_drone_goes_round_it(encoding):
    points = np.vstack([POLE, np.zeros(3), np.full(3, np.nan)])
    name = "pole.pcd" if isinstance(encoding, Encoding) else "pole.PLY"
    if isinstance(encoding, Encoding):
        PointCloud.from_xyz_points(points).save(name, encoding)
    else:
        Path(name).write_bytes(trimesh.exchange.ply.export_ply(trimesh.PointCloud(points), encoding))
    drones = [{"id": 1, "start": [0, 20, 9], "goal": [20, 20, 9]}]
    mission = loaded({"obstacles": [{"shape": "Cloud", "file": name, "voxel": 2}]}, drones)
    assert is_solid(mission, (10, 20, 9), (0, 0, 0), (10, 20, 25)) == [True, False, False]
    assert len(atlas_of(mission).find_path(np.array([0.0, 20, 9]), np.array([20.0, 20, 9]))) > 2


@settings(max_examples=20)
@given(st.integers(0, 999), st.floats(0.05, 5), st.booleans())
def test_every_point_is_inside_a_box(seed, voxel_m, solid_below):
    points = np.random.default_rng(seed).normal(0, 4, (200, 3)).astype("f4")
    PointCloud.from_xyz_points(points).save("cloud.pcd")
    compact = voxelise(read_cloud(Path("cloud.pcd")), CloudKeys(file="", solid_below=solid_below), None, voxel_m)
    inside = (compact.low * voxel_m - 1e-9 <= points[:, None]) & (points[:, None] <= compact.high * voxel_m + 1e-9)
    assert inside.all(axis=2).any(axis=1).all()


def test_a_meshs_walls_are_closed():
    trimesh.creation.box(bounds=[(0, 0, 0), (30, 30, 30)]).export("house.ply")
    mission = loaded({"obstacles": [{"shape": "cloud", "file": "house.ply"}]})
    assert is_solid(mission, (0, 13.3, 17.1), (21.2, 30, 4.4), (15, 15, 15)) == [True, True, False]


def test_a_mesh_that_lacks_faces_is_refused_and_a_textured_one_is_not(cli):
    heading = "ply\nformat ascii 1.0\nelement vertex 4\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    heading += (
        "element face 3\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n"
    )
    text = heading + "0 0 0\n1 0 0\n1 1 0\n0 1 1\n3 0 1 2 6 0 0 1 0 1 1\n3 1 2 3 6 0 0 1 0 1 1\n"
    Path("a.ply").write_text(text)
    assert "says 3 faces, and it holds 2" in cli("site", "a.ply")[2]
    Path("a.ply").write_text(text + "3 0 2 3 6 0.5 0 0.5 1 0 1\n")
    assert cli("site", "a.ply", "--json")[1]["points"] == 4


def test_a_number_left_blank_is_refused_and_a_first_row_that_is_no_home(cli):
    cli("init")
    text = Path("mission.yaml").read_text()
    Path("mission.yaml").write_text(text.replace("safety:", "safety:\n  vertical_separation:"))
    assert "safety.vertical_separation: it has no value" in cli("site", "mission.yaml")[2]
    Path("a.waypoints").write_text("QGC WPL 110\n0 0 3 5004 30 0 0 0 47 8 0 1")
    assert "first item is its home" in cli("site", "a.waypoints")[2]


def write_las(name, crs, metres_a_unit, heights):
    header = laspy.LasHeader(point_format=6, version="1.4")
    x, y = Transformer.from_crs(4326, CRS(crs).to_2d(), always_xy=True).transform(*on_earth(10, 20)[::-1])
    header.add_crs(CRS(crs))
    header.offsets, header.scales = [x, y, 0], [1e-8 if CRS(crs).is_geographic else 1e-3] * 2 + [1e-3]
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = np.full(len(heights), x), np.full(len(heights), y), np.divide(heights, metres_a_unit)
    cloud.write(name)


@pytest.mark.parametrize(
    ("name", "crs", "unit_m", "keys"),
    [
        ("a.laz", "EPSG:32632", 1, {"datum": "sea-level"}),
        ("a.las", "EPSG:2056+5728", 1, {}),
        ("a.las", "+proj=utm +zone=32 +datum=WGS84 +units=us-ft", 1200 / 3937, {"datum": "sea-level"}),
        ("a.las", "EPSG:32632+8228", 0.3048, {}),
        ("a.las", "EPSG:4326", 1, {"datum": "sea-level"}),
    ],
)
def test_a_roof_in_any_projection_and_unit_is_where_it_stands_and_solid_below(name, crs, unit_m, keys):
    write_las(name, crs, unit_m, [530.2])
    mission = loaded({"obstacles": [{"shape": "cloud", "file": name, **keys}]})
    assert (
        is_solid(mission, (10, 20, 30), (10, 20, 5), (10, 20, 32), (12, 20, 30), (10, 18, 30))
        == [True] * 2 + [False] * 3
    )


@pytest.mark.parametrize(
    ("site", "keys", "message"),
    [
        ({"origin": None}, {"datum": "ground"}, "about 47.000180, 8.000131.*Set `site.origin`"),
        ({}, {}, "Set `datum`"),
        ({}, {"datum": "ellipsoid"}, "tens of metres"),
        ({}, {"datum": "ground", "solid_below": False}, "outside `site.bounds`"),
        ({}, {"datum": "ground", "crs": "EPSG:0"}, "Set `crs`"),
        ({}, {"datum": "ground", "voxels": 1}, "Did you mean `voxel`"),
    ],
)
def test_what_a_cloud_does_not_say_is_asked_for_by_name(site, keys, message):
    write_las("a.las", "EPSG:32632", 1, [530])
    with pytest.raises(InputError, match=rf"mission.yaml:\d+: site.obstacles\[0\].*{message}"):
        loaded({"obstacles": [{"shape": "cloud", "file": "a.las", **keys}], **site})


def test_the_drones_copy_needs_no_cloud_and_is_the_same_mission_and_a_map_keeps_to_its_origin(cli):
    write_las("a.las", "EPSG:32632", 1, [530])
    mission = loaded({"obstacles": [{"shape": "cloud", "file": "a.las", "datum": "sea-level"}]})
    result = cli("site", "mission.yaml", "--json")[1]
    Path("a.las").unlink()
    assert fingerprint(load_mission(result["mission"])) == fingerprint(mission)
    with pytest.raises(InputError, match="made for another `site\\.origin`"):
        loaded({"origin": ORIGIN | {"height": 510}, "obstacles": [{"shape": "voxels", "file": "out/site/map-0.npz"}]})


@pytest.mark.parametrize("name", ["a.pcd", "b.pcd", "c.pcd", "a.ply", "b.ply", "a.las", "a.laz"])
@pytest.mark.parametrize("share", [0, 0.02, 0.9])
def test_a_cloud_that_is_cut_short_is_refused(cli, name, share):
    points, kind = np.random.default_rng(0).normal(0, 9, (999, 3)).round(), "abc".index(name[0])
    if name.endswith("pcd"):
        PointCloud.from_xyz_points(points).save(
            name, [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED][kind]
        )
    elif name.endswith("ply"):
        trimesh.PointCloud(points).export(name, encoding=["ascii", "binary"][kind])
    else:
        write_las(name, "EPSG:32632", 1, np.random.default_rng(0).uniform(0, 99, 9999))
    Path(name).write_bytes(Path(name).read_bytes()[: int(share * Path(name).stat().st_size)])
    status, _, err = cli("site", name)
    assert (status, err.startswith(f"{name}: ")) == (2, True), err


def write_plan(*items, home_height=500, **more):
    entries = [
        each
        if isinstance(each, dict)
        else {"type": "SimpleItem", "command": each[0], "frame": each[1], "params": [each[2], 0, 0, None, *each[3]]}
        for each in items
    ]
    plan = {"fileType": "Plan", "mission": {"plannedHomePosition": [47, 8, home_height], "items": entries}, **more}
    Path("a.plan").write_text(json.dumps(plan))


TAKE_OFF, THERE, RETURN = (22, 3, 0, (None, None, 10)), (16, 0, 0, (*on_earth(30, 40), 520)), (20, 2, 0, (0, 0, 0))
CIRCLE = {"geoFence": {"circles": [{"inclusion": False, "circle": {"center": on_earth(-50, 50), "radius": 20}}]}}


def test_a_plan_gives_a_route_fences_and_rally_points_and_its_waypoints_file_the_same_route():
    write_plan(
        TAKE_OFF, (206, 2, 5, (0, 0, 0)), THERE, RETURN, **CIRCLE, rallyPoints={"points": [[*on_earth(5, -5), 0]]}
    )
    drones = [{"id": 1, "plan": {"file": "a.plan", "ignore": [206]}}]
    mission = loaded({"fences": [{"file": "a.plan", "ceiling": 60}]}, drones)
    route = np.array([mission.drones[0].start, *mission.drones[0].waypoints, mission.drones[0].goal])
    assert route == pytest.approx(np.array([(0, 0, 10), (30, 40, 20), (0, 0, 20)]), abs=0.01)
    edge = [(-50 + 19.99 * math.cos(angle), 50 + 19.99 * math.sin(angle), 9) for angle in np.linspace(0, 6, 50)]
    assert is_solid(mission, *edge, (-29.9, 50, 9), (-50, 50, 61)) == [True] * 50 + [False] * 2
    goals = rally_goals(mission, {1: (90, 0, 12), 2: (-90, 0, 20)})
    assert (goals[1], math.dist(goals[1][:2], goals[2][:2]) > 6) == (pytest.approx((5, -5, 12), abs=0.01), True)

    rows = [(16, 0, 0, (47, 8, 500)), (22, 3, 0, (0, 0, 10)), THERE, RETURN]
    lines = [
        "\t".join(map(str, (index, 0, frame, command, first, 0, 0, 0, *place, 1)))
        for index, (command, frame, first, place) in enumerate(rows)
    ]
    Path("a.waypoints").write_text("\ufeffQGC WPL 110\r\n\r\n" + "\r\n".join(lines).replace(".", ","), newline="")
    assert loaded(drones=[{"id": 1, "plan": "a.waypoints"}]).drones == mission.drones


@pytest.mark.parametrize(
    ("items", "keys", "site", "message"),
    [
        ([(17, 3, 0, (47, 8, 9))], {}, {}, r"items\[1\]: command 17 \(NAV_LOITER_UNLIM\) cannot be flown"),
        ([(177, 2, 1, (0, 0, 0))], {}, {}, "DO_JUMP.* cannot be flown"),
        ([(16, 10, 0, (47, 8, 9))], {}, {}, "above the terrain"),
        ([(16, 3, 5, (47, 8, 9))], {}, {}, "waits 5 s"),
        ([(16, 3, 0, (147, 8, 9))], {}, {}, "no place on Earth"),
        ([RETURN, THERE], {}, {}, "the route goes on"),
        ([{"type": "ComplexItem", "complexItemType": "StructureScan"}], {}, {}, "does not hold its waypoints"),
        ([{"type": "SimpleItem"}], {}, {}, r"items\[1\]: this lacks 'command'"),
        ([(206, 2, 5, (0, 0, 0))], {}, {}, r"`ignore: \[206\]`"),
        ([THERE], {}, {"origin": None}, "need `site.origin`.*latitude: 47.0000000"),
        ([THERE], {}, {"origin": ORIGIN | {"datum": "ellipsoid"}}, "`datum`"),
        ([], {"home_height": 530}, {}, r"\+30.0 m.*`home_up`"),
        ([THERE], CIRCLE, {}, "has fences, and the site does not take them"),
        ([THERE], CIRCLE, {"fences": [{"file": "a.plan"}]}, "`ceiling` is missing"),
    ],
)
def test_nothing_in_a_plan_is_skipped_or_guessed(items, keys, site, message):
    write_plan(TAKE_OFF, *items, **keys)
    with pytest.raises(InputError, match=message):
        loaded(site, [{"id": 1, "plan": "a.plan"}])


def test_starts_goals_and_corners_take_latitude_and_longitude():
    def place(east, north, **up):
        return dict(zip(("latitude", "longitude"), on_earth(east, north), strict=True)) | up

    Path("drones.csv").write_text(
        "id,start_lat,start_lon,start_up,goal_x,goal_y,goal_z\n7,{},{},9,0,0,9".format(*on_earth(30, 40))
    )
    fence = {"kind": "exclusion", "polygon": [place(90, 90), [99, 90], place(99, 99)]}
    for drones in ("drones.csv", [{"id": 7, "start": place(30, 40, up=9), "goal": [0, 0, 9]}]):
        mission = loaded({"fences": [fence]}, drones)
        assert [*mission.drones[0].start, *mission.site.fences[0].polygon[2]] == pytest.approx(
            [30, 40, 9, 99, 99], abs=0.001
        )
    with pytest.raises(InputError, match=r"drones\[0\].start: `up` is missing"):
        loaded(drones=[{"id": 7, "start": place(30, 40), "goal": [0, 0, 9]}])


TABLE = "id,start_east,start_north,start_up,goal_east,goal_north,goal_up\n1,-1.5,2,3,4,5,6\n2,7,8,9,10,0.25,12\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "sep=;\n" + TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        "Our swarm, 3 May\n,,\n\n" + TABLE.replace("\n1", "\n\n,,,,,,\n1"),
        TABLE.replace("start_east", "Start X (m)").replace("id", "Drone ID").replace("goal_up", "goalUp"),
        TABLE.replace("-1.5", '"-1,5"').replace("0.25", '"0,25"').replace(",", ", ", 6),
        TABLE.replace("\n", ",\n")
        .replace("up,\n", "up,Notes\n")
        .replace("0.25", "2.5E-1")
        .replace("-1", "\N{MINUS SIGN}1"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_drones(text):
    Path("drones.csv").write_text(text, newline="")
    assert read_drones(Path("drones.csv")) == [
        {"id": 1, "start": [-1.5, 2, 3], "goal": [4, 5, 6]},
        {"id": 2, "start": [7, 8, 9], "goal": [10, 0.25, 12]},
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.25", '"1,250"', ":3: `goal_north` is '1,250', which may be thousands"),
        ("0.25", "0,25", ":3: this row has more cells"),
        ("goal_up\n1,-1.5", "goal_up,note\n1,-1,5", ":2: this row has more cells"),
        ("0.25", "", ":3: `goal_north` is ''"),
        ("0.25", "3 ft", ":3: `goal_north` is '3 ft'"),
        ("start_up", "start_alt", ":1: the column `start_alt` is unknown"),
        ("start_up", "start up (ft)", ":1: the column `start_up_ft` is unknown"),
        ("\n2,", "\n1,", ":3: the id 1 is not"),
    ],
)
def test_a_table_that_is_ambiguous_is_refused_with_its_line(old, new, message):
    Path("drones.csv").write_text(TABLE.replace(old, new))
    with pytest.raises(InputError, match=f"drones.csv{message}"):
        read_drones(Path("drones.csv"))


@pytest.mark.parametrize("preset", ["micro", "small", "large"])
def test_each_preset_flies_as_it_is_written_and_fits_its_schema(cli, preset):
    name = "a b'$(touch x)<i>.yaml"
    result = cli("init", name, "--preset", preset, "--json")[1]
    schema = json.loads(Path(result["schema"]).read_text())
    jsonschema.validate(yaml.safe_load(Path(name).read_text()), schema)
    assert (cli("sim", name)[0], cli("init", name)[0]) == (0, 2)
    assert "$(touch x)&lt;i&gt;" in Path(cli("site", name, "--json")[1]["report"]).read_text()


def test_the_schema_takes_every_example_and_the_keys_for_files_and_not_a_misspelt_one(cli):
    schema = json.loads(Path(cli("init", "--json")[1]["schema"]).read_text())
    for path in (ROOT / "configs/missions").glob("*.yaml"):
        jsonschema.validate(keys := yaml.safe_load(path.read_text()), schema)
    keys["site"] |= {"obstacles": [{"shape": "cloud", "file": "a.laz"}], "fences": [{"file": "a.plan", "ceiling": 9}]}
    for drones in (
        "a.csv",
        [{"id": 1, "plan": "a.plan"}, {"id": 2, "start": {"latitude": 1, "longitude": 2, "up": 3}}],
    ):
        jsonschema.validate(keys | {"drones": drones}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(keys | {"safety": {"seperation": 5}}, schema)


BOMBS = {
    "deep.yaml": ("a: " + "[" * 500, "limit of 16 levels"),
    "alias.yaml": (
        "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 30}]\n" for n in range(9)),
        "1,000,000 values",
    ),
    "huge.yaml": (None, "limit of 8 MiB"),
    "huge.pcd": (None, "or 2 GiB"),
    "many.yaml": ("drones: [" + "{id: 1, start: [0, 0, 0]}," * 5000 + "]", "at most 4096"),
    "big.3dmap": ("voxel 99999 99999 99999\n", "a map has from 1 to"),
    "lying.pcd": ("FIELDS x y z\nPOINTS 99999999999\nDATA binary\n", "50,000,000 points"),
    "lying.ply": ("ply\nformat ascii 1.0\nelement vertex 99999999999\nend_header\n", "50,000,000 points"),
    "deep.plan": ("[" * 100_000, "a plan is JSON"),
}


def test_past_each_limit_the_refusal_fits_in_a_gigabyte():
    for name, (text, _) in BOMBS.items():
        with Path(name).open("w") as file:
            file.write(text) if text else file.truncate(3 << 30)
    script = "import sys; from volery_ground.cli import run; print([run(['site', name]) for name in sys.argv[1:]])"
    done = subprocess.run(
        [sys.executable, "-c", script, *BOMBS],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
    )
    assert done.stdout.strip() == str([2] * len(BOMBS)), done.stderr
    assert [message for _, message in BOMBS.values() if message not in done.stderr] == []
