"""Real resolution and typed values in the display, by mouse and keys."""

import json
import re

import numpy as np
import pytest
from gnuradio.afterglow.ui import span
from gnuradio.afterglow.ui.qt import Qt
from pytest import approx
from screen import QTest, at
from support import noise, tone

Key = Qt.Key
RATE, CENTER = 240e3, 100e6
COUNT = round(2.5 * RATE)
TONES = sum(tone(COUNT, hertz / RATE, level) for hertz, level in ((30e3, -40), (30_005, -46), (33e3, -3)))


@pytest.fixture
def shown(bench):
    made = bench(sample_rate=RATE, center_frequency=CENTER, rewind=3)
    made.play(TONES + noise(COUNT, -90))
    return made


def markers(shown):
    """MHz and dB."""
    rows = (" ".join(row[1:]).replace("\N{MINUS SIGN}", "-") for row in shown.widget.readouts.markers)
    return np.array([re.findall(r"-?[\d.]+", row) for row in rows], float)


def assert_reads_both_tones(shown):
    assert 1e6 * markers(shown)[:, 0] - CENTER == approx([30e3, 30_005], abs=0.2)
    assert markers(shown)[:, 1] == approx([-40, -46], abs=0.15)


def test_one_key_resolves_a_zoom_and_one_goes_back(shown):
    state, status = shown.widget.state, shown.widget.status
    shown.press(Key.Key_Return)
    assert "Zoom in further first" in status.warnings and shown.sink.settings.band is None
    shown.type(center="100.03M", span="20k")
    assert shown.sink.settings.band is None and "Return gives more resolution" in status.warnings
    shown.press(Key.Key_Return)
    assert shown.sink.settings.band == approx((CENTER + 20e3, CENTER + 40e3), abs=0.01)
    assert shown.widget.toolbar.fields["resolution"].text() == "58.7 Hz" and "Esc goes back" in status.warnings
    shown.press(*[Key.Key_S] * 9, Key.Key_Enter)
    shown.press(Key.Key_M, Key.Key_M)
    assert_reads_both_tones(shown)
    assert state.frame.max_hold[abs(state.frame.frequencies - CENTER - 30_002.5) > 8].max() < -93
    shown.press(Key.Key_Escape)
    assert state.viewport().span == approx(20e3 / 1.5**9)
    assert shown.widget.toolbar.fields["resolution"].text() == ("58.7 Hz")
    shown.press(Key.Key_Return, Key.Key_0)
    assert shown.sink.settings.band is None and state.viewport().span == RATE and state.frame.spectra


def test_without_kept_samples_it_says_how_long_it_will_take(bench):
    shown = bench(sample_rate=RATE)
    shown.play(TONES[:9000])
    shown.type(center="30k", span="300")
    shown.play(TONES[:120_000])
    assert shown.widget.spectrum.notice == "Collecting the first spectrum: 500 ms of 2.34 s"
    shown.sink.set_center_frequency(1e6)
    shown.settle()
    assert "reaches outside the stream" in shown.widget.spectrum.notice
    shown.press(Key.Key_Escape)
    assert shown.sink.settings.band is None


@pytest.mark.parametrize("is_frozen", [False, True])
def test_the_zoom_pane_has_its_own_resolution(shown, is_frozen):
    state = shown.widget.state
    shown.press(*[Key.Key_Space] * is_frozen, Key.Key_Z, *[Key.Key_D] * 5, Key.Key_Return, *[Key.Key_S] * 6)
    assert state.frame.noise_bandwidth == approx(470, abs=1) and shown.sink.settings.band is None
    assert shown.widget.zoom_spectrum.frame.noise_bandwidth == approx(1.835, abs=0.01)
    shown.press(Key.Key_M, Key.Key_M)
    assert_reads_both_tones(shown)
    shown.press(Key.Key_Escape)
    assert shown.widget.zoom_spectrum.frame is state.frame and shown.session.update().reports["zoom"] is None


def test_the_zoom_pane_follows_the_stream(shown):
    shown.press(Key.Key_Z, Key.Key_Return)
    pane = shown.widget.zoom_spectrum
    shown.press(Key.Key_C)
    assert pane.frame.spectra == 0
    shown.play(tone(48_000, 0.01, -25))
    assert pane.frame.max_hold.max() == approx(-25, abs=0.9) and pane.results.update.time == approx(2.7)
    shown.sink.set_center_frequency(5e6)
    shown.play(tone(48_000, 0.01, -25))
    assert pane.frame.frequencies[pane.frame.max_hold.argmax()] == approx(5e6 + 2400, abs=60)
    shown.sink.reset()
    shown.play(tone(48_000, 0.01, -25))
    assert pane.results.update.time == approx(0.2)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_the_zoom_pane_lacks_the_dc_offset_too(bench, is_frozen):
    shown = bench(rewind=1, remove_dc=True)
    shown.play(tone(200_000, 0.01, -25) + 0.1)
    shown.press(*[Key.Key_Space] * is_frozen, Key.Key_Z, Key.Key_Return)
    shown.settle()
    frame = shown.widget.zoom_spectrum.frame
    low, high = frame.settings.band
    assert low < frame.settings.center_frequency < high and frame.max_hold.max() == approx(-25, abs=0.9)


def test_a_frozen_picture_is_resolved_from_its_own_samples(shown):
    shown.press(Key.Key_Space)
    shown.play(noise(COUNT, -90))
    shown.type(center="100.03M", span="20k")
    for keys in ([Key.Key_Return], [*[Key.Key_S] * 9, Key.Key_Return], [Key.Key_M] * 2):
        shown.press(*keys)
    assert_reads_both_tones(shown)


def test_every_value_can_be_typed(shown):
    state, fields = shown.widget.state, shown.widget.values.fields
    shown.type(start="99.95 MHz", stop="100.05M")
    assert span.edges(state) == approx((99.95e6, 100.05e6), abs=0.01) and fields["span"].text() == "100 kHz"
    shown.type(center="100.1M")
    assert span.edges(state) == approx((100.08e6, 100.12e6), abs=0.01)
    shown.type(span="1M", reference_level="-12.5 dBFS", marker="100.033M", resolution="7.5 kHz")
    assert (state.viewport().span, shown.sink.settings.fft_size, state.viewport().top) == (RATE, 64, -12.5)
    shown.type(band_center="100.033M", band_width="25k", spacing="50k", picture_size="640 x 480")
    assert (*state.config.band, state.config.spacing) == approx((100.0205e6, 100.0455e6, 2), abs=0.01)
    assert state.config.picture_size == (640, 480) and markers(shown)[0, 0] == 100.033
    shown.type(center="100.03M", span="20k", resolution="1 Hz")
    shown.type(span="400")
    assert 0.5 < state.frame.noise_bandwidth <= 1 and state.viewport().span == approx(400)
    shown.press(Key.Key_0)
    assert (shown.sink.settings.band, shown.sink.settings.fft_size) == (None, 64)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("center", "about 5", "is not a number such as"),
        ("center", "433.92M", "outside the stream, which holds 99.88 MHz to 100.12 MHz"),
        ("span", "0", "span above 0"),
        ("span", "0.000001", "at least 0.0114 Hz wide"),
        ("resolution", "-1", "must be None or a number of Hz"),
        ("reference_level", "1e9", "from -1000 to 1000"),
        ("marker", "1e99", "A marker's frequency"),
        ("band_width", "0", "above 0 Hz"),
        ("picture_size", "1x1", "is not a size"),
    ],
)
def test_a_bad_value_changes_nothing_and_says_why(bench, name, text, words):
    shown = bench(sample_rate=RATE, center_frequency=CENTER)
    before = shown.sink.settings, shown.widget.state.config
    shown.type(**{name: text})
    assert words in shown.widget.status.warnings and (shown.sink.settings, shown.widget.state.config) == before


def test_return_in_a_field_is_no_command(shown):
    shown.press(*[Key.Key_S] * 9)
    QTest.keyClick(shown.widget.toolbar.fields["db_per_div"], Key.Key_Return)
    shown.type(reference_level="0")
    assert shown.sink.settings.band is None and not shown.widget.values.isVisible()


def test_marker_to_centre_and_to_reference_level(shown):
    shown.press(Key.Key_S, Key.Key_S, Key.Key_Semicolon, Key.Key_Apostrophe)
    viewport = shown.widget.state.viewport()
    assert (viewport.low + viewport.span / 2, viewport.span) == approx((CENTER + 33e3, RATE / 2.25), abs=3)
    assert viewport.top == approx(-3, abs=0.03)


def test_a_box_saves_just_its_signal(shown, tmp_path):
    pane = shown.widget.waterfall
    shown.press(Key.Key_I)
    shown.drag(pane, at(pane, 0.615, 0.1), at(pane, 0.631, 0.3))
    shown.use_file("save_box", tmp_path / "box")
    meta, box = json.loads((tmp_path / "box.sigmf-meta").read_text()), shown.widget.state.lookback.box
    assert meta["captures"][0]["core:frequency"] == approx((box.low + box.high) / 2, abs=0.01)
    assert 1 <= meta["global"]["core:sample_rate"] / (box.high - box.low) <= 2.5
    power = np.mean(np.abs(np.fromfile(tmp_path / "box.sigmf-data", np.complex64)) ** 2)
    assert 10 * np.log10(power) == approx(-39.03, abs=0.1)


@pytest.mark.parametrize("change", [dict(sweep=(0, 3e6)), dict(sample_rate=1e14)], ids=str)
def test_a_resolved_pane_outlives_settings_that_allow_it_no_band(bench, change):
    shown = bench(rewind=1)
    shown.play(tone(100_000, 0.01, -20))
    shown.widget.state.set_config(pane_shown=True, pane_resolved=True)
    shown.widget.state.lookback.show(0.02, 0.08)
    shown.settle()
    assert shown.widget.state.lookback.zoom_stretch
    shown.widget.state.configure(rewind=0, **change)
    shown.widget.refresh()
    assert not shown.session.update().problem and not shown.widget.state.lookback.zoom_stretch
