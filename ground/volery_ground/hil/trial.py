"""A hardware-in-the-loop flight. It reaches the drones only as the world does: over MAVLink, the link and signals."""

import contextlib
import queue
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from volery.autopilot.wire import Connection, Wire
from volery.errors import CheckError
from volery.failsafe import Cause
from volery.onboard.messages import Phase, Status
from volery.onboard.roster import Member, Roster
from volery.record.recorder import RecordedPilot
from volery.record.shelf import logs_in
from volery.record.sinks import Nowhere
from volery_ground.fleet import check
from volery_ground.fleet.files import write_fleet_file
from volery_ground.fleet.station import Station
from volery_ground.hil.drones import DroneProcess, free_ports, local_wire
from volery_sim.hil.airfield import Airfield
from volery_sim.hil.airframes import Physics
from volery_sim.hil.faults import Fault
from volery_sim.hil.radio_cuts import LOOPBACK, Pair
from volery_sim.hil.rig import Port, Rig
from volery_sim.world import time_limit_s

_READY_WITHIN_S, _READY_A_DRONE_S = 20.0, 3.0
_COLUMNS_S = 60.0
_RUN_ON_S = 3.0


@dataclass
class Setup:
    roster: Roster
    folder: Path
    physics: Physics = "simple"
    faults: tuple[Fault, ...] = ()
    seed: int = 0
    serial: frozenset[int] = frozenset()
    boards: dict[int, Connection] = field(default_factory=dict)  # they run their own process, on a stand-in here
    sitls: dict[int, Connection] = field(default_factory=dict)  # their process runs here, on the user's own autopilot


class Trial:
    def __init__(self, setup: Setup) -> None:
        self.setup, roster = setup, setup.roster
        stood_in = {
            each: (member.autopilot, member.system_id)
            for each, member in roster.members.items()
            if each not in setup.sitls
        }
        self.airfield = Airfield(roster.mission, stood_in, physics=setup.physics, faults=setup.faults, seed=setup.seed)
        self.events: list[tuple[float, int | None, str]] = []
        self.statuses: dict[int, Status] = {}
        self.no_go: dict[int, list[str]] = {}
        self.crashed: list[int] = []
        self.most_lag_s = self.started_s = 0.0
        self.zero_s = 0.0  # the fleet's time when the rig's began
        self._older_logs = set(logs_in(setup.folder / "logs"))
        self._processes: dict[int, DroneProcess] = {}
        self._changes: queue.SimpleQueue[tuple[Fault, bool]] = queue.SimpleQueue()
        self._cuts: list[Fault] = []
        self._causes = dict.fromkeys(roster.members, Cause.NOT_IN_CONTROL | Cause.ORDERED_HOLD)

    def _is_cut(self, pair: Pair) -> bool:
        return any(not fault.drones or len(set(pair) & set(fault.drones)) == 1 for fault in self._cuts)

    def _wire_up(self, stack: contextlib.ExitStack) -> tuple[dict[int, Port], dict[int, Member]]:
        setup, ports, members = self.setup, dict[int, Port](), dict(self.setup.roster.members)
        for member, port in zip(setup.roster.members.values(), free_ports(len(members), stack), strict=True):
            if member.id in setup.boards:
                ports[member.id] = stack.enter_context(contextlib.closing(Wire(setup.boards[member.id])))
                continue
            connection = str(setup.sitls.get(member.id))
            if member.id not in setup.sitls:
                ports[member.id], connection = local_wire(member, port, member.id in setup.serial, stack)
            # A board must find the others where it was told that they are.
            address = member.address if setup.boards else f"{LOOPBACK}:{port}"
            members[member.id] = member.model_copy(update={"connection": connection, "address": address})
        return ports, members

    def _fleet_file(self, name: str, members: dict[int, Member]) -> Path:
        roster, path = self.setup.roster, self._scratch / f"{name}.yaml"
        keys = {
            "keys": str(roster.keys.folder.resolve()),
            "time": roster.file.time,
            "logs": str((self.setup.folder / "logs").resolve()),
            "log_limit_mb": roster.file.log_limit_mb,
            "bundle": str(roster.bundle.folder.resolve()),
        }
        drones = [member.model_dump(exclude_none=True) for member in members.values()]
        write_fleet_file(path, roster.mission_file, drones, **keys)
        return path

    def _launch(self, rig: Rig, members: dict[int, Member], stack: contextlib.ExitStack) -> None:
        """Each gets its own fleet file, in which a link that will be cut leads through a relay."""
        self._cuts = [fault for fault in self.setup.faults if fault.kind == "link-loss"]
        for own in members.keys() - self.setup.boards.keys():
            seen = {
                other: member.model_copy(update={"address": f"{LOOPBACK}:{rig.relays.add((own, other), member.port)}"})
                if other != own and self._is_cut((own, other))
                else member
                for other, member in members.items()
            }
            process = DroneProcess(own, self._fleet_file(f"drone-{own}", seen), self.setup.folder / f"drone-{own}.log")
            stack.callback(process.stop)
            process.start()
            self._processes[own] = process
        self._cuts, rig.relays.is_cut = [], self._is_cut

    def _inflict(self) -> None:
        while not self._changes.empty():
            fault, begins = self._changes.get()
            self.events += [
                (self.airfield.time_s, each, f"{fault.kind} {'begins' if begins else 'ends'}")
                for each in fault.drones or [None]
            ]
            if fault.kind == "link-loss":
                self._cuts = [*self._cuts, fault] if begins else [each for each in self._cuts if each is not fault]
            for process in (
                self._processes[each] for each in fault.drones or self._processes if each in self._processes
            ):
                if fault.kind == "freeze":
                    process.signal(signal.SIGSTOP if begins else signal.SIGCONT)
                elif fault.kind == "kill":
                    process.signal(signal.SIGKILL) if begins else process.start()

    def _note(self, drone_id: int, status: Status) -> None:
        airfield, before, beacon = self.airfield, self.statuses.get(drone_id), status.beacon
        self.statuses[drone_id] = status
        if beacon.time_s is not None and status is not before:
            self.zero_s = beacon.time_s - airfield.time_s
        if before is None or before.beacon.phase is not beacon.phase:
            why = f": {status.problems[0]}" if status.problems and beacon.phase is not Phase.WAITING else ""
            self.events.append((airfield.time_s, drone_id, beacon.phase.name.lower() + why))
        if beacon.phase is Phase.FLYING:
            airfield.set_off_s = min(airfield.set_off_s, airfield.time_s)
            for cause in Cause(status.causes) & ~self._causes[drone_id]:
                self.events.append((airfield.time_s, drone_id, str(cause.name).lower().replace("_", " ")))
            self._causes[drone_id] |= Cause(status.causes)
        if drone_id in self.setup.sitls and beacon.position and beacon.velocity:
            airfield.reported[drone_id] = np.array(beacon.position), np.array(beacon.velocity), not beacon.airborne

    def _listen(self, station: Station, rig: Rig, seconds: float) -> None:
        station.listen(seconds)
        self._inflict()
        for drone_id, contact in station.contacts.items():
            if contact.status:
                self._note(drone_id, contact.status)
        self.crashed = [drone_id for drone_id, process in self._processes.items() if process.has_crashed]
        if rig.error:
            raise rig.error

    @property
    def logs(self) -> list[Path]:
        """The flight logs that this trial's processes wrote."""
        return [
            path
            for path in logs_in(self.setup.folder / "logs")
            if path.suffix == ".mcap" and path not in self._older_logs
        ]

    @property
    def landed(self) -> list[int]:
        return [each for each, status in self.statuses.items() if status.beacon.phase is Phase.LANDED]

    def _is_over(self) -> bool:
        """Those that a fault took out of the mission are watched until they stand still."""
        airfield, since_s = self.airfield, self.airfield.time_s - self.airfield.set_off_s
        pending = (
            any(fault.start >= 0 and since_s < fault.start + _RUN_ON_S for fault in self.setup.faults)
            and airfield.excused.all()
        )
        done = np.isin(
            airfield.ids, [each for each, status in self.statuses.items() if status.beacon.phase >= Phase.LANDED]
        )
        at_rest = np.linalg.norm(airfield.velocity, axis=1) < 0.1 * airfield.mission.vehicle.max_speed
        return not pending and bool(np.where(airfield.excused, at_rest | done, done).all())

    def _await_go(self, station: Station, rig: Rig) -> bool:
        roster, end_s = self.setup.roster, time.monotonic() + _READY_WITHIN_S + _READY_A_DRONE_S * len(station.contacts)
        while not self.crashed and time.monotonic() < end_s:
            self._listen(station, rig, 0.2)
            self.no_go = {
                each: why
                for each, why in check.reasons_against(roster, station.contacts, time.monotonic()).items()
                if why
            }
            if not self.no_go:
                self.started_s = self.airfield.time_s
                self.no_go = {each: [why] for each, why in check.start(station).items() if why}
                return not self.no_go
        for drone_id in self.crashed:
            lines = self._processes[drone_id].log.read_text(errors="replace").splitlines()
            raise CheckError(
                f"The process of drone {drone_id} ended before the flight. It said:\n" + "\n".join(lines[-12:])
            )
        return False

    @contextlib.contextmanager
    def _assembled(self) -> Iterator[tuple[Station, Rig]]:
        roster = self.setup.roster
        # Its kernels are compiled once, and not by every drone at once.
        RecordedPilot(roster.mission, next(iter(roster.members)), roster.bundle, logs=Nowhere())
        self.airfield.advance()
        self.airfield.on_fault = lambda *change: self._changes.put(change)
        with contextlib.ExitStack() as stack:
            self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            ports, members = self._wire_up(stack)
            rig = Rig(self.airfield, ports, stack)
            self._launch(rig, members, stack)
            with rig.running(), Station(Roster(self._fleet_file("station", members))) as station:
                yield station, rig

    def fly(self, watch: Callable[["Trial"], None]) -> None:
        with self._assembled() as (station, rig):
            if not self._await_go(station, rig):
                return
            end_s = self.airfield.time_s + time_limit_s(self.airfield.mission) + _COLUMNS_S
            while self.airfield.time_s < end_s and not self._is_over():
                self._listen(station, rig, 0.05)
                watch(self)
            self.most_lag_s = rig.most_lag_s
