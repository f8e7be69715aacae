"""A profile's result in rows, alone or beside others."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from volery.documents import read_text
from volery.errors import InputError
from volery.profiling import PERCENTILES, Figures
from volery_ground.profiler.run import FORMAT_VERSION

Result = dict[str, Any]
Row = tuple[str, object]


class _Figures(BaseModel):
    p50: float
    p99: float


class _Saved(BaseModel):
    version: int
    paced: bool
    load: str
    cycle_us: _Figures
    stages_us: dict[str, _Figures]
    io_us: dict[str, _Figures]
    loop_us: _Figures | None
    jitter_us: _Figures | None


def load_result(path: Path) -> Result:
    try:
        fields = json.loads(read_text(path))
        if fields["version"] > FORMAT_VERSION:
            raise InputError(f"{path}: a newer Volery wrote this profile. Upgrade Volery.")
        return _Saved.model_validate(fields).model_dump()
    except (ValidationError, json.JSONDecodeError, LookupError, TypeError, RecursionError):
        raise InputError(
            f"{path}: this is not a profile. Give a profile.json, or what `volery profile --json` printed."
        ) from None


def _timings(result: Result) -> dict[str, Figures]:
    whole = {
        "whole cycle": result["cycle_us"],
        **result["io_us"],
        "loop, with I/O": result["loop_us"],
        "wake-up jitter": result["jitter_us"],
    }
    return {name: figures for name, figures in (result["stages_us"] | whole).items() if figures}


def _table(title: str, timings: Mapping[str, Figures]) -> Iterator[Row]:
    yield title, "".join(f"{name:>9}" for name in PERCENTILES)
    for name, figures in timings.items():
        yield name, "".join(f"{value:9.1f}" for value in figures.values())


def rows_of(result: Result) -> Iterator[Row]:
    machine, memory = result["machine"], result["memory_mb"]
    yield from _table("Microseconds", _timings(result))
    if "in_flight_us" in result:
        yield from _table("As it was flown", result["in_flight_us"])
    yield "Load", result["load"]
    pace = f"at {result['rate_hz']:g} Hz, {result['missed_deadlines']} late" if result["paced"] else "back to back"
    yield "Cycles", f"{result['cycles']}, {pace}"
    writer = f", and {memory['log_writer']:.0f} MB for the log's writer" if "log_writer" in memory else ""
    yield "Memory", f"{memory['process']:.0f} MB with the load{writer}"
    governor = f", governor {machine['governor']}" if machine["governor"] else ""
    yield "Processor", f"{machine['processor']}, {machine['cores']} cores{governor}"
    yield "Provider", result["provider"] or "none: the mission flies without the networks"
    if machine["power_mode"]:
        yield "Power mode", machine["power_mode"]
    if temperatures := machine["temperatures_c"]:
        yield "Hottest", "{} at {:.0f} C".format(*max(temperatures.items(), key=lambda zone: zone[1]))


def ratios(before: Result, after: Result) -> dict[str, Figures]:
    earlier = _timings(before)
    return {
        name: {key: round(figures[key] / max(earlier[name][key], 0.05), 3) for key in ("p50", "p99")}
        for name, figures in _timings(after).items()
        if name in earlier
    }


def comparison_rows(title: str, before: Result, after: Result) -> Iterator[Row]:
    yield title, f"{'p50':^28}{'p99':^28}"
    earlier, later = _timings(before), _timings(after)
    for name, ratio in ratios(before, after).items():
        yield (
            name,
            "".join(f"{earlier[name][key]:9.1f} to{later[name][key]:9.1f}{ratio[key] - 1:+7.0%}" for key in ratio),
        )
    if (before["paced"], before["load"]) != (after["paced"], after["load"]):
        yield "Not alike", f"the first was {'paced' if before['paced'] else 'back to back'}, on {before['load']}"
