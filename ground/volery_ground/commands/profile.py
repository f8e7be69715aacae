"""`volery profile`"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import islice, takewhile
from json import dumps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from cyclopts import Parameter, validators

from volery.errors import InputError
from volery.mission.schema import Mission
from volery.policy.bundle import Bundle, load_bundle
from volery.policy.session import providers, usual_provider
from volery.profiling import WARM_UP_CYCLES, percentiles_us
from volery.record.entries import Inputs
from volery.record.reader import Log
from volery_ground.profiler import tables
from volery_ground.profiler.run import result_of, run, trace_of
from volery_ground.terminal import Json, note, show
from volery_sim.load import OBSTACLES, record_load

_SYNTHETIC_S = 20.0  # 1,000 cycles, so that p99.9 means something


class Load(NamedTuple):
    mission: Mission
    drone_id: int
    cycles: Callable[[], Iterable[Inputs]]
    facts: dict[str, Any]


def _synthetic(peers: int, seconds: float, bundle: Bundle, odometry: bool) -> Load:
    note(f"Simulating {seconds:g} s of flight with {peers} peers and {OBSTACLES} obstacles.")
    load = record_load(peers, seconds, bundle, perception=not odometry)
    senses = "odometry" if odometry else "raw sensors and intruders"
    facts = {"peers": peers, "load": f"{peers} peers, {OBSTACLES} obstacles, {senses}"}
    return Load(load.mission, load.drone_id, lambda: load.cycles, facts)


def _logged(log: Log, seconds: float | None) -> Load:
    most = None if seconds is None else round(seconds * log.mission.control.rate_hz)

    def cycles() -> Iterable[Any]:
        return islice(takewhile(bool, (inputs for inputs, _ in log.cycles())), most)

    if len(list(islice(cycles(), WARM_UP_CYCLES + 1))) <= WARM_UP_CYCLES:
        raise InputError(
            f"{log.path}: a profile needs more than {WARM_UP_CYCLES} cycles. Give a longer log, or more --seconds."
        )
    keys = {"whole cycle": "cycle_us", "loop, with I/O": "loop_us", "wake-up jitter": "late_us"}
    flown = np.array([[each.get(key) for key in keys.values()] for each in log.decisions()], float).T / 1e6
    in_flight = {
        name: percentiles_us(times[np.isfinite(times)])
        for name, times in zip(keys, flown, strict=True)
        if np.isfinite(times).any()
    }
    return Load(log.mission, log.drone_id, cycles, {"load": log.path.name, "in_flight_us": in_flight})


def _measure(load: Load, bundle: Bundle | None, paced: bool, folder: Path) -> tables.Result:
    where = f" on {bundle.provider}" if bundle else ""
    note(f"Timing{where}" + (", which takes as long as the flight. Give --seconds for less." if paced else "."))
    folder.mkdir(parents=True, exist_ok=True)
    timed = run(load.mission, load.drone_id, bundle, load.cycles(), paced=paced)
    result = (
        result_of(timed, bundle.provider if bundle else None) | load.facts | {"rate_hz": load.mission.control.rate_hz}
    )
    result["trace"] = str(folder.resolve() / "trace.json")
    (folder / "trace.json").write_text(dumps(trace_of(timed)), encoding="utf-8")
    (folder / "profile.json").write_text(dumps(result, indent=1), encoding="utf-8")
    return result


def _verdict(result: tables.Result, budget: float) -> tuple[bool, str]:
    tail_us, missed = result["cycle_us"]["p99"], result["missed_deadlines"]
    within = tail_us <= budget and not missed
    return (
        within,
        f"{'met' if within else 'EXCEEDED'}: p99 is {tail_us:.0f} of {budget:g} us, and {missed} cycles were late",
    )


def profile(
    log: Path | None = None,
    /,
    *,
    peers: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=2000))] = 29,
    unpaced: bool = False,
    odometry: bool = False,
    seconds: Annotated[float | None, Parameter(validator=validators.Number(gte=1, lte=3600))] = None,
    bundle: Path | None = None,
    provider: tuple[str, ...] = (),
    compare: tuple[Path, ...] = (),
    budget: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    out: Path = Path("out/profile"),
    json: Json = False,
) -> bool:
    """Time one drone's cycle, from bytes in to bytes out, on a busy simulated flight or on a flight log.

    Parameters
    ----------
    log
        A drone's .mcap log, to time in place of the simulated flight.
    peers
        Other drones in the simulated flight.
    unpaced
        Run the cycles back to back, with no I/O. By default they run at the control rate, so that caches go cold
        as they do in flight.
    odometry
        Give the simulated drone a navigation solution alone. By default it has raw sensors and sees 3 intruders.
    seconds
        How much of the flight to time. By default 20 s, or a whole log.
    bundle
        A folder from `volery export`. By default the shipped bundle, or the log's own.
    provider
        Where ONNX Runtime runs the networks, such as cuda or tensorrt. Give several, or all, to compare them.
    compare
        An earlier profile.json to set this run beside. Give two to compare those, and time nothing.
    budget
        Exit with 1 if the cycle's p99 is over this many microseconds, or a deadline is missed.
    out
        The folder for profile.json and trace.json, which ui.perfetto.dev opens.
    """
    if len(compare) > 2 or (len(compare) == 2 and budget):
        raise InputError("Give --compare once, or twice without --budget.")
    earlier = [tables.load_result(path) for path in compare]
    if len(earlier) == 2:
        show({"ratios": tables.ratios(*earlier)}, tables.comparison_rows("Microseconds", *earlier), json)
        return True
    names = list(
        providers() if "all" in provider else dict.fromkeys(name.lower() for name in provider or [usual_provider()])
    )
    with ExitStack() as stack:
        opened = log and stack.enter_context(Log(log))
        chosen = opened.bundle if opened and not bundle else load_bundle(bundle)
        bundles = [chosen.on(name) for name in names] if chosen else [None]
        load = (
            _logged(opened, seconds)
            if opened
            else _synthetic(peers, seconds or _SYNTHETIC_S, chosen or load_bundle(), odometry)
        )
        if bundle and load.mission.policy.mode == "classical":
            raise InputError(
                f"{log}: its mission flies without the networks, so no bundle would be timed. Leave --bundle out."
            )
        folders = [out, *(out / name for name in names[1:])]
        result, *others = (
            _measure(load, each, not unpaced, folder) for each, folder in zip(bundles, folders, strict=False)
        )
    rows = [*tables.rows_of(result), ("Trace", result["trace"])]
    for other in others:
        result.setdefault("providers", {})[other["provider"]] = other | {"ratios": tables.ratios(result, other)}
        rows += tables.comparison_rows(f"{names[0]} to {other['provider']}", result, other)
    for before in earlier:
        result["ratios"] = tables.ratios(before, result)
        rows += tables.comparison_rows("Then and now", before, result)
    if budget:
        result["within_budget"], words = _verdict(result, budget)
        rows.append(("Budget", words))
    show(result, rows, json)
    return bool(result.get("within_budget", True))
