"""Times one load on one bundle."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from time import perf_counter
from typing import Any, NamedTuple

from volery import machine
from volery.fleet import fleet_of
from volery.mission.schema import Mission
from volery.numeric.records import Array
from volery.pilot import STAGES, Pilot
from volery.policy.bundle import Bundle
from volery.profiling import Timing, percentiles_us, probe_stages, time_cycles
from volery.record.entries import Inputs
from volery.record.recorder import RecordedPilot
from volery.record.shadow import give_orders

FORMAT_VERSION = 1
_BEFORE, _AFTER = ("mavlink_in", "link_in"), ("mavlink_out", "link_out", "log")


class Run(NamedTuple):
    spans: dict[str, Array]  # for `cycle`, `loop`, each stage and each piece of I/O: rows of when it began and ended
    timing: Timing
    memory_mb: dict[str, float]


def _spans(stamps_s: Array, paced: bool) -> dict[str, Array]:
    first, last = (len(_BEFORE), -1 - len(_AFTER)) if paced else (0, -1)
    places = {"cycle": (first, last)} | {
        name: (first + 1 + 2 * index, first + 2 + 2 * index) for index, name in enumerate(STAGES)
    }
    if paced:
        places |= {name: (index, index + 1) for index, name in enumerate(_BEFORE)}
        places |= {name: (last + index, last + index + 1) for index, name in enumerate(_AFTER)}
        places["loop"] = 0, -2  # the log is written after the setpoint has gone
    return {name: stamps_s[:, list(ends)] for name, ends in places.items()}


def _ordered(pilot: Pilot, cycles: Iterable[Inputs]) -> Iterator[Inputs]:
    for inputs in cycles:
        give_orders(pilot, inputs)
        yield inputs


def _back_to_back(pilot: Pilot, cycles: Iterable[Inputs]) -> Timing:
    stamps_s = probe_stages(pilot)

    def cycle(inputs: Inputs) -> list[float]:
        stamps_s[:] = (perf_counter(),)
        pilot.step(inputs.now_s, inputs.samples, inputs.packets)
        stamps_s.append(perf_counter())
        return stamps_s

    return time_cycles(cycle, _ordered(pilot, cycles), None)


def _as_in_flight(
    mission: Mission, drone_id: int, bundle: Bundle | None, cycles: Iterable[Inputs], stack: ExitStack
) -> tuple[Timing, float]:
    """And the memory of the process that writes the log."""
    from volery_ground.profiler.surroundings import Surroundings

    around = Surroundings(fleet_of(mission).limits, stack)
    pilot = RecordedPilot(mission, drone_id, bundle, logs=around.spool)
    pilot.deferred = True

    def cycle(inputs: Inputs) -> list[float]:
        began_s = perf_counter()
        around.read_mavlink()
        read_s = perf_counter()
        around.read_link()
        command = pilot.step(inputs.now_s, inputs.samples, inputs.packets)
        around.write_mavlink(command)
        steered_s = perf_counter()
        around.write_link(command)
        sent_s = perf_counter()
        pilot.commit()
        return [began_s, read_s, *pilot.stamps_s, steered_s, sent_s, perf_counter()]

    timing = time_cycles(cycle, map(around.prepare, _ordered(pilot, cycles)), mission.control.rate_hz)
    return timing, machine.memory_mb(around.spool.process.pid, peak=True)


def run(mission: Mission, drone_id: int, bundle: Bundle | None, cycles: Iterable[Inputs], *, paced: bool) -> Run:
    memory_mb = {}
    with ExitStack() as stack:
        if paced:
            timing, memory_mb["log_writer"] = _as_in_flight(mission, drone_id, bundle, cycles, stack)
        else:
            timing = _back_to_back(Pilot(mission, drone_id, bundle), cycles)
        memory_mb["process"] = machine.memory_mb()
    return Run(_spans(timing.stamps_s, paced), timing, memory_mb)


def result_of(timed: Run, provider: str | None) -> dict[str, Any]:
    figures = {name: percentiles_us(span[:, 1] - span[:, 0]) for name, span in timed.spans.items()}
    return {
        "version": FORMAT_VERSION,
        "cycles": len(timed.timing.stamps_s),
        "paced": "loop" in figures,
        "cycle_us": figures["cycle"],
        "stages_us": {name: figures[name] for name in STAGES},
        "loop_us": figures.get("loop"),
        "io_us": {name: figures[name] for name in (*_BEFORE, *_AFTER) if name in figures},
        "jitter_us": percentiles_us(timed.timing.late_s) if len(timed.timing.late_s) else None,
        "missed_deadlines": timed.timing.missed,
        "memory_mb": timed.memory_mb,
        "provider": provider,
        "machine": machine.describe(),
        "software": machine.software(),
    }


def trace_of(timed: Run) -> dict[str, Any]:
    """In the Trace Event format, which Perfetto opens."""
    zero_s, events = timed.timing.stamps_s[0, 0], []
    for name in sorted(timed.spans, key=lambda name: {"loop": 0, "cycle": 1}.get(name, 2)):  # outer ones first
        for begin, end in (1e6 * (timed.spans[name] - zero_s)).round(3).tolist():
            events.append({"name": name, "ph": "X", "ts": begin, "dur": round(end - begin, 3), "pid": 1, "tid": 1})
    named = {"name": "process_name", "ph": "M", "pid": 1, "args": {"name": "volery"}}
    return {"traceEvents": [named, *sorted(events, key=lambda event: event["ts"])], "displayTimeUnit": "ns"}
