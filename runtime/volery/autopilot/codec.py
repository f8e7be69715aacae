"""MAVLink 2 frames, through pymavlink."""

from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

__all__ = ["Codec", "Message", "mavlink"]

Message = Any


class Codec:
    """`send.NAME_send(...)` queues a message, and `take` gives the bytes that are queued."""

    def __init__(self, system: int, component: int) -> None:
        self._queued: list[bytes] = []
        self.send: Any = mavlink.MAVLink(self, system, component)
        self.send.robust_parsing = True
        self.undecodable = 0

    def write(self, frame: bytes) -> None:
        """pymavlink calls this."""
        self._queued.append(frame)

    def take(self) -> bytes:
        queued, self._queued = self._queued, []
        return b"".join(queued)

    def decode(self, data: bytes) -> list[Message]:
        messages = (self.send.parse_buffer(data) or []) if data else []
        sound = [message for message in messages if message.get_msgId() >= 0]
        self.undecodable += len(messages) - len(sound)
        return sound
