"""The fleet's status, as a table and as JSON."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table
from rich.text import Text

from volery.failsafe import Cause
from volery.onboard.messages import Status
from volery_ground.fleet.operator import Contact

_HEADINGS = "Drone", "Phase", "Mode", "Battery", "Estimate (m)", "Peers", "Packet age (ms)", "Cycle (us)"
_VERSIONS = "Runtime, mission, bundle, release"


def as_record(contact: Contact, now_s: float) -> dict[str, Any]:
    if (status := contact.status) is None:
        return {"answering": False}
    beacon, hidden = status.beacon, {"beacon", "answer", "asked_s", "monotonic_s"}
    return status.model_dump(exclude=hidden) | {
        "answering": contact.is_heard(now_s),
        "phase": beacon.phase.name.lower(),
        "position": beacon.position,
        "position_sigma": beacon.sigma_m,
        "mission": beacon.fingerprints[0],
        "bundle": beacon.fingerprints[1],
        "causes": [str(cause.name).lower() for cause in Cause if status.causes & cause.value],
    }


def _versions(status: Status) -> str:
    return "{} {:.6} {:.6} {}".format(status.runtime, *status.beacon.fingerprints, status.release).rstrip()


def _cells(contact: Contact, peers: int, now_s: float) -> list[str]:
    if (status := contact.status) is None:
        return ["no answer"]
    record, ages_s = as_record(contact, now_s), status.packet_age_s
    silence = [] if record["answering"] else [f"no answer for {now_s - contact.heard_s:.0f} s"]
    causes = [cause for cause in record["causes"] if cause != "not_in_control"]
    place = status.beacon.position
    return [
        record["phase"] + (", held" if status.held else ""),
        status.mode + (", armed" if status.armed else ""),
        "" if status.battery is None else f"{status.battery:.0%}",
        "{:.1f} {:.1f} {:.1f} ±{:.2g}".format(*place, status.beacon.sigma_m) if place else "none",
        f"{len(status.heard)} of {peers}",
        f"{1e3 * ages_s[0]:.0f}, p99 {1e3 * ages_s[1]:.0f}" if ages_s else "",
        "{:.0f}, p99 {:.0f}".format(*status.cycle_us) if status.cycle_us else "",
        _versions(status),
        "; ".join([*silence, *causes, *status.problems[:1]]),
    ]


def status_table(contacts: Mapping[int, Contact], now_s: float) -> Table:
    table = Table(*_HEADINGS, _VERSIONS, "Notes", box=None, caption_style="bold red", caption_justify="left")
    if len(kinds := {_versions(status) for each in contacts.values() if (status := each.status)}) > 1:
        table.caption = f"These drones run {len(kinds)} different versions."
    for drone_id, contact in contacts.items():
        style = None if contact.is_heard(now_s) else "red"
        table.add_row(str(drone_id), *map(Text, _cells(contact, len(contacts) - 1, now_s)), style=style)
    return table
