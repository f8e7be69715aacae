import time
from contextlib import ExitStack

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from helpers import altered, head_on, hover, mission
from volery import Pilot
from volery.link.keys import new_key_pair
from volery.link.packet import VERSION, seal
from volery.link.sockets import Link

LOOPBACK = "tcp://127.0.0.1:*"


@pytest.fixture(scope="module")
def packet():
    return hover(Pilot(head_on(), 2), 100.0).packet


@pytest.mark.parametrize("count", [1, 1000])
def test_a_packet_is_versioned_msgpack_within_512_bytes_whatever_the_fleet(count):
    places = [(6 * (index % 32) - 95, 6 * (index // 32) - 95, 30) for index in range(count)]
    packet = hover(Pilot(mission(*zip(places, places, strict=True)), 1), 0.0).packet
    assert len(packet) <= 512
    assert msgpack.unpackb(packet)[0] == VERSION


def test_a_good_packet_brings_the_peers_place_and_hidden_state():
    sender, receiver = Pilot(head_on(), 2), Pilot(head_on(), 1)
    hover(receiver, 0.05, [hover(sender, 0.0).packet])
    assert not receiver.dropped
    assert receiver.drone.peers[1].position == pytest.approx([40, 0, 30])
    assert sender.drone.own.hidden.any()
    assert np.array_equal(receiver.drone.peers[1].hidden, sender.drone.own.hidden)


def test_packets_go_out_at_the_links_rate():
    pilot = Pilot(head_on(link={"rate_hz": 4}), 1)
    assert sum(hover(pilot, 1.7e9 + cycle / 20).packet is not None for cycle in range(200)) == 40


BAD = {
    "truncated": (lambda packet: [packet[:-1]], "malformed"),
    "padded": (lambda packet: [packet + b"\0"], "malformed"),
    "one bit flipped": (lambda packet: [packet[:40] + bytes([packet[40] ^ 1]) + packet[41:]], "malformed"),
    "not bytes": (lambda packet: [None], "malformed"),
    "another version": (lambda packet: [seal(b"\x92\x02" + packet[2:-4])], "foreign"),
    "another fleet": (lambda packet: [hover(Pilot(head_on(safety={"separation": 4}), 2), 100.0).packet], "foreign"),
    "unknown drone": (lambda packet: [altered(packet, lambda fields: fields["states"]["drone"].put(0, 5))], "foreign"),
    "NaN": (lambda packet: [altered(packet, lambda fields: fields["states"]["position"].fill(np.nan))], "non_finite"),
    "infinite": (
        lambda packet: [altered(packet, lambda fields: fields["states"]["sigma_m"].fill(np.inf))],
        "non_finite",
    ),
    "repeated": (lambda packet: [packet, packet], "repeated"),
    "overtaken": (lambda packet: [packet, hover(Pilot(head_on(), 2), 99.9).packet], "late"),
    "old": (lambda packet: [hover(Pilot(head_on(), 2), 90.0).packet], "late"),
    "from the future": (lambda packet: [hover(Pilot(head_on(), 2), 101.0).packet], "early"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_packet_is_dropped_and_counted_and_changes_nothing(packet, kind):
    spoil, reason = BAD[kind]
    packets, pilot, untroubled = spoil(packet), Pilot(head_on(), 1), Pilot(head_on(), 1)
    command, expected = hover(pilot, 100.1, packets), hover(untroubled, 100.1, packets[:-1])
    assert pilot.dropped == {f"{reason}_packet": 1}
    assert command.packet == expected.packet
    assert np.array_equal(command.acceleration, expected.acceleration)


@given(st.lists(st.tuples(st.integers(5, 470), st.integers(0, 255)), max_size=60))
def test_any_bytes_behind_a_good_checksum_leave_the_command_finite(packet, changes):
    mangled, pilot = bytearray(packet[:-4]), Pilot(head_on(), 1)
    for place, value in changes:
        mangled[place] = value
    for cycle in range(4):
        command = hover(pilot, 100.05 + cycle / 20, [seal(bytes(mangled))])
        assert np.isfinite([command.velocity, command.acceleration]).all()


def heard_within(seconds, sender, receiver):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        sender.send(b"state")
        time.sleep(0.01)
        if packets := receiver():
            return packets[0]
    return None


def test_only_keys_on_the_allow_list_can_listen():
    first, second, stranger = new_key_pair(), new_key_pair(), new_key_pair()
    with ExitStack() as stack:
        sender, friend, spy = (
            stack.enter_context(Link(LOOPBACK, keys, [first.public, second.public]))
            for keys in (first, second, stranger)
        )
        plain = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.SUB))
        plain.linger = 0
        plain.subscribe(b"")
        plain.connect(sender.address.endpoint)
        spy.connect(sender.address)
        friend.connect(sender.address)
        assert heard_within(30, sender, friend.receive) == b"state"
        assert heard_within(0.5, sender, lambda: spy.receive() or plain.poll(0)) is None


def test_an_impostor_at_a_peers_address_is_not_heard():
    own, peer, impostor = new_key_pair(), new_key_pair(), new_key_pair()
    with Link(LOOPBACK, own, [peer.public]) as listener, Link(LOOPBACK, impostor, [own.public]) as fake:
        listener.connect(fake.address._replace(public_key=peer.public))
        assert heard_within(0.5, fake, listener.receive) is None


def test_a_secret_key_is_not_printed():
    keys = new_key_pair()
    assert repr(keys.secret) not in repr(keys)
