"""`volery profile`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from volery import profiling
from volery.pilot import Pilot
from volery.policy.bundle import load_bundle
from volery_ground.terminal import Json, note, show
from volery_sim.load import OBSTACLES, RATE_HZ, record_load


def profile(
    *,
    peers: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=2000))] = 29,
    unpaced: bool = False,
    odometry: bool = False,
    seconds: Annotated[float, Parameter(validator=validators.Number(gte=1, lte=3600))] = 15,
    bundle: Path | None = None,
    json: Json = False,
) -> None:
    """Time one drone's cycle, from bytes in to bytes out, on the inputs of a busy simulated flight.

    Parameters
    ----------
    peers
        Other drones in the flight.
    unpaced
        Run the cycles back to back. By default they run at 50 Hz, with caches going cold as they do in flight.
    odometry
        Give the drone a navigation solution alone. By default it has raw sensors, radar, a camera and 3 intruders.
    seconds
        The length of the flight.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    checked = load_bundle(bundle)
    note(f"Recording {seconds:g} s of flight with {peers} peers and {OBSTACLES} obstacles, then timing it.")
    load = record_load(peers, seconds, checked, perception=not odometry)
    result = profiling.profile(Pilot(load.mission, load.drone_id, checked), load.cycles, None if unpaced else RATE_HZ)
    timings = {**result["stages_us"], "whole cycle": result["cycle_us"]}
    rows = [
        ("Microseconds", f"{'p50':>8}{'p99':>8}{'max':>8}"),
        *((name, "{p50:8.1f}{p99:8.1f}{max:8.1f}".format(**figures)) for name, figures in timings.items()),
        (
            "Cycles",
            f"{result['cycles']}, " + ("unpaced" if unpaced else f"at {RATE_HZ} Hz, {result['missed_deadlines']} late"),
        ),
    ]
    show({"peers": peers, "paced": not unpaced, **result}, rows, json)
