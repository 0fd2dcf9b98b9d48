"""A trigger whose window outlasts its `post`, and one within a band."""

import numpy as np
import pytest
from gnuradio import afterglow
from pytest import approx
from support import flat, noise, tone, watch


@pytest.mark.parametrize(
    ("settings", "window"),
    [
        (dict(sample_rate=48e3), 1024),
        (dict(sample_rate=48e3, overlap=0), 1024),
        (dict(sample_rate=2.048e6, fft_size=32768), 32768),
        (dict(sample_rate=1.024e6, band=(98e3, 158e3)), 8192),
    ],
    ids=str,
)
@pytest.mark.parametrize("phase", [0.02, 0.5, 0.97])
def test_the_capture_holds_what_fired_and_the_event_has_its_level(tmp_path, settings, window, phase):
    samples = noise(12 * window, -70)
    start = round((4 + phase) * window)
    samples[start : start + 4 * window] += tone(4 * window, 0.125, -20)
    (event,) = watch(samples, flat(-50, directory=tmp_path), 5, **settings)
    assert event.level == approx(-20, abs=0.05)
    captured = np.fromfile(event.path.with_suffix(".sigmf-data"), np.complex64)
    assert (abs(captured) > 0.05).sum() >= window


def test_a_longer_post_counts_as_it_is(tmp_path):
    (event,) = watch(tone(48_000, 0.125), flat(-50, pre=0, post=0.5, directory=tmp_path), sample_rate=48e3)
    assert event.path.with_suffix(".sigmf-data").stat().st_size == 8 * 24_000


def test_nothing_fires_in_the_skirt_of_a_band():
    settings = dict(sample_rate=1.024e6, band=(100e3, 130e3))
    assert not watch(tone(2**17, 144 / 1024, -20), flat(-50), **settings)
    (event,) = watch(tone(2**17, 129 / 1024, -20), flat(-50), **settings)
    assert (event.frequency, event.level) == approx((129e3, -20), abs=0.05)


def test_a_capture_leaves_out_the_samples_of_a_radio_that_settles(tmp_path):
    with afterglow.Analyzer(1e6, settle_time=0.01, trigger=flat(-30, pre=0.1, directory=tmp_path)) as analyzer:
        analyzer.set_center_frequency(5e6)
        analyzer.feed(np.full(10_000, 9, np.complex64))
        analyzer.feed(tone(20_000, 0.125))
    (event,) = analyzer.events()
    assert abs(np.fromfile(event.path.with_suffix(".sigmf-data"), np.complex64)).max() == approx(1)


def test_the_first_spectrum_fires_after_a_band_that_had_no_samples():
    with afterglow.Analyzer(1.024e6, band=(100e3, 130e3), trigger=flat(-50), rewind=1) as analyzer:
        analyzer.set_band(None)
        analyzer.feed(tone(2**15, 0.125, -20))
    assert [event.sample for event in analyzer.events()] == [0]
