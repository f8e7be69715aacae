"""Fetches a drone's flight logs. Nothing is deleted, there or here."""

import shutil
from hashlib import file_digest
from itertools import count
from pathlib import Path

from volery.record.shelf import is_log
from volery_ground.deploy.remote import Remote, RemoteError
from volery_ground.deploy.rollout import Outcome, Progress


def _digest(path: Path) -> str | None:
    if not path.exists():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _extend(remote: Remote, name: str, size: int, partial: Path) -> None:
    with partial.open("ab") as file, remote.calling("send_log", name, file.tell(), size) as (_, outlet):
        shutil.copyfileobj(outlet, file)


def _fetch(remote: Remote, path: Path, size: int, digest: str) -> None:
    """It goes on from what is here. If that proves to be another flight's log, that is kept under a new name."""
    partial, grown = path.with_name(f"{path.name}.partial"), path.exists()
    if grown:
        shutil.copyfile(path, partial)
    resumed = partial.exists()
    _extend(remote, path.name, size, partial)
    if resumed and _digest(partial) != digest:
        partial.unlink()
        grown = False
        _extend(remote, path.name, size, partial)
    if _digest(partial) != digest:
        partial.unlink()
        raise RemoteError(f"{path.name} arrived corrupt. Fetch the logs again")
    if path.exists() and not grown:
        names = (path.with_name(f"{path.stem}.older-{number}{path.suffix}") for number in count(1))
        path.rename(next(name for name in names if not name.exists()))
    partial.replace(path)


def collect_from(remote: Remote, folder: Path, progress: Progress) -> Outcome:
    """The newest first."""
    folder, fetched, done = folder / f"drone-{remote.member.id}", [], 0
    try:
        listed = [
            line for line in remote.call("list_logs") if len(line) == 3 and is_log(line[0]) and line[1].isdecimal()
        ]
        wanted = [
            (folder / name, int(size), digest) for name, size, digest in listed if _digest(folder / name) != digest
        ]
        total = sum(size for _, size, _ in wanted)
        for path, size, digest in reversed(wanted):
            progress(remote.member.id, path.name, done, total)
            folder.mkdir(parents=True, exist_ok=True)
            _fetch(remote, path, size, digest)
            fetched.append(path.name)
            done += size
    except RemoteError as error:
        return Outcome(str(error), None, True, fetched, done)
    return Outcome(f"{len(fetched)} new files, of {len(listed)}", None, False, fetched, done)
