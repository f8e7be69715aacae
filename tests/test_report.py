import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from helpers import head_on, scenario
from volery import Odometry, RecordedPilot, VehicleStatus
from volery_ground.report.digests import binned
from volery_ground.report.story import FILE_NAME, load_story

NAME = '</title></script><img src=x onerror="window.ran=1">'
QUIET = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]


def simulated(cli, flown, *options):
    Path("mission.yaml").write_text(flown.model_dump_json())
    return cli("sim", "mission.yaml", "--out", "sim", "--json", *options)[1]


@given(st.lists(st.floats(-1e3, 1e3) | st.just(np.nan), min_size=1, max_size=50), st.integers(1, 100))
def test_thinning_a_series_keeps_its_extremes(values, repeats):
    values = np.repeat(values, repeats)
    least, _, most = binned(np.arange(len(values)) / 20, values)
    known = values[np.isfinite(values)].round(4)
    assert (min(least[1], default=None), max(most[1], default=None)) == (
        min(known, default=None),
        max(known, default=None),
    )


def test_a_simulation_and_its_logs_tell_of_the_same_closest_approach(cli):
    result = simulated(cli, head_on(), "--record")
    assert result["passed"]
    assert cli("report", "sim", "--out", "again", "--json")[1]["min_separation_m"] == result["min_separation_m"]
    assert Path("again/report.html").read_bytes() == Path(result["report"]).read_bytes()
    status, from_logs, _ = cli("report", "sim/logs", "--out", "logs", "--json")
    assert (status, from_logs["verdict"]) == (0, "no breach")
    true, logged = (load_story(Path(folder, FILE_NAME)).approach for folder in ("sim", "logs"))
    assert (logged.time_s, logged.distance_m) == pytest.approx((true.time_s, true.distance_m), abs=1)
    for approach in (true, logged):
        knew = approach.knowledge[approach.ids[0]]
        assert knew["peers"][0]["position"] == pytest.approx(approach.positions[1], abs=1.5)


def test_only_the_latest_flight_is_told_and_a_missing_log_is_no_pass(cli):
    simulated(cli, head_on(), "--record")
    simulated(cli, head_on(safety={"separation": 12}), "--record")
    assert cli("report", "sim/logs", "--json")[1]["min_separation_m"] > 12
    Path("sim/logs/drone-2-0002.mcap").unlink()
    status, out, _ = cli("report", "sim/logs")
    assert (status, "incomplete" in out, "Of another flight" in out) == (1, True, True)
    Path("sim/logs/drone-1-0003.mcap").touch()
    assert "Unreadable" in cli("report", "sim/logs")[1]


def test_a_takeover_is_an_event_and_the_wait_on_the_ground_is_not(cli):
    for drone in head_on().drones:
        with RecordedPilot(head_on(), drone.id) as pilot:
            for cycle in range(60):
                now_s = cycle / 20
                status = VehicleStatus(now_s, None, 20 <= cycle < 40, cycle >= 10)
                pilot.step(now_s, [Odometry(now_s, drone.start, (0, 0, 0), 0.1), status])
    cli("report", "logs", "--out", "told")
    events = load_story(Path("told", FILE_NAME)).events
    assert [(time_s, drone) for time_s, drone, words in events if "taken over" in words] == [(2.0, 1), (2.0, 2)]
    assert min(events)[0] >= 1.0


def test_logs_that_show_a_breach_fail(cli):
    for drone_id, side in ((1, -1), (2, 1)):
        with RecordedPilot(head_on(), drone_id) as pilot:
            for cycle in range(100):
                pilot.step(
                    1.8e9 + cycle / 20,
                    [Odometry(1.8e9 + cycle / 20, (side * (6 - cycle / 20), 0, 30), (-side, 0, 0), 0.1)],
                )
    status, out, _ = cli("report", "logs")
    assert (status, "separation by 1 and 2 at 3.5" in out) == (1, True)


@pytest.mark.parametrize(
    ("contents", "message"), [(b"{}", "damaged"), (gzip.compress(b'{"version": 2}', mtime=0), "newer")]
)
def test_a_saved_flight_that_cannot_be_read_is_named(cli, contents, message):
    Path(FILE_NAME).write_bytes(contents)
    status, _, err = cli("report", ".")
    assert (status, FILE_NAME in err, message in err) == (2, True, True)


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("this needs Chromium on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        yield browser.new_page(offline=True)


def test_in_a_browser_the_page_of_100_drones_needs_no_network_plays_and_seeks(cli, page):
    result = simulated(cli, scenario("swap-100", time_limit=4).model_copy(update={"name": NAME}))
    story, faults, fetched = load_story(Path("sim", FILE_NAME)), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(Path(result["report"]).as_uri())

    def shown_at(time_s):
        page.wait_for_function("text => document.getElementById('clock').textContent === text", arg=f"{time_s:.2f} s")
        return np.transpose(
            page.evaluate("['x', 'y', 'z'].map(axis => document.getElementById('flight').data.at(-2)[axis])")
        )

    assert shown_at(0) == pytest.approx(np.array(story.motion.drones[0]))
    assert page.inner_text("body").startswith(f"FAILED{NAME}")
    assert page.locator("#flight canvas").count() == 1
    page.select_option("#speed", "16")
    page.click("#play")
    assert shown_at(4) == pytest.approx(np.array(story.motion.drones[-1]))
    page.click("#closest")
    places = [story.motion.ids.index(each) for each in story.approach.ids]
    assert shown_at(story.approach.time_s)[places] == pytest.approx(np.array(story.approach.positions), abs=0.01)
    assert all(words in page.inner_text("body") for words in ("Thought that the other was at", "The worst 12 drones"))
    assert (faults, page.evaluate("window.ran"), [url for url in fetched if url.startswith("http")]) == ([], None, [])
