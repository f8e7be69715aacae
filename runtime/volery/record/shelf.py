"""One drone's logs in a folder. They are numbered, since a board's date may be wrong."""

import re
from pathlib import Path

DEFAULT_LIMIT_MB, LEAST_LIMIT_MB = 2000, 4
_NAME = re.compile(r"drone-(\d+)-(\d+)\.(mcap|tlog)")


def is_log(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def logs_in(folder: Path, drone_id: int | None = None) -> list[Path]:
    """The oldest first. Other files are not ours, and are never touched."""
    named = [(found, path) for path in folder.glob("drone-*") if (found := _NAME.fullmatch(path.name))]
    return [
        path for _, path in sorted((int(found[2]), path) for found, path in named if drone_id in (None, int(found[1])))
    ]


class Shelf:
    def __init__(self, folder: Path, drone_id: int, most_bytes: int) -> None:
        self._older, self._most_bytes = {path: path.stat().st_size for path in logs_in(folder, drone_id)}, most_bytes
        number = int(list(self._older)[-1].stem.rpartition("-")[2]) + 1 if self._older else 1
        self.next_path, self._older_bytes = folder / f"drone-{drone_id}-{number:04}.mcap", sum(self._older.values())

    def make_room(self, needed_bytes: int) -> None:
        while self._older and self._older_bytes + needed_bytes > self._most_bytes:
            oldest = next(iter(self._older))
            oldest.unlink(missing_ok=True)
            self._older_bytes -= self._older.pop(oldest)
