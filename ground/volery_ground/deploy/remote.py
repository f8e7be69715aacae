"""Runs agent.sh on a drone, through OpenSSH. A host whose key is not already known is refused."""

import contextlib
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, TypeVar

from volery.errors import InputError
from volery.onboard.roster import Member, Roster
from volery_ground.deploy.release import own_file

_OPTIONS = (
    "StrictHostKeyChecking=yes",
    "BatchMode=yes",
    "ConnectTimeout=8",
    "ServerAliveInterval=4",
    "ServerAliveCountMax=4",
)
_NO_FORWARDING = "ForwardAgent=no", "ClearAllForwardings=yes", "RemoteCommand=none"
_SSH_FAILED, _MOST_SAID = 255, 600
_AS_ROOT = '$([ "$(id -u)" = 0 ] || echo sudo -n)'

Result = TypeVar("Result")


class RemoteError(Exception):
    """What went wrong on one drone. It does not stop the others."""


class Remote:
    def __init__(self, roster: Roster, member: Member) -> None:
        if not shutil.which("ssh"):
            raise InputError("This needs OpenSSH's `ssh`. Install it.")
        self.member, self._destination = member, member.ssh or member.host
        config = ["-F", str(roster.ssh_config)] if roster.ssh_config else []
        options = [f"-o{option}" for option in (*_OPTIONS, *_NO_FORWARDING)]
        self._ssh = ["ssh", "-T", *config, *options, "--", f"ssh://{self._destination}"]

    def _explained(self, status: int, said: str) -> str:
        lines = ["".join(filter(str.isprintable, line)) for line in said.splitlines() if line.strip()]
        words = "".join(lines[-1:])[:_MOST_SAID].rstrip(". ") or f"it ended with status {status}"
        if "Host key verification failed" in said:
            return (
                f"its host key is not known, or has changed. Check it, then add it with: ssh ssh://{self._destination}"
            )
        if re.search("sudo: (a password is required|not found)|not in the sudoers", said):
            return f"{words}. Log in as root, or let this user run sudo without a password"
        return f"SSH to {self._destination} failed: {words}" if status == _SSH_FAILED or status < 0 else words

    @contextlib.contextmanager
    def calling(self, *arguments: object) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The agent's input and its output. Raises `RemoteError` at the end if it failed."""
        call = shlex.join(["sh", "-c", own_file("agent.sh"), "agent.sh", *map(str, arguments)])
        with tempfile.TemporaryFile() as errors:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            process = subprocess.Popen([*self._ssh, f"{_AS_ROOT} {call}"], **pipes)  # type: ignore[call-overload]
            with contextlib.suppress(BrokenPipeError), process:
                yield process.stdin, process.stdout
            errors.seek(0)
            if status := process.wait():
                raise RemoteError(self._explained(status, errors.read().decode(errors="replace")))

    def call(self, *arguments: object, given: Iterable[bytes] = ()) -> list[list[str]]:
        """The words of each line that it prints."""
        said = b""
        with self.calling(*arguments) as (inlet, outlet):
            inlet.writelines(given)
            inlet.close()
            said = outlet.read()
        return [line.split() for line in said.decode(errors="replace").splitlines()]

    def survey(self, *digests: str) -> dict[str, str]:
        """A login may print other things too."""
        found = dict(line for line in self.call("survey", *digests) if len(line) == 2)
        if not found.keys() >= {"state", "current"}:
            raise RemoteError("its login shell did not run the command. Make that a POSIX shell")
        return found


def on_each(remotes: Iterable[Remote], work: Callable[[Remote], Result]) -> dict[int, Result | RemoteError]:
    """All at once."""

    def guarded(remote: Remote) -> Result | RemoteError:
        try:
            return work(remote)
        except RemoteError as error:
            return error

    remotes = list(remotes)
    with ThreadPoolExecutor(len(remotes) or 1) as pool:
        return dict(zip((remote.member.id for remote in remotes), pool.map(guarded, remotes), strict=True))
