import re

import pytest

from helpers import ROOT
from volery import InputError, load_mission

CLEAN = """\
control: {rate_hz: 20}
vehicle: {max_speed: 10, max_accel: 2, response_time: 0.25}
safety: {separation: 5, clearance: 5}
link: {range: 50, rate_hz: 10, clock_error: 0.02}
site:
  bounds: {min: [-100, -20, 5], max: [200, 120, 45]}
  obstacles:
    - {shape: sphere, center: [40, 50, 20], radius: 2}
    - {shape: box, min: [80, 0, 0], max: [84, 30, 25]}
drones:
  - {id: 7, start: [-75, 12.5, 20], goal: [115, 12.5, 20]}
  - {id: 9, start: [-75, 40, 20], goal: [115, 40, 20]}
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (tmp_path / "m.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_mission(tmp_path / "m.yaml")

    return write_and_load


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/[bm]*/*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_mission_loads(path):
    assert load_mission(path).drones


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "---\n# A title\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("0.02", "2e-2").replace("max_speed: 10", 'max_speed: "10"').replace("range: 50", "range: 050"),
        CLEAN.replace("safety", "Safety").replace("sphere", "SPHERE").replace("id:", "ID:"),
        CLEAN + "version: 1\npolicy:\n",
        CLEAN.replace("- {id: 7", "- &first {id: 7").replace("- {id: 9", "- {<<: *first, id: 9"),
    ],
    ids=["bom", "crlf", "blank lines", "numbers", "letter case", "empty section", "merge key"],
)
def test_a_mission_as_people_type_it_reads_as_the_clean_one(load, typed):
    assert load(typed) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_speed", "maxspeed", r":2: vehicle.maxspeed: unknown key. Did you mean `max_speed`"),
        ("radius: 2", "radus: 2", r":8: site.obstacles\[0\].radus: unknown key. Did you mean `radius`"),
        ("center", "centre", "Did you mean `center`"),
        ("drones:", "drone:", "Did you mean `drones`"),
        ("shape: box", "shape: cube", ":9: .*sphere, cylinder, box or voxels"),
        (", clearance: 5", "", ":3: safety: `clearance` is missing"),
        ("max_accel: 2", "max_accel: -2", ":2: vehicle.max_accel: .*greater than"),
        ("max_accel: 2", "max_accel: .nan", ":2: vehicle.max_accel"),
        ("max_accel: 2", "max_accel: true", ":2: vehicle.max_accel"),
        ("[-75, 12.5, 20]", "[-75, 12,5, 20]", ":11: .*3 numbers.*point for decimals"),
        ("[-75, 12.5, 20]", "[40, 50, 26]", r":11: .*start of drone 7 is inside the obstacle `site.obstacles\[0\]`"),
        ("[-75, 12.5, 20]", "[-75, 12.5, 0]", "start of drone 7 is outside `site.bounds`"),
        ("[-75, 40, 20]", "[-75, 15, 20]", ":12: .*start of drone 9 is 2.5 m from that of drone 7"),
        ("[115, 40, 20]", "[115, 16.5, 20]", "goal of drone 9 is 4 m from that of drone 7"),
        (", goal: [115, 40, 20]", "", "drone 9 has no `goal`"),
        ("id: 9", "id: 7", ":12: .*drone 7 is listed twice"),
        ("[80, 0, 0], max: [84, 30, 25]", "[80, -20, 0], max: [80.1, 120, 45]", "goal of drone 7 is unreachable"),
        ("range: 50", "range: 6", ":4: link.range: .*10 m"),
        ("rate_hz: 10", "rate_hz: 30", ":4: link.rate_hz"),
        ("control:", "version: 2\ncontrol:", "Upgrade Volery"),
        ("control:", "safety: {}\ncontrol:", ":4: `safety` is given twice"),
        ("  bounds", "\tbounds", ":6: this is not valid YAML"),
        (
            "  obstacles:",
            "  fences: [{kind: inclusion, polygon: [[0,0],[9,9],[9,0],[0,9]]}]\n  obstacles:",
            "cross itself",
        ),
        (
            "  obstacles:",
            "  fences: [{kind: inclusion, polygon: [[0,0],[9,0],[9,9]]}]\n  obstacles:",
            "drone 7 is on the wrong side",
        ),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(load, old, new, message):
    with pytest.raises(InputError) as error:
        load(CLEAN.replace(old, new))
    assert "m.yaml" in str(error.value)
    assert re.search(message, str(error.value))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "key: value"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"a: " + b"[" * 100_000, "nest"),
        (b"a: &a [*a]", "aliases"),
        (b"#" * (9 << 20), "8 MiB"),
    ],
    ids=["empty", "utf-16", "deep", "endless", "large"],
)
def test_a_file_past_the_limits_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_voxel_file_is_found_beside_the_mission(load, tmp_path):
    (tmp_path / "wall.3dmap").write_text("voxel 4 4 4\n1 1 1\n1 1 2\n")
    voxels = "    - {shape: voxels, file: wall.3dmap, origin: [-78, 10, 16], size: [2, 2, 2]}\ndrones:"
    with pytest.raises(InputError, match=r"drone 7 is inside the obstacle `site.obstacles\[2\]`"):
        load(CLEAN.replace("drones:", voxels))
