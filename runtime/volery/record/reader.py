"""Reads a flight log, whole or cut short."""

import contextlib
import json
import struct
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from mcap.exceptions import McapError
from mcap.records import Attachment, Channel, Footer, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import Writer
from pydantic import ValidationError
from zstandard import ZstdError

from volery.errors import InputError
from volery.mission.portable import MAP_PREFIX, MISSION_FILE
from volery.mission.schema import Mission
from volery.policy.bundle import Bundle
from volery.policy.session import providers
from volery.record.entries import (
    BUNDLE_FOLDER,
    DECISION,
    FORMAT_VERSION,
    INPUTS,
    METADATA,
    Decision,
    Inputs,
)
from volery.record.plain import inputs_from_json

MAX_RECORD_BYTES = 1 << 30
_DAMAGE = McapError, ZstdError, struct.error, ValueError, OverflowError, MemoryError


class Log:
    """Use it in a `with` block. It is read from the start each time, so its length costs no memory."""

    def __init__(self, path: Path) -> None:
        self.path, self.metadata, self._attachments = path, dict[str, str](), dict[str, bytes]()
        self._scratch = contextlib.ExitStack()
        self.is_whole = False
        """Known once it has been read to the end: whether it was finished, and is undamaged."""
        for record in self._records():
            if isinstance(record, Metadata) and record.name == METADATA:
                self.metadata = record.metadata
            elif isinstance(record, Attachment):
                self._attachments[record.name] = record.data
            elif isinstance(record, Message):
                break
        if not self.metadata.get("format", "").isdecimal() or not self.metadata.get("drone", "").isdecimal():
            raise InputError(f"{path}: this is not a Volery flight log. Give a .mcap file from a drone's logs folder.")
        if int(self.metadata["format"]) > FORMAT_VERSION:
            raise InputError(f"{path}: a newer Volery wrote this log. Upgrade Volery.")
        if MISSION_FILE not in self._attachments:
            raise InputError(f"{path}: the log ends before its first cycle. Copy it again, or leave it out.")
        self.drone_id = int(self.metadata["drone"])

    def _records(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") as file, contextlib.suppress(*_DAMAGE):
                for record in StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records:
                    self.is_whole |= isinstance(record, Footer)
                    yield record
        except OSError as error:
            raise InputError(f"{self.path}: cannot read it ({error.strerror}). Check the path.") from None

    def _messages(self, *topics: str) -> Iterator[tuple[str, Message]]:
        wanted: dict[int, str] = {}
        for record in self._records():
            if isinstance(record, Message) and record.channel_id in wanted:
                yield wanted[record.channel_id], record
            elif isinstance(record, Channel) and record.topic in topics:
                wanted[record.id] = record.topic

    @cached_property
    def mission(self) -> Mission:
        folder = Path(self._scratch.enter_context(tempfile.TemporaryDirectory()))
        for name, data in self._attachments.items():
            if name.startswith(MAP_PREFIX):
                (folder / Path(name).name).write_bytes(data)
        try:
            return Mission.model_validate_json(self._attachments[MISSION_FILE], context=folder)
        except ValidationError:
            raise InputError(f"{self.path}: the mission in this log is damaged. Copy the log again.") from None

    @cached_property
    def bundle(self) -> Bundle | None:
        names = [name for name in self._attachments if name.startswith(BUNDLE_FOLDER)]
        files = {name.removeprefix(BUNDLE_FOLDER): self._attachments[name] for name in names}
        flown_on = self.metadata.get("provider", "")
        return (
            Bundle(self.path / BUNDLE_FOLDER, files, flown_on if flown_on in providers() else "cpu") if files else None
        )

    def decisions(self) -> Iterator[Decision]:
        return (json.loads(message.data) for _, message in self._messages(DECISION))

    def cycles(self) -> Iterator[tuple[Inputs | None, Decision]]:
        """From the first cycle whose inputs are missing on, they are None: no later one can be replayed."""
        inputs, count = None, 0
        for topic, message in self._messages(INPUTS, DECISION):
            if topic == DECISION:
                yield inputs, json.loads(message.data)
                inputs = None
            elif message.sequence == count:
                inputs, count = inputs_from_json(message.data), count + 1

    def write_whole(self, path: Path) -> None:
        """A copy of all that can be read, finished and indexed."""
        with path.open("wb") as file:
            copy, schemas, channels = Writer(file), dict[int, int](), dict[int, int]()
            copy.start()
            for each in self._records():
                if isinstance(each, Message):
                    copy.add_message(
                        channels[each.channel_id], each.log_time, each.data, each.publish_time, each.sequence
                    )
                elif isinstance(each, Schema) and each.id not in schemas:
                    schemas[each.id] = copy.register_schema(each.name, each.encoding, each.data)
                elif isinstance(each, Channel) and each.id not in channels:
                    channels[each.id] = copy.register_channel(
                        each.topic, each.message_encoding, schemas[each.schema_id]
                    )
                elif isinstance(each, Attachment):
                    copy.add_attachment(each.create_time, each.log_time, each.name, each.media_type, each.data)
                elif isinstance(each, Metadata):
                    copy.add_metadata(each.name, each.metadata)
            copy.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._scratch.close()
