"""A viewer gets what the analyser has."""

import gc
import os
import stat
import threading

import numpy as np
import pytest
from assembled import sensor_and_link
from gnuradio import afterglow, blocks, gr
from pytest import approx
from relay import free_address
from support import TRACES, bursts, busy, flat, noise, tone, wait_until


def caught_up(sensor, analyzer):
    """Both frames, once the viewer's has every row."""
    own = analyzer.frame()

    def is_whole():
        frame = sensor.frame()
        is_alike = (frame.spectra, frame.settings.fft_size) == (own.spectra, own.settings.fft_size)
        return is_alike and np.array_equal(frame.waterfall_times, own.waterfall_times)

    wait_until(is_whole)
    return sensor.frame(), own


def assert_alike(sensor, analyzer):
    frame, own = caught_up(sensor, analyzer)
    for name in TRACES:
        assert np.abs(getattr(frame, name) - getattr(own, name)).max() < 0.05, name
    wait_until(lambda: np.abs(sensor.frame().waterfall - own.waterfall).max(initial=0) <= 0.5)
    assert np.array_equal(frame.frequencies, own.frequencies) and frame.hop == own.hop
    assert np.array_equal(frame.waterfall_centers, own.waterfall_centers) and frame.density.shape == own.density.shape


@pytest.mark.parametrize(
    "settings",
    [
        {},
        dict(fft_size=64, level_offset=-17.3, center_frequency=2.4e9, waterfall_detector="average"),
        dict(fft_size=16384, persistence=np.inf, correction=[(0, 1), (1e5, 9)]),
        dict(band=(1e5, 1.5e5)),
    ],
    ids=str,
)
def test_frames(serve, settings):
    analyzer, address = serve(**settings)
    analyzer.feed(busy(200_000))
    with afterglow.connect(address, 1e8) as sensor:
        assert_alike(sensor, analyzer)
        for seed in range(3):
            analyzer.feed(busy(33_333, seed))
            assert_alike(sensor, analyzer)
        analyzer.set_center_frequency(analyzer.settings.center_frequency + 1e5)
        analyzer.feed(busy(70_000))
        assert_alike(sensor, analyzer)
        analyzer.reset()
        analyzer.set_fft_size(64)
        analyzer.feed(np.zeros(9000))
        assert_alike(sensor, analyzer)
        assert vars(sensor.settings).items() <= vars(analyzer.settings).items()


def test_a_sweep(serve):
    analyzer, address = serve(sweep=(0, 7.3e6))
    with afterglow.connect(address, 1e8) as sensor:
        for step in range(25):
            analyzer.set_center_frequency(0.4e6 + step % 10 * 0.75e6)
            analyzer.feed(busy(9000, step))
        assert_alike(sensor, analyzer)


@pytest.mark.parametrize(("bit_rate", "decibels"), [(1e8, 0.5), (1e6, 1), (150e3, 1.5)])
def test_the_density_keeps_its_levels_and_every_hit(serve, bit_rate, decibels):
    analyzer, address = serve(overlap=0)
    samples = noise(2**19, -30)
    samples[-2048:-1024] += tone(1024, 0.25, -12)
    analyzer.feed(samples)
    own = analyzer.frame()
    with afterglow.connect(address, bit_rate) as sensor:
        wait_until(lambda: abs((own.levels @ (sensor.frame().density - own.density)).mean()) < decibels)
        density = sensor.frame().density
    assert density[own.density > 1 / 512].all() and density[own.levels > -10].max() == 0
    assert density.sum(axis=0) == approx(1, abs=0.02)


def test_events_and_emissions_from_before_and_up_to_the_close(serve, tmp_path):
    """There are more events than the display lists."""
    samples, _ = bursts(1500, 200, 1500, 64)
    analyzer, address = serve(
        fft_size=64, trigger=flat(-30, holdoff=0, post=0), detector=afterglow.EmissionDetector(gap=0)
    )
    analyzer.feed(samples[:2_000_000])
    analyzer.reset()
    with afterglow.connect(address, 1e8) as sensor:
        events = sensor.events()
        analyzer.feed(samples[2_000_000:])
        wait_until(lambda: sensor.frame().noise_floor is not None)
        wait_until(lambda: sensor.frame().noise_floor == approx(analyzer.frame().noise_floor, abs=0.05))
        analyzer.close()
        events, emissions = events + sensor.events(), sensor.emissions()
        assert events == analyzer.events() and len(events) > 1400 and sensor.events() == []
        assert emissions == analyzer.emissions() and len(emissions) > 100 and sensor.frame().lost_events == 0


def test_a_viewers_emissions_know_the_time_that_was_watched(serve):
    def feed_bursts(count):
        """Each lasts 20 ms, and a second passes in all."""
        samples = noise(250_000, -50)
        for start in (50_000, 90_000, 200_000)[:count]:
            samples[start : start + 5000] += tone(5000, 0.25, -20)
        analyzer.feed(samples)

    def has_duty(count):
        emissions.extend(sensor.emissions())
        duties = [emitter.duty for emitter in afterglow.measure.emitters(emissions[-count:])]
        return duties == approx([0.02 * count], rel=0.25)

    analyzer, address = serve(250e3, detector=afterglow.EmissionDetector())
    emissions = []
    with afterglow.connect(address) as sensor:
        feed_bursts(1)
        wait_until(lambda: has_duty(1))
        analyzer.reset()
        feed_bursts(3)
        wait_until(lambda: has_duty(3))
    assert len(emissions) == 4


def test_the_past(serve, tmp_path):
    analyzer, address = serve(rewind=1, level_offset=3, center_frequency=1e8)
    analyzer.feed(samples := busy(300_000))
    with afterglow.connect(address, 1e8) as sensor:
        for keywords in ({}, dict(rows=7, low=99.9e6, high=101e6, detector="average")):
            got, own = (each.spectrogram(0.1, 0.4, **keywords) for each in (sensor, analyzer))
            assert np.abs(got.levels - own.levels).max() <= 0.5 and not own.seen.all()
            assert all(np.array_equal(getattr(got, n), getattr(own, n)) for n in ("times", "frequencies", "seen"))
        assert sensor.cut(0.1, 0.25).samples.tobytes() == samples[100_000:250_000].tobytes()
        got, own = (each.cut(np.float32(0.125), 0.2, 100.1e6, 100.15e6) for each in (sensor, analyzer))
        assert np.array_equal(got.samples, own.samples)
        assert got.save(tmp_path / "a").read_text() == own.save(tmp_path / "b").read_text()
        for ask, words in (
            (lambda: sensor.cut(0.2, 0.5), "can be had from 0 to 0.3 s"),
            (lambda: sensor.cut(0, 9), "at most 8,388,608 samples"),
            (lambda: sensor.cut(0, 0.1, "low"), "^low must"),
            (lambda: sensor.spectrogram(0, 1, 20_000), "at most 16,384"),
            (lambda: sensor.spectrogram(0, 1, detector="least"), "^detector must"),
        ):
            with pytest.raises(ValueError, match=words):
                ask()


def test_viewers_may_only_look(serve):
    analyzer, address = serve()
    before = analyzer.settings
    with sensor_and_link(address) as (sensor, link):
        for act in (lambda: sensor.set_fft_size(64), sensor.reset, lambda: link.ask("configure", changes={})):
            with pytest.raises(PermissionError, match="--allow-control"):
                act()
    assert analyzer.settings is before


def test_control(serve, tmp_path):
    analyzer, address = serve(allow_control=True, trigger=flat(0, directory=tmp_path / "own", max_captures=1))
    (mask := tmp_path / "points.csv").write_text("0,1\n1e9,1\n")
    with afterglow.connect(address) as one, afterglow.connect(address) as other:
        one.set_center_frequency(5e6)
        assert analyzer.settings.center_frequency == one.settings.center_frequency == 5e6
        one.set_correction(mask)
        one.set_trigger(None)
        one.set_trigger(flat(-30))
        one.set_detector(afterglow.EmissionDetector(gap=0.1))
        assert analyzer.settings.trigger == flat(-30, directory=tmp_path / "own", max_captures=1)
        wait_until(lambda: other.settings == one.settings)
        assert (other.settings.trigger, other.settings.correction) == (flat(-30), ((0, 1), (1e9, 1)))
        analyzer.feed(tone(20_000, 0.25, -20))
        wait_until(lambda: [event.level for event in other.events()] == approx([-19], abs=0.05))
        one.reset()
        assert analyzer.frame().spectra == 0

        before = analyzer.settings
        for keyword, value, error in (
            ("fft_size", 1000, ValueError),
            ("band", (0, 1e3), ValueError),
            ("device", "abacus", ValueError),
            ("trigger", flat(0, directory=tmp_path / "new"), PermissionError),
            ("history_file", tmp_path / "new", PermissionError),
            ("serve", None, PermissionError),
        ):
            with pytest.raises(error):
                getattr(one, f"set_{keyword}")(value)
        assert analyzer.settings is before and not (tmp_path / "new").exists()


def test_a_sink_with_two_inputs_is_served_after_its_run_and_until_it_goes():
    def played(*levels):
        flowgraph, sink = (
            gr.top_block(),
            afterglow.sink_c(1e6, inputs=2, serve=afterglow.Server(address, allow_control=True)),
        )
        for number, level in enumerate(levels):
            flowgraph.connect(blocks.vector_source_c(tone(9000, 0.25, level).tolist()), (sink, number))
        flowgraph.run()
        return sink

    address, threads = free_address(), set(threading.enumerate())
    first = played(-10, -20)
    with afterglow.connect(address, input=1) as sensor:
        assert sensor.frame().average.max() == approx(-20, abs=0.05)
        second = played(-30, -40)  # which takes the address over
        wait_until(lambda: sensor.restarts == 1 and sensor.frame().average.max() == approx(-40, abs=0.05))
        sensor.set_level_offset(5)
        assert second.frame(0).average.max() == approx(-25, abs=0.05) and first.settings.level_offset == 0
        with afterglow.connect(address, input=2) as third, pytest.raises(ConnectionError, match="from 0 to 1"):
            third.frame()
        del first, second
        wait_until(lambda: not sensor.is_connected, step=gc.collect)
    wait_until(lambda: set(threading.enumerate()) <= threads)


def test_the_setter_moves_the_service_and_a_bad_address_changes_nothing(serve):
    (analyzer, address), (_, taken) = serve(), serve()
    with pytest.raises(ValueError, match=r"cannot listen on .* in use"):
        analyzer.set_serve(taken)
    with afterglow.connect(address) as sensor:
        assert sensor.settings.sample_rate == 1e6
        analyzer.set_serve(None)
        wait_until(lambda: not sensor.is_connected)
    with afterglow.connect(address, timeout=0.2) as sensor, pytest.raises(TimeoutError, match="no sensor has answered"):
        sensor.frame()
    analyzer.set_serve(address.replace("127.0.0.1", "localhost"))
    assert analyzer.settings.serve.address == address


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "192.0.2.1", "[::]", "eth0", "127.0.0.1.example"])
def test_only_loopback_goes_without_keys(host, monkeypatch):
    monkeypatch.setattr("zmq.Context", None)  # so that nothing can be bound or connected
    with pytest.raises(ValueError, match="needs the sensor's key"):
        afterglow.Server(f"tcp://{host}:5590")
    with pytest.raises(ValueError, match=r"needs the viewer's key|without \*"):
        afterglow.connect(f"tcp://{host}:5590")


@pytest.mark.parametrize(
    "address", ["127.0.0.1:5590", "tcp://127.0.0.1", "tcp://127.0.0.1:0;[::1]:1", "udp://[::1]:1", 5]
)
def test_bad_addresses(address):
    with pytest.raises(ValueError, match="tcp://HOST:PORT"):
        afterglow.Server(address)


def test_a_path_that_is_too_long(serve, tmp_path):
    with pytest.raises(ValueError, match="cannot listen"):
        serve(address=(address := f"ipc://{tmp_path}/{'a' * 120}"))
    with afterglow.connect(address) as sensor, pytest.raises(ConnectionError, match="too long"):
        sensor.frame()


def test_keys(serve, command, tmp_path):
    for name in ("roof", "desk", "guest", "[all]/later"):
        assert command("keys", name)[0] == 0
    assert stat.S_IMODE(os.stat("roof.key_secret").st_mode) == 0o600
    assert "exists already" in command("keys", "roof.key")[2]
    analyzer, address = serve(key="roof.key_secret", viewers=["desk.key", "[all]"])
    analyzer.feed(tone(9000, 0.25, -20))

    def level(name, sensor_key="roof.key", timeout=30):
        with afterglow.connect(
            address, key=name and f"{name}.key_secret", sensor_key=sensor_key, timeout=timeout
        ) as sensor:
            return sensor.frame().average.max()

    assert level("desk") == level("[all]/later") == approx(-20, abs=0.05)
    with pytest.raises(PermissionError, match="does not allow this viewer's key"):
        level("guest")
    with pytest.raises(OSError, match=r"needs? keys|no sensor has answered"):
        level(None, None, 1)
    with pytest.raises(OSError, match=r"check its key|no sensor has answered"):
        level("desk", "guest.key", 1)
    (tmp_path / "[all]" / "guest.key").write_bytes((tmp_path / "guest.key").read_bytes().replace(b"\n", b"\r\n"))
    assert level("guest") == approx(-20, abs=0.05)

    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.key").write_text("public-key")
    for key, viewers, words in (
        ("roof.key", "desk.key", "is a public key"),
        ("roof.key_secret", "empty", "no viewer could connect"),
        ("roof.key_secret", "notes.key", "is not a key"),
        ("roof.key_secret", "missing.key", "no key file"),
        ("roof.key_secret", (), "the viewers' keys"),
    ):
        with pytest.raises(ValueError, match=words):
            serve(key=key, viewers=viewers)
