"""How the loop tells its own board that it is alive, and whether it may be stopped. agent.sh is the other side."""

import os
import time
from pathlib import Path

from volery.errors import InputError

_EVERY_S = 0.5
_UPDATE_LASTS_S = 600  # an updater that died must not ground the drone for good


class Pulse:
    """The folder should be in memory, as /run is, so that no write waits for a disk."""

    def __init__(self, folder: Path, release: str) -> None:
        self._release, self._updating, self._due_s = release, folder / "updating", 0.0
        self.is_being_updated = False
        try:
            self._file = os.open(folder / "pulse", os.O_WRONLY | os.O_CREAT, 0o644)
        except OSError as error:
            raise InputError(
                f"{folder}: VOLERY_RUN names a folder that cannot be written ({error.strerror}). Mount one."
            ) from None

    def beat(self, state: str) -> None:
        """`state` is `busy`, `idle`, or `unknown` if the autopilot is not heard.

        It says `held` only once it has seen that an update is under way, and so will refuse to start.
        """
        if (now_s := time.clock_gettime(time.CLOCK_BOOTTIME)) < self._due_s:
            return
        self._due_s = now_s + _EVERY_S
        try:
            self.is_being_updated = state != "busy" and now_s - int(self._updating.read_bytes()) < _UPDATE_LASTS_S
        except (OSError, ValueError):
            self.is_being_updated = False
        line = f"{now_s:.0f} {state} {'held' if self.is_being_updated else 'free'} {self._release}"
        os.pwrite(self._file, f"{line:<63}\n".encode(), 0)

    def close(self) -> None:
        os.ftruncate(self._file, 0)
        os.close(self._file)
