"""Jobs on a Ray cluster that is already running. Every node needs the same Volery installed."""

import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

# Ray reports usage to its makers unless this is set. A cluster's own nodes need --disable-usage-stats too.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray

from volery.errors import CheckError, InputError

_CONNECT_WITHIN_S = 5.0
_JOBS_AHEAD = 4  # for each of the cluster's cores


def _reach(address: str) -> None:
    """Ray itself would retry for minutes, and would start a cluster of its own for some words."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--ray {address}: expected the head node's HOST:PORT, as `ray start --head` prints it.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_WITHIN_S).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"--ray {address}: nothing answers there ({error}). Start it with `ray start --head`."
        ) from None


class Cluster:
    def __init__(self, address: str, gpu: bool) -> None:
        _reach(address)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError) as error:
            raise InputError(
                f"--ray {address}: Ray could not join this cluster ({error}). Run this on one of its nodes."
            ) from None
        self._gpus = int(gpu)
        if ray.cluster_resources().get("GPU", 0) < self._gpus:
            self.close()
            raise InputError(f"--ray {address}: this cluster has no GPU. Leave --device out.")

    def map(self, function: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        """A job whose node dies is run again on another."""
        task, shared = ray.remote(scheduling_strategy="SPREAD", num_gpus=self._gpus)(_call), ray.put(function)
        ahead, pending = _JOBS_AHEAD * max(int(ray.cluster_resources().get("CPU", 1)), 1), deque[Any]()
        for job in jobs:
            pending.append(task.remote(shared, job))
            if len(pending) >= ahead:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    def close(self) -> None:
        ray.shutdown()


def _call(function: Callable[[Any], Any], job: Any) -> Any:
    return function(job)


def _result(promise: Any) -> Any:
    try:
        return ray.get(promise)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), InputError | CheckError):
            raise cause from None
        raise CheckError(f"A job failed on the Ray cluster. Does every node have this Volery?\n{error}") from None
