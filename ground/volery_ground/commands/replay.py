"""`volery replay`"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from volery.errors import InputError
from volery.machine import software
from volery.policy.bundle import load_bundle
from volery.record.entries import Decision
from volery.record.reader import Log
from volery.record.replay import again, otherwise
from volery.samples import Vector
from volery_ground.terminal import Json, show

Result = dict[str, Any]
Rows = list[tuple[str, object]]


def _verify(log: Log) -> tuple[Result, Rows]:
    total, replayed, differing, first_s, start_s = 0, 0, 0, None, None
    for cycle in again(log):
        start_s, total = cycle.logged["time_s"] if start_s is None else start_s, total + 1
        replayed += cycle.command is not None
        if cycle.command and not cycle.is_exact:
            differing, first_s = differing + 1, cycle.logged["time_s"] - start_s if first_s is None else first_s
    if not replayed:
        raise InputError(f"{log.path}: the log ends before its first cycle. Copy it again.")
    here = software() | {"provider": log.bundle.provider if log.bundle else ""}
    changed = [
        f"{key} {log.metadata.get(key)}, here {now}" for key, now in here.items() if log.metadata.get(key) != now
    ]
    rows: Rows = [
        (
            "Result",
            f"DIFFERS in {differing} cycles, first at {first_s:.2f} s" if differing else "every command is the same",
        ),
        ("Cycles", f"{replayed}" + (f" of {total}: the rest have no inputs in the log" if replayed < total else "")),
    ]
    rows += [("Recorded with", "; ".join(changed))] if changed else []
    result = {"exact": not differing, "cycles": replayed, "logged_cycles": total, "differing_cycles": differing}
    return result | {"first_difference_s": first_s}, rows


def _compare(log: Log, pairs: Iterable[tuple[Decision, Vector]], other: str, out: Path) -> tuple[Result, Rows]:
    from volery_ground.report.differences import NOTABLE_SHARE, Differences  # only this needs plotly
    from volery_ground.report.page import write_page

    differences = Differences(pairs, log.mission.vehicle.max_accel)
    if not (cycles := len(differences.sizes)):
        raise InputError(f"{log.path}: the log ends before its first cycle. Copy it again.")
    result = {"cycles": cycles, **differences.summary()}
    rows: Rows = [
        ("Compared with", other),
        (
            "Differs",
            f"in {result['differing_cycles']} of {cycles} cycles, by over {NOTABLE_SHARE:.0%} of `vehicle.max_accel`",
        ),
        ("Difference", f"{result['rms_difference']:.2f} m/s2 RMS, {result['max_difference']:.2f} at most"),
    ]
    method = "Method", "The other policy saw the flight as it was. Where its own commands would have led is not known."
    out.mkdir(parents=True, exist_ok=True)
    page = write_page(out, log.path.name, None, [*rows, method], differences.sections())
    rows += [
        ("{from_s:.2f} to {to_s:.2f} s".format(**each), "{other} for {flown} at {at_s:.2f} s".format(**each))
        for each in result["stretches"][:5]
    ]
    return result | {"report": str(page)}, [*rows, ("Report", page)]


def replay(
    log: Path,
    /,
    *,
    bundle: Path | None = None,
    classical: bool = False,
    out: Path = Path("out/replay"),
    json: Json = False,
) -> bool:
    """Run a flight log's inputs through the pilot again, and check that every command is the same to the last bit.

    Of a flight in shadow mode, it also shows where the bundle would have differed.

    Parameters
    ----------
    log
        A drone's .mcap log. It holds its own mission and bundle.
    bundle
        Show instead where this bundle would have differed.
    classical
        Show instead where the classical layers would have differed.
    out
        The folder for the page of differences.
    """
    if bundle and classical:
        raise InputError("Give --bundle or --classical, not both.")
    with Log(log) as opened:
        if bundle or classical:
            cycles = otherwise(opened, load_bundle(bundle) if bundle else None)
            pairs = ((each.logged, each.command.acceleration) for each in cycles if each.command)
            result, rows = _compare(opened, pairs, str(bundle or "the classical layers"), out)
        else:
            result, rows = _verify(opened)
            if opened.mission.policy.mode == "shadow":
                shadowed = ((each, each["shadow"]["acceleration"]) for each in opened.decisions())
                result["shadow"], more = _compare(
                    opened, shadowed, f"the shadow bundle {opened.metadata['bundle']}", out
                )
                rows += more
        rows += [] if opened.is_whole else [("Log", "cut short or damaged, and read as far as it goes")]
        show(result | {"drone": opened.drone_id, "whole": opened.is_whole}, rows, json)
    return bool(result.get("exact", True))
