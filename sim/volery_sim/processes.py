"""A fleet of one process for each drone, talking over real ZeroMQ sockets on loopback.

The parent is the physical world. A pipe to each drone stands in for its autopilot: samples go down it, and
setpoints come back. Packets never pass through the parent.
"""

import contextlib
import multiprocessing
import multiprocessing.resource_tracker
import signal
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Self

from volery.command import Command
from volery.errors import CheckError
from volery.link.keys import KeyPair, new_key_pair
from volery.link.sockets import Link
from volery.mission.schema import Mission
from volery.numeric.records import Array
from volery.pacing import Pacer
from volery.pilot import Pilot
from volery.record.entries import Decision, table_of
from volery.record.snapshot import Inspector
from volery_sim.simulate import timed_step
from volery_sim.world import World

_LOOPBACK = "tcp://127.0.0.1:*"
_ANSWER_WITHIN_S = 120.0
_EXIT_WITHIN_S = 2.0


def _drone_process(
    mission: Mission, drone_id: int, bundle: Path | None, keys: KeyPair, allowed: list[bytes], pipe: Connection
) -> None:
    """Runs until the parent closes the pipe, or dies."""
    inspector = Inspector(pilot := Pilot(mission, drone_id, bundle))
    with contextlib.suppress(EOFError, ConnectionError), Link(_LOOPBACK, keys, allowed) as link:
        pipe.send(link.address)
        for peer in pipe.recv():
            if peer != link.address:
                link.connect(peer)
        while (question := pipe.recv()) is not None:
            if isinstance(question, str):
                pipe.send(inspector.decision() if question == "decision" else inspector.take())
                continue
            command, seconds = timed_step(pilot, question, link.receive())
            if command.packet:
                link.send(command.packet)
            pipe.send((command, seconds))
        pipe.send((pilot.dropped, pilot.peers.accepted))


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started here never see Ctrl-C. The parent gets it afterwards, and winds them up in order."""
    multiprocessing.resource_tracker.ensure_running()  # starting it would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class ProcessCrew:
    """Flies in real time. Use it in a `with` block, which leaves no process behind."""

    def __init__(self, mission: Mission, bundle: Path | None) -> None:
        self._mission, self._bundle = mission, bundle
        self._pipes: list[Connection] = []
        self.processes: list[BaseProcess] = []
        self.packets_heard = 0

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _start(self) -> None:
        context, drones = multiprocessing.get_context("spawn"), self._mission.drones
        pairs = [new_key_pair() for _ in drones]
        for drone, keys in zip(drones, pairs, strict=True):
            ours, theirs = context.Pipe()
            arguments = self._mission, drone.id, self._bundle, keys, [pair.public for pair in pairs], theirs
            process = context.Process(target=_drone_process, args=arguments, daemon=True)
            with _interrupts_held(), theirs:
                process.start()
                self.processes.append(process)
                self._pipes.append(ours)
        addresses = self._answers()
        for pipe in self._pipes:
            pipe.send(addresses)
        self._pacer = Pacer(self._mission.control.rate_hz)

    def _answers(self, questions: list[Any] | None = None) -> list[Any]:
        """Send each drone its question, if there are any, and wait for all to answer."""
        answers = []
        for pipe, question in zip(self._pipes, questions or (), strict=False):
            with contextlib.suppress(ConnectionError):  # reported below
                pipe.send(question)
        for drone, pipe in zip(self._mission.drones, self._pipes, strict=True):
            try:
                if not pipe.poll(_ANSWER_WITHIN_S):
                    raise TimeoutError
                answers.append(pipe.recv())
            except (EOFError, ConnectionError, TimeoutError):
                raise CheckError(f"The process of drone {drone.id} stopped answering.") from None
        return answers

    def step(self, world: World) -> list[tuple[Command, float]]:
        self._pacer.wait()
        return self._answers(world.senses())

    def snapshots(self) -> Array:
        return table_of(self._answers(["snapshot"] * len(self._pipes)))

    def decision(self, index: int) -> Decision:
        return self._answers(["decision"] * len(self._pipes))[index]

    def dropped(self) -> Counter[str]:
        counts, heard = zip(*self._answers([None] * len(self._pipes)), strict=True)
        self.packets_heard = sum(heard)
        return sum(counts, Counter())

    def __exit__(self, *exception: object) -> None:
        with _interrupts_held():
            for pipe, process in zip(self._pipes, self.processes, strict=True):
                pipe.close()
                process.terminate()
            for process in self.processes:
                process.join(_EXIT_WITHIN_S)
                process.kill()
                process.join()
