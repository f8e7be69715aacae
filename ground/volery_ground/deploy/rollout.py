"""Puts a release on a drone, and takes a fleet back to the one before."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from volery_ground.deploy.release import Part, Release
from volery_ground.deploy.remote import Remote, RemoteError, on_each

_BLOCK_BYTES = 1 << 18
_REFUSALS = {
    "busy": "it is armed, or on a mission. Land it and disarm",
    "unknown": "its autopilot is not heard, so it may be armed. If it is not, give --bench",
}

Progress = Callable[[int, str, int, int], None]  # a drone, what it is doing, and its bytes done and to do
Survey = dict[str, str]


class Outcome(NamedTuple):
    words: str
    version: str | None  # what it is on now, if that is known
    failed: bool = False
    moved: Sequence[str] = ()  # the parts or files that crossed the network
    moved_bytes: int = 0


def _version(survey: Survey, which: str = "current") -> str:
    return survey[which].partition("-")[0]


def _refusal(survey: Survey, bench: bool) -> str | None:
    """The agent asks again, but this comes before anything is sent."""
    return None if bench and survey["state"] == "unknown" else _REFUSALS.get(survey["state"])


def _failure(remote: Remote, error: RemoteError) -> Outcome:
    """It is asked again what it is on: if the connection was lost late, it may have switched."""
    try:
        return Outcome(str(error), _version(remote.survey()), failed=True)
    except RemoteError:
        return Outcome(str(error), None, failed=True)


def _blocks(part: Part, first: int, note: Callable[[int], None]) -> Iterator[bytes]:
    with part.open() as file:
        file.seek(first)
        while block := file.read(_BLOCK_BYTES):
            yield block
            note(len(block))


def _send(remote: Remote, missing: dict[Part, int], progress: Progress) -> None:
    done, total = 0, sum(part.size - first for part, first in missing.items())
    for part, first in missing.items():

        def note(count: int, name: str = part.name) -> None:
            nonlocal done
            done += count
            progress(remote.member.id, f"sending the {name}", done, total)

        try:
            remote.call("receive", part.digest, first, part.size, given=_blocks(part, first, note))
        except RemoteError as error:
            raise RemoteError(f"the {part.name}: {error}") from None


def deploy_to(
    remote: Remote, release: Release, secret: bytes, progress: Progress, *, dry_run: bool, bench: bool
) -> Outcome:
    try:
        survey = remote.survey(*(part.digest for part in release.parts))
    except RemoteError as error:
        return Outcome(str(error), None, failed=True)
    if (_version(survey), survey["running"], survey["key"]) == (
        release.version,
        release.version,
        sha256(secret).hexdigest(),
    ):
        return Outcome("up to date", release.version)
    if refusal := _refusal(survey, bench):
        return Outcome(refusal, _version(survey), failed=True)
    missing = {part: min(int(survey[part.digest]), part.size) for part in release.parts if part.digest in survey}
    sent = [part.name for part in missing], sum(part.size - first for part, first in missing.items())
    if dry_run:
        return Outcome(f"would switch to {release.version}", _version(survey), False, *sent)
    try:
        _send(remote, missing, progress)
        progress(remote.member.id, "testing and switching", sent[1], sent[1])
        remote.call(
            "install",
            release.version,
            release.stamp,
            release.settings[remote.member.id],
            "--bench" * bench,
            given=[secret],
        )
    except RemoteError as error:
        return _failure(remote, error)
    return Outcome("deployed", release.version, False, *sent)


def roll_back(remotes: Sequence[Remote], *, newest_only: bool, dry_run: bool, bench: bool) -> dict[int, Outcome]:
    """With `newest_only`, a drone that the last deployment did not reach stays where it is."""
    surveys = on_each(remotes, Remote.survey)
    known = [survey for survey in surveys.values() if isinstance(survey, dict)]
    newest = _version(max(known, key=lambda survey: int(survey["stamp"]))) if known else None

    def back(remote: Remote) -> Outcome:
        if isinstance(survey := surveys[remote.member.id], RemoteError):
            return Outcome(str(survey), None, failed=True)
        if newest_only and len(known) < len(surveys):
            why = "left alone, since one that does not answer may have a newer version. Name drones with --drone"
            return Outcome(why, _version(survey), failed=True)
        if newest_only and _version(survey) != newest:
            return Outcome("left alone, since it never got the newest version", _version(survey))
        if refusal := "it has no earlier version" if survey["previous"] == "none" else _refusal(survey, bench):
            return Outcome(refusal, _version(survey), failed=True)
        if dry_run:
            return Outcome(f"would go back to {_version(survey, 'previous')}", _version(survey))
        try:
            remote.call("roll_back", "--bench" * bench)
        except RemoteError as error:
            return _failure(remote, error)
        return Outcome("rolled back", _version(survey, "previous"))

    return on_each(remotes, back)  # type: ignore[return-value]
