"""`volery selftest`"""

import contextlib
import tempfile
import time
from importlib.resources import files
from pathlib import Path

from volery.autopilot.codec import Codec
from volery.autopilot.heartbeat import COMPANION, beat, is_from_autopilot, says_armed
from volery.autopilot.wire import Connection, Wire
from volery.errors import CheckError, InputError
from volery.link.keys import GROUND, key_name
from volery.mission import Mission
from volery.numeric.jit import compilations
from volery.onboard.messages import Order, Phase
from volery.onboard.roster import Member, Roster
from volery.pilot import Pilot
from volery.policy.bundle import Bundle, load_bundle
from volery.policy.session import usual_provider
from volery.profiling import Figures, percentiles_us
from volery.record.recorder import RecordedPilot
from volery.record.sinks import Nowhere
from volery_ground.fleet.files import write_fleet_file
from volery_ground.profiler.run import run
from volery_ground.terminal import Json, show
from volery_sim.hil.lockstep import Lockstep
from volery_sim.load import record_load

_LISTEN_S, _PROFILED_S, _MOST_PEERS = 2.5, 1.5, 29
_MOST_PERIOD_SHARE, _READY_S = 0.5, 4.0


def _refuse_if_armed(member: Member, bench: bool) -> None:
    codec, end_s = Codec(member.system_id, COMPANION), time.monotonic() + _LISTEN_S
    heard = False
    with contextlib.closing(Wire(Connection.parse(member.connection))) as wire:
        while time.monotonic() < end_s:
            beat(codec)
            wire.write(codec.take())
            time.sleep(0.25)
            for message in codec.decode(wire.read(time.monotonic())):
                if message.get_type() == "HEARTBEAT" and is_from_autopilot(message, member.system_id):
                    if says_armed(message):
                        raise CheckError("The autopilot is armed. Land it and disarm.")
                    heard = True
    if not (heard or bench):
        raise CheckError(
            "The autopilot is not heard, so it may be armed. Check `connection`, or if it is off give --bench."
        )


def _fly_from_the_ground() -> None:
    with tempfile.TemporaryDirectory() as folder:
        drones = [{"id": 1, "address": "a"}, {"id": 2, "address": "b", "autopilot": "ardupilot", "navigation": "raw"}]
        write_fleet_file(Path(folder, "fleet.yaml"), Path(str(files("volery_sim") / "selftest.yaml")), drones)
        flight = Lockstep(Roster(Path(folder, "fleet.yaml")))
    mission = flight.roster.mission
    Pilot(Mission.model_validate(mission.model_dump() | {"sensors": {"range": {"range": 20}}}), 1)  # and its kernels
    flight.run(_READY_S)
    for drone_id, companion in flight.companions.items():
        companion.sortie.obey(Order(id="", verb="start", session="", issued_s=0, expires_s=0), flight.clock(drone_id))
    landed = flight.run(120, lambda: set(flight.phases) == {Phase.LANDED})
    if not (landed and flight.airfield.arrived.all()) or flight.airfield.scorer.breaches:
        raise CheckError("A simulated flight that passes elsewhere failed here. Build the image again.")


def _profile(bundle: Bundle, peers: int) -> Figures:
    load = record_load(peers, _PROFILED_S, bundle)
    return percentiles_us(run(load.mission, load.drone_id, bundle, load.cycles, paced=True).spans["cycle"] @ (-1, 1))


def selftest(
    fleet: Path | None = None,
    /,
    *,
    id: int | None = None,
    listen: bool = False,
    bench: bool = False,
    json: Json = False,
) -> None:
    """Check that this machine can fly: the bundle's golden vectors, a simulated flight and a short profile.

    Parameters
    ----------
    fleet
        A fleet file. Its mission, bundle and keys are checked too, and the cycle must take under half of a period.
    id
        Which of its drones this is.
    listen
        Also fail unless that drone's autopilot says that it is disarmed.
    bench
        With --listen, pass if the autopilot is not heard at all.
    """
    if (fleet is None) != (id is None) or (listen and not fleet):
        raise InputError("Give a fleet file and --id together. --listen needs both.")
    roster = Roster(fleet) if fleet else None
    if roster and id is not None:
        member = roster.member(id)
        if listen:
            _refuse_if_armed(member, bench)
        _ = (
            roster.keys.pair(key_name(id)),
            [roster.keys.public(name) for name in (GROUND, *map(key_name, roster.members))],
        )
        bundle = roster.bundle.on(member.provider or usual_provider())
        RecordedPilot(roster.mission, id, bundle, logs=Nowhere())
    else:
        bundle = load_bundle().on(usual_provider())
    _fly_from_the_ground()
    cycle_us = _profile(bundle, min(len(roster.members) - 1, _MOST_PEERS) if roster else 3)
    if roster and cycle_us["p50"] > (most_us := 1e6 * _MOST_PERIOD_SHARE / roster.mission.control.rate_hz):
        mend = "Lower `control.rate_hz`, or raise the board's power mode."
        raise CheckError(f"A cycle takes {cycle_us['p50']:.0f} us here, and may take {most_us:.0f}. {mend}")
    result = {
        "bundle": bundle.fingerprint,
        "provider": bundle.provider,
        "cycle_us": cycle_us,
        "compiled": compilations(),
    }
    rows = [
        ("Result", "passed"),
        ("Bundle", f"{bundle.fingerprint} meets its golden vectors on {bundle.provider}"),
        ("Cycle", "{p50:.0f} us median, {max:.0f} at most".format(**cycle_us)),
        ("Kernels compiled now", result["compiled"]),
    ]
    show(result, rows, json)
