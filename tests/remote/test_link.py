"""Thin, slow and broken links."""

import bisect
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq
from assembled import SessionAnalyzer
from gnuradio import afterglow
from gnuradio.afterglow.remote.decoder import Decoder
from gnuradio.afterglow.remote.flow import OVERHEAD, Flow
from gnuradio.afterglow.remote.messages import PACKET, Unpacker
from gnuradio.afterglow.remote.snapshot import Snapshot, status_of
from gnuradio.afterglow.remote.viewer import Viewer
from peers import HELLO, raw_socket, send
from pytest import approx
from relay import Relay
from support import flat, hundred_bursts, noise, tone, wait_until

RATE = 250e3


def test_a_hundred_bursts_and_a_cut_through_a_poor_link(serve):
    samples, bins, levels = hundred_bursts(round(14 * RATE))
    analyzer, address = serve(
        RATE, rewind=20, waterfall_span=10, trigger=flat(-45, post=0.01), detector=afterglow.EmissionDetector()
    )
    analyzer.feed(samples[:20_000])
    done, shown = threading.Event(), np.full(1024, -200.0)

    def play():
        for step, piece in enumerate(np.array_split(samples[20_000:], 700)):
            analyzer.feed(piece)
            if step % 200 == 150:
                relay.cut(0.5, silently=step == 350)
            time.sleep(0.02)
        done.set()

    def has_all():
        np.maximum(shown, sensor.frame().waterfall.max(axis=0, initial=-200), out=shown)
        events.extend(sensor.events())
        emissions.extend(sensor.emissions())
        time.sleep(0.1)
        return done.is_set() and min(len(events), len(emissions)) >= 100 and shown[bins] == approx(levels, abs=0.55)

    with Relay(address, 150e3, 0.2) as relay, afterglow.connect(relay.address) as sensor:
        events, emissions = [], []
        sensor.frame()
        threading.Thread(target=play, daemon=True).start()
        cut = ThreadPoolExecutor(1).submit(sensor.cut, 0.01, 0.07)  # which is on its way while the link breaks
        wait_until(has_all, 120)
        assert cut.result().samples.tobytes() == samples[2500:17_500].tobytes()
        assert sensor.frame().max_hold[bins] == approx(levels, abs=0.1) and sensor.restarts == 0
        assert events == analyzer.events() and [event.level for event in events] == approx(levels, abs=0.1)
        assert emissions == analyzer.emissions()


def simulated(bit_rate, seconds, size=lambda flow: flow.packet_bytes, delay=0.2):
    """A sender that always has more, on a link of `bit_rate(time)`. Gives each packet's arrival, lag and bytes."""
    flow, free_at, arrivals, packets = Flow(1e12), 0, [], []
    for now in np.arange(0, seconds, 0.01):
        flow.acknowledge(bisect.bisect(arrivals, now - delay), now, np.inf)
        while flow.free_at <= now:
            flow.send(count := size(flow), now)
            free_at = max(free_at, now) + 8 * (count + OVERHEAD) / bit_rate(now)
            arrivals.append(free_at + delay)
            packets.append((arrivals[-1], arrivals[-1] - now, count + OVERHEAD))
    return np.array(packets).T


@pytest.mark.parametrize(("first", "second"), [(150e3, 150e3), (2e6, 150e3), (150e3, 5e6), (50e3, 1e6)])
def test_the_rate_follows_the_link_and_the_lag_stays_short(first, second):
    arrivals, lags, sizes = simulated(lambda now: first if now < 60 else second, 300)
    for start, stop, bit_rate in ((20, 60, first), (100, 300, second)):
        within = (start < arrivals) & (arrivals < stop)
        assert 8 * sizes[within].sum() / (stop - start) > 0.85 * bit_rate and lags[within].max() < 1.5


@pytest.mark.parametrize(("bit_rate", "frames", "rows"), [(None, 29.5, 1000), (150e3, 4, 100)])
def test_what_fits_in_a_bit_rate(bit_rate, frames, rows):
    """By a clock of the test's own."""
    viewer, decoder, unpacker = Viewer(0, bit_rate), Decoder(), Unpacker()
    viewer.begin_connection({}, None, [], 0)
    packets, message, updates, snapshot = [], b"", [], None

    def put(packet):
        nonlocal message
        packets.append((now, len(packet) - PACKET.size + OVERHEAD))
        message += packet[PACKET.size :]
        if len(message) == PACKET.unpack_from(packet)[3]:
            updates.append((now, decoder.update(unpacker.unpack(message))))
            message = b""
        return True

    with SessionAnalyzer(2e6) as analyzer:
        for step in range(1080):
            if (now := step / 90) and step % 3 == 0:
                analyzer.feed(noise(66_667, seed=step))
                snapshot = Snapshot(update := analyzer.session.update(), status_of(update), None, snapshot)
            viewer.send(snapshot, now, put, may_picture=True)
            viewer.acknowledge(len(packets), now)
    late = [update for time, update in updates if time >= 7]
    assert 8 * sum(size for time, size in packets if time >= 7) / 5 <= (bit_rate or 1e6)
    assert len(late) / 5 >= frames and late[-1].waterfall.rows >= rows and late[-1].time > 11.5
    assert len({update.density for update in late}) >= 10


def test_a_dead_viewer_is_sent_little_and_holds_up_nobody(serve):
    analyzer, address = serve()
    with raw_socket(zmq.DEALER, address) as dead, afterglow.connect(address) as sensor:
        send(dead, **HELLO | {"max_bit_rate": 1e9})
        for seed in range(30):
            analyzer.feed(noise(100_000, seed=seed))
            wait_until(lambda: sensor.frame().spectra == analyzer.frame().spectra)
        assert 0 < sum(len(dead.recv()) for _ in iter(lambda: dead.poll(100), 0)) < 10_000


def test_a_restart_is_noticed_and_no_event_comes_twice(serve, caplog):
    first, address = serve(trigger=flat(-30))
    first.feed(tone(20_000, 0.25, -10))
    with afterglow.connect(address) as sensor:
        sensor.frame()
        first.close()
        wait_until(lambda: not sensor.is_connected)
        second, _ = serve(2e6, address, trigger=flat(-30))
        second.feed(tone(40_000, 0.25, -20))
        wait_until(lambda: sensor.restarts == 1 and sensor.frame().spectra)
        assert sensor.frame().waterfall.max() == approx(-20, abs=0.5) and sensor.settings.sample_rate == 2e6
        assert [event.level for event in sensor.events()] == approx([-10, -20], abs=0.05)
    assert "has restarted" in caplog.text


def test_a_viewer_that_was_forgotten_goes_on(serve, monkeypatch):
    analyzer, address = serve(trigger=flat(-30), rewind=1)
    analyzer.feed(tone(20_000, 0.25, -10))
    with afterglow.connect(address) as sensor:
        assert len(sensor.events()) == 1
        with monkeypatch.context() as patch:
            patch.setattr("gnuradio.afterglow.remote.service._FORGET_SECONDS", -1)
            wait_until(lambda: not sensor.is_connected)
        analyzer.feed(np.append(np.zeros(20_000), tone(20_000, 0.25, -20)))
        assert len(sensor.cut(0, 0.01).samples) == 10_000
        wait_until(lambda: [event.level for event in sensor.events()] == approx([-20], abs=0.05))
