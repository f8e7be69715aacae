"""`volery fleet`"""

import time
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators
from rich.console import Console
from rich.live import Live

from volery.autopilot.firmware import Name
from volery.errors import InputError
from volery.mission.values import MAX_COORDINATE_M, Point
from volery.onboard.messages import Verb
from volery.onboard.roster import MAX_FLEET, Member, Roster
from volery_ground.fleet import check as checks
from volery_ground.fleet.arguments import FLEET_FILE, Drones, FleetPath
from volery_ground.fleet.files import make_keys, write_fleet_file
from volery_ground.fleet.station import Station
from volery_ground.fleet.table import as_record, status_table
from volery_ground.terminal import Json, show

Wait = Annotated[float, Parameter(validator=validators.Number(gte=0, lte=3600), help="Seconds to wait for a go.")]

fleet = App(name="fleet")
for _name, _help in {
    "build": "Build the drones' image into one file.",
    "deploy": "Put the image, the bundle and the mission on the drones, over SSH.",
    "rollback": "Take the drones back to the version before.",
    "logs": "Fetch the drones' flight logs.",
}.items():
    fleet.command(f"volery_ground.commands.deployment:{_name}", name=_name, help=_help)


@fleet.command
def init(
    mission: Path | None = None, /, *, path: FleetPath = FLEET_FILE, autopilot: Name = "px4", json: Json = False
) -> None:
    """Write a fleet file for a mission, and make its keys. With no mission, make the keys that a fleet file lacks.

    Parameters
    ----------
    mission
        The mission's YAML file. It needs `site.origin`.
    autopilot
        The firmware of the drones.
    """
    if mission:
        from volery.loading import load_mission  # here, so that the orders start quickly
        from volery.onboard.plan import flight_problems

        if path.exists():
            raise InputError(f"{path}: there is a fleet file here. Choose another with --fleet, or give no mission.")
        ids = [drone.id for drone in load_mission(mission, flight_problems).drones]
        if len(ids) > MAX_FLEET:
            raise InputError(f"{mission}: it has {len(ids)} drones, and a fleet has at most {MAX_FLEET}.")
        drones = [
            {"id": each, "address": f"192.0.2.{place}"} | ({} if 0 < each <= MAX_FLEET else {"system": 1})
            for place, each in enumerate(ids, 1)
        ]
        defaults = {"autopilot": autopilot, "connection": Member.model_fields["connection"].default}
        write_fleet_file(path, mission, drones, time="gps", defaults=defaults)
    roster = Roster(path)
    folder, made = roster.keys.folder, make_keys(roster)
    show(
        {"fleet": str(path), "keys": str(folder), "made": made},
        [("Fleet", path), ("Keys", f"{len(made)} made in {folder}")],
        json,
    )


def _show_check(station: Station, reasons: dict[int, list[str]], as_json: bool) -> bool:
    go = not any(reasons.values())
    rows = [(f"Drone {each}", f"{reason}.") for each, found in reasons.items() for reason in found]
    drones = {
        each: as_record(contact, time.monotonic()) | {"reasons": reasons[each]}
        for each, contact in station.contacts.items()
    }
    show(
        {"go": go, "drones": drones},
        [
            (
                "GO" if go else "NO-GO",
                f"{sum(not each for each in reasons.values())} of {len(reasons)} drones are ready",
            ),
            *rows,
        ],
        as_json,
    )
    return go


def _show_answers(refusals: dict[int, str], as_json: bool) -> bool:
    result = {
        "accepted": [each for each, why in refusals.items() if not why],
        "refused": {each: why for each, why in refusals.items() if why},
    }
    show(
        result,
        [(f"Drone {each}", f"NOT DONE: {why}" if why else "accepted") for each, why in refusals.items()],
        as_json,
    )
    return not result["refused"]


def _order(roster: Roster, verb: Verb, drones: tuple[int, ...], as_json: bool, goal: Point | None = None) -> bool:
    ids = [roster.member(each).id for each in drones or roster.members]
    with Station(roster) as station:
        return _show_answers(station.order(verb, ids, dict.fromkeys(ids, goal) if goal else None), as_json)


@fleet.command
def check(*, path: FleetPath = FLEET_FILE, wait: Wait = 6.0, json: Json = False) -> bool:
    """One go or no-go, with the reasons. It changes nothing."""
    roster = Roster(path)
    with Station(roster) as station:
        return _show_check(station, checks.check(roster, station, wait), json)


@fleet.command
def start(*, path: FleetPath = FLEET_FILE, wait: Wait = 6.0, json: Json = False) -> bool:
    """Check the fleet and, on a go, arm every drone and fly the mission, from the ground to the ground."""
    roster = Roster(path)
    with Station(roster) as station:
        if any((reasons := checks.check(roster, station, wait)).values()):
            return _show_check(station, reasons, json)
        return _show_answers(checks.start(station), json)


@fleet.command
def hold(*, drones: Drones = (), path: FleetPath = FLEET_FILE, json: Json = False) -> bool:
    """Brake, and stay there. A drone that is climbing stays at the top."""
    return _order(Roster(path), "hold", drones, json)


@fleet.command
def resume(*, drones: Drones = (), path: FleetPath = FLEET_FILE, json: Json = False) -> bool:
    """Go on after a hold, or set off without a neighbour that never came up."""
    return _order(Roster(path), "resume", drones, json)


@fleet.command
def land(*, drones: Drones = (), path: FleetPath = FLEET_FILE, json: Json = False) -> bool:
    """Give up the mission, and land in the nearest free column."""
    return _order(Roster(path), "land", drones, json)


Metres = Annotated[
    float,
    Parameter(allow_leading_hyphen=True, validator=validators.Number(gte=-MAX_COORDINATE_M, lte=MAX_COORDINATE_M)),
]


@fleet.command
def goto(
    drone: int, east: Metres, north: Metres, up: Metres, /, *, path: FleetPath = FLEET_FILE, json: Json = False
) -> bool:
    """Send one drone to a place in the site frame, where it hovers until it is told to land."""
    return _order(Roster(path), "goto", (drone,), json, (east, north, up))


@fleet.command
def rally(*, drones: Drones = (), path: FleetPath = FLEET_FILE, json: Json = False) -> bool:
    """Send each drone to hover at its nearest rally point, or beside it, until it is told to land."""
    from volery_ground.fleet.rally import rally_goals

    roster = Roster(path)
    if not roster.mission.site.rally:
        raise InputError(f"{roster.mission_file}: it has no `site.rally`. Use `volery fleet goto` or `land`.")
    with Station(roster) as station:
        asked = {each: station.contacts[roster.member(each).id] for each in drones or roster.members}
        station.listen(2.0, lambda: all(contact.status for contact in asked.values()))
        places = {each: contact.status.beacon.position for each, contact in asked.items() if contact.status}
        goals = rally_goals(roster.mission, {each: place for each, place in places.items() if place})
        return _show_answers(
            dict.fromkeys(asked, "its position is not known") | station.order("goto", goals, goals), json
        )


@fleet.command
def status(*, path: FleetPath = FLEET_FILE, once: bool = False, json: Json = False) -> bool:
    """A live table of the drones, until Ctrl-C. It fails if one does not answer.

    Parameters
    ----------
    once
        Print it once, as it is with --json.
    """
    with Station(Roster(path)) as station:
        contacts, console = station.contacts, Console()
        station.listen(2.0, lambda: all(contact.status for contact in contacts.values()))
        if json:
            show(
                {"drones": {each: as_record(contact, time.monotonic()) for each, contact in contacts.items()}}, [], True
            )
        elif once:
            console.print(status_table(contacts, time.monotonic()))
        else:
            with Live(console=console, auto_refresh=False) as live:
                while True:
                    table = status_table(contacts, time.monotonic())
                    live.update(table, refresh=True) if console.is_terminal else console.print(table)
                    station.listen(0.5 if console.is_terminal else 5.0)
        return all(contact.status for contact in contacts.values())
