"""`volery hil`"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from volery.autopilot.firmware import Name
from volery.autopilot.wire import Connection
from volery.documents import Place
from volery.errors import InputError
from volery.loading import load_mission
from volery.mission import Mission
from volery.mission.fingerprint import fingerprint
from volery.mission.site import Origin
from volery.onboard.plan import as_flown, column_problems
from volery.onboard.roster import Roster
from volery_ground.fleet.files import make_keys, write_fleet_file
from volery_ground.hil import outcome
from volery_ground.hil.trial import Setup, Trial
from volery_ground.report.flight_page import write_report
from volery_ground.terminal import Json, Seed, note, show
from volery_sim.hil.airframes import Physics
from volery_sim.hil.faults import load_faults
from volery_sim.world import dealt

_ANY_ORIGIN = Origin(latitude=47.0, longitude=8.0, height=500.0)
MAX_DRONES = 64


def _problems(mission: Mission) -> Iterator[tuple[Place, str]]:
    if len(mission.drones) > MAX_DRONES:
        yield (
            ["drones"],
            f"`volery hil` runs a process for each drone, and takes at most {MAX_DRONES}. Use `volery sim`.",
        )
    elif mission.sim.intruders:
        yield ["sim", "intruders"], "no drone could see them, since MAVLink carries no detections. Use `volery sim`."
    else:
        yield from column_problems(mission)


def _connections(option: str, texts: tuple[str, ...], roster: Roster) -> dict[int, Connection]:
    found = {}
    for text in texts:
        number, _, connection = text.partition("=")
        try:
            drone_id = int(number)
            found[drone_id] = Connection.parse(connection)
        except ValueError:
            raise InputError(
                f"{option} {text}: expected ID=CONNECTION, such as 2=udpin:0.0.0.0:14540 or 2=serial:DEVICE:BAUD."
            ) from None
        roster.member(drone_id)
    return found


def _own_roster(mission: Mission, autopilot: Name, bundle: Path | None, folder: Path) -> Roster:
    site = mission.site.model_copy(update={"origin": mission.site.origin or _ANY_ORIGIN})
    (folder / "mission.yaml").write_text(mission.model_copy(update={"site": site}).model_dump_json(), encoding="utf-8")
    drones = [
        {"id": drone.id, "system": number, "address": f"drone-{number}"}
        for number, drone in enumerate(mission.drones, 1)
    ]
    keys = {"defaults": {"autopilot": autopilot, "navigation": "raw" if mission.sim.raw_sensors else "autopilot"}}
    write_fleet_file(
        folder / "fleet.yaml", folder / "mission.yaml", drones, **keys, bundle=bundle and str(bundle.resolve())
    )
    roster = Roster(folder / "fleet.yaml")
    make_keys(roster)
    return roster


def hil(
    mission: Path,
    /,
    *,
    autopilot: Name | None = None,
    physics: Physics = "simple",
    faults: Path | None = None,
    serial: tuple[int, ...] = (),
    fleet: Path | None = None,
    board: tuple[str, ...] = (),
    sitl: tuple[str, ...] = (),
    seed: Seed = 0,
    bundle: Path | None = None,
    out: Path | None = None,
    json: Json = False,
) -> bool:
    """Fly a mission in real time, from the ground to the ground, with a `volery fly` process for each drone.

    Parameters
    ----------
    mission
        The mission's YAML file.
    autopilot
        The firmware to stand in for. By default px4.
    physics
        A point mass, or RotorPy's rigid body.
    faults
        A YAML file of faults and wind.
    serial
        The id of a drone whose autopilot is on a serial pseudo-terminal.
    fleet
        A fleet file for this mission. Its drones' settings, keys and bundle are used.
    board
        ID=CONNECTION: that drone runs on your own board, and its stand-in is reached this way. It needs --fleet.
    sitl
        ID=CONNECTION: that drone flies your own simulated autopilot, reached this way.
    seed
        Draws the noise and the gusts.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    out
        The folder for the report, junit.xml, and the drones' output and logs. By default, out/ and the mission's name.
    """
    flown, out = load_mission(mission, _problems), out or Path("out", mission.stem)
    if fleet and (autopilot or bundle):
        raise InputError("With --fleet, the autopilots and the bundle are the fleet file's. Set them there.")
    if (board and not fleet) or (sitl and not flown.site.origin):
        raise InputError(
            "--board needs --fleet, with the board's address and key. --sitl needs the mission's `site.origin`."
        )
    with tempfile.TemporaryDirectory() as scratch:
        roster = Roster(fleet) if fleet else _own_roster(dealt(flown, seed), autopilot or "px4", bundle, Path(scratch))
        if fleet and roster.fingerprints[0] != fingerprint(as_flown(flown)):
            raise InputError(
                f"{fleet}: its mission, {roster.mission_file}, is not the same as {mission}. Give that one."
            )
        boards, sitls = _connections("--board", board, roster), _connections("--sitl", sitl, roster)
        wired = [roster.member(each).id for each in (*set(serial), *boards, *sitls)]
        if len(wired) > len(set(wired)):
            raise InputError("A drone takes only one of --serial, --board and --sitl.")
        inflicted = load_faults(faults, flown, set(boards), set(sitls)) if faults else ()
        out.mkdir(parents=True, exist_ok=True)
        note(f"Starting {len(roster.members) - len(boards)} drone processes. The first run compiles the kernels.")
        trial, told = Trial(Setup(roster, out, physics, inflicted, seed, frozenset(serial), boards, sitls)), 0

        def tell(trial: Trial) -> None:
            nonlocal told
            for time_s, drone, event in trial.events[told:]:
                note(f"{time_s:6.1f} s  {'all' if drone is None else f'drone {drone}'}: {event}")
            told = len(trial.events)

        trial.fly(tell)
    checks, title = outcome.checks_of(trial), flown.name or "Volery flight"
    result = outcome.result_of(trial, checks)
    rows, junit = outcome.rows_of(trial, result), out.resolve() / "junit.xml"
    report = write_report(out, outcome.story_of(trial, title, result, rows[1:]))
    outcome.write_junit(junit, title, checks, trial.airfield.time_s)
    show(result | {"report": str(report), "junit": str(junit)}, [*rows, ("Report", report)], json)
    return bool(result["passed"])
