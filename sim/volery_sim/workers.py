"""Spreads jobs over this machine's cores, or over a Ray cluster. The results are the same, and in the jobs' order."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Self, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Workers:
    """Use it in a `with` block. The work stops with the block, however that ends."""

    def __init__(self, count: int | None = None, ray: str | None = None, *, gpu: bool = False) -> None:
        """`count` processes, by default one for each core. With a `ray` address, that cluster does the work.

        With `gpu`, Ray keeps a GPU for each job.
        """
        self._count, self.ray, self._gpu = count or len(os.sched_getaffinity(0)), ray, gpu
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        if self.ray is not None:
            from volery_sim.cluster import Cluster  # only this needs Ray

            self._cluster = Cluster(self.ray, self._gpu)
        self._others = set(multiprocessing.active_children())
        return self

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        if self.ray is not None:
            return self._cluster.map(function, jobs)
        jobs = list(jobs)
        if self._count == 1 or (len(jobs) == 1 and not self._pool):
            return map(function, jobs)
        ignore_interrupts = signal.signal, (signal.SIGINT, signal.SIG_IGN)
        self._pool = self._pool or ProcessPoolExecutor(
            self._count, multiprocessing.get_context("spawn"), *ignore_interrupts
        )
        return self._pool.map(function, jobs)

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if self.ray is not None:
            self._cluster.close()
        if self._pool:
            for worker in set(multiprocessing.active_children()) - self._others if error else ():
                worker.kill()
            self._pool.shutdown(cancel_futures=True)
