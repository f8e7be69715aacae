"""The packet: the msgpack array `[version, body]`, whose body is one little-endian record.

Every packet has the same size, whatever the fleet's. The record's layout covers the msgpack envelope too,
so kernels read and write packets in place. docs/formats.md lists the fields.
"""

import struct
from typing import Annotated
from zlib import crc32

import msgpack
import numpy as np

from volery.limits import PLAN_STEPS
from volery.numeric.records import Array, Record, Table, dtype_of, many
from volery.route.observation import SHARED_SIZE

VERSION = 1
WITNESSES, RELAYS, RECEIPTS = 11, 3, 30

NOBODY = 0xFFFF
VELOCITY_STEPS = 8192.0  # a velocity's unit is the vehicle's top speed over this
PLAN_VELOCITY_STEPS = 127.0
AGE_STEPS, AGES_AGO = 16.0, 32767  # a receipt's unit is the broadcast period over 16
NO_PROOF = 255

ARRIVED, UNCOOPERATIVE, GENTLE, GROUNDED = 1, 2, 4, 8  # marks; GENTLE promises to creep for the link's patience

_ENVELOPE_BYTES = 5
_CHECKSUM = struct.Struct("<I")
_INTACT = 0x2144DF1C  # the CRC-32 of any bytes followed by their own CRC-32


class WireState(Record):
    """A drone's motion, and what it promises to do if it is not heard again."""

    packed = True
    drone: Annotated[int, "<u2"]  # its place in the fleet, by rising id
    age_s: Annotated[float, "<f4"]  # before the packet's time
    position: Annotated[Array, "<f4", 3]  # from the centre of the bounds
    velocity: Annotated[Array, "<i2", 3]
    lead_velocity: Annotated[Array, "<i2", 3]
    sigma_m: Annotated[float, "<f4"]
    marks: Annotated[int, "u1"]
    lease: Annotated[int, "u1"]  # in broadcast periods
    proof_age: Annotated[int, "u1"]  # periods since its witnesses were known to have lost it
    witnesses: Annotated[Array, "<u2", WITNESSES]


class Receipt(Record):
    """The newest state that the sender has of another drone."""

    packed = True
    drone: Annotated[int, "<u2"]
    age: Annotated[int, "<i2"]


class Packet(Record):
    packed = True
    envelope: Annotated[Array, "u1", _ENVELOPE_BYTES]
    fleet: Annotated[int, "<u4"]
    time_s: Annotated[float, "<f8"]
    states: Annotated[Table[WireState], WireState, 1 + RELAYS]  # the sender's own, then those it passes on
    receipts: Annotated[Table[Receipt], Receipt, RECEIPTS]
    priority: Annotated[float, "<f4"]
    plan: Annotated[Array, "i1", PLAN_STEPS, 3]  # its claim: the velocity it intends after each plan step
    hidden: Annotated[Array, "i1", SHARED_SIZE]
    checksum: Annotated[int, "<u4"]


PACKET_BYTES = dtype_of(Packet).itemsize
ENVELOPE = msgpack.packb([VERSION, bytes(PACKET_BYTES - _ENVELOPE_BYTES)])[:_ENVELOPE_BYTES]


def only_intact(packets: list[bytes]) -> list[bytes]:
    try:
        return [packet for packet in packets if len(packet) == PACKET_BYTES and crc32(packet) == _INTACT]
    except (TypeError, BufferError):  # one of them is not bytes at all
        return [packet for each in packets for packet in only_intact([each])] if packets[1:] else []


def seal(unsealed: bytes) -> bytes:
    """Add the checksum to all of a packet that comes before it."""
    return unsealed + _CHECKSUM.pack(crc32(unsealed))


class PacketBuffer:
    """Room for packets, seen both as bytes and as records."""

    def __init__(self, capacity: int) -> None:
        self.records = many(Packet, capacity)
        self.bytes = np.asarray(self.records).view(np.uint8).data
        self.bytes[:_ENVELOPE_BYTES] = ENVELOPE

    def fill(self, packets: list[bytes]) -> int:
        """Take whole packets into the first records, and say how many."""
        self.bytes[: len(packets) * PACKET_BYTES] = b"".join(packets)
        return len(packets)

    def first_sealed(self) -> bytes:
        return seal(bytes(self.bytes[: PACKET_BYTES - _CHECKSUM.size]))
