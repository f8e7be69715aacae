"""Faults that others have met with ZeroMQ (libzmq 4767 and 1199), on real sockets and in real time."""

import contextlib
import selectors
import time

import pytest

from helpers import head_on, hover
from volery import Pilot
from volery.link.keys import new_key_pair
from volery.link.sockets import Link
from volery_sim.hil.radio_cuts import Relays

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize(("outage", "seconds"), [("the reader pauses", 20), ("the link is dead", 30)])
def test_after_an_outage_traffic_resumes_within_two_seconds_and_old_states_are_dropped(outage, seconds):
    keys, (hearer, speaker) = [new_key_pair() for _ in range(2)], (Pilot(head_on(), each) for each in (1, 2))
    with contextlib.ExitStack() as stack:
        ears, mouth = (
            stack.enter_context(Link("tcp://127.0.0.1:*", own, [key.public for key in keys])) for own in keys
        )
        selector, down = stack.enter_context(selectors.DefaultSelector()), False
        relays = Relays(selector, stack)
        relays.is_cut = lambda pair: down and outage == "the link is dead"
        port = relays.add((1, 2), int(mouth.address.endpoint.rpartition(":")[2]))
        ears.connect(mouth.address._replace(endpoint=f"tcp://127.0.0.1:{port}"))

        def is_fresh_after(seconds, *, until_fresh=False):
            end_s = time.monotonic() + seconds
            while (now_s := time.monotonic()) < end_s:
                if packet := hover(speaker, now_s).packet:
                    mouth.send(packet)
                hover(hearer, now_s, [] if down and outage == "the reader pauses" else ears.receive())
                fresh = hearer.drone.peers[1].heard and now_s - hearer.drone.peers[1].time_s < 0.3
                if fresh and until_fresh:
                    break
                while time.monotonic() < now_s + 0.05:
                    for key, _ in selector.select(0.01):
                        key.data()
            return fresh

        assert is_fresh_after(30, until_fresh=True)
        down = True
        assert not is_fresh_after(seconds)
        down, accepted = False, hearer.peers.accepted
        assert is_fresh_after(2, until_fresh=True)
        assert hearer.peers.accepted - accepted <= 16  # none older than the link's patience
        assert hearer.dropped["late_packet"] > 100 or outage == "the link is dead"
