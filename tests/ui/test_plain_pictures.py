"""What keeps the pictures from misleading: fitted colours and scales, the mark of kept samples, and causes."""

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core import sample_ring
from gnuradio.afterglow.core.batcher import Grid
from gnuradio.afterglow.core.settings import Settings
from gnuradio.afterglow.ui import theme
from gnuradio.afterglow.ui.qt import Qt
from pytest import approx
from screen import as_array, at, plot_of
from support import noise, tone

KEY = Qt.Key


def kept_shares(shown):
    """Where the blue bar beside the waterfall begins and ends, as shares of the plot's height."""
    pane = shown.widget.waterfall
    column = as_array(pane.grab().toImage())[:, pane.plot.left() - 3]
    rows = np.flatnonzero((column == theme.DARK.kept.getRgb()[:3]).all(axis=1))
    return tuple((rows[[0, -1]] - pane.plot.top()) / pane.plot.height()) if len(rows) else None


def test_the_waterfall_marks_the_kept_samples_and_their_time_is_changed_in_the_window(bench):
    shown = bench(waterfall_span=1, rewind=0.25)
    shown.play(noise(1_000_000))
    assert kept_shares(shown) == approx((0, 0.25), abs=0.01)
    shown.type(rewind="0.5")
    assert shown.sink.settings.rewind == 0.5 and kept_shares(shown) == approx((0, 0.5), abs=0.01)
    shown.press(KEY.Key_Space)
    assert kept_shares(shown) == approx((0, 0.25), abs=0.01)  # no more had been kept yet
    shown.choose("rewind=0")
    assert shown.sink.settings.rewind == 0 and kept_shares(shown) is None


def test_a_copy_of_the_ring_loses_nothing_to_a_stream_that_stays_behind_it(monkeypatch):
    monkeypatch.setattr(sample_ring, "_SPARE_SAMPLES", 200)
    monkeypatch.setattr(sample_ring, "_COPIED_SAMPLES", 100)
    samples = noise(4000)
    grid = Grid(0, 0.0, 256, Settings(sample_rate=1000))
    ring = sample_ring.SampleRing()
    ring.reserve(rewind=3000)
    fed = [0]

    def feed(count):
        ring.append(samples[fed[0] : fed[0] + count], fed[0], grid, 0.0, None)
        ring.retain()
        fed[0] += count

    class Overwritten:
        """The ring's memory, into which 30 samples come whenever a piece is read."""

        def __getattr__(self, name):
            return getattr(kept.store, name)

        def parts(self, start, end):
            feed(30)
            return kept.store.parts(start, end)

    feed(3000)
    kept = ring.kept()
    copy = kept._replace(store=Overwritten()).copy()
    assert fed == [3900] and [extent[:2] for extent in copy.extents] == [(0, 3000)]
    np.testing.assert_array_equal(np.concatenate(list(copy.read(0, 3000))), samples[:3000])


def open_band(shown):
    shown.type(center="250k", span="4k")
    assert shown.sink.settings.band
    shown.play(noise(500_000, -70, seed=1))


def test_a_narrow_band_is_not_black_and_going_back_restores_the_scale(bench):
    shown = bench(waterfall_span=1, rewind=1)
    shown.play(noise(1_000_000, -70) + tone(1_000_000, 0.25, -60))
    open_band(shown)
    viewport = shown.widget.state.viewport()
    assert viewport.bottom + 10 < np.median(shown.sink.frame().average) < viewport.top
    shown.press(KEY.Key_Escape)
    assert (shown.sink.settings.reference_level, shown.sink.settings.db_per_div) == (0, 10)


@pytest.mark.parametrize("keywords", [{"reference_level": -5}, {}])
def test_a_scale_that_the_user_has_set_stays(bench, keywords):
    shown = bench(waterfall_span=1, rewind=1, **keywords)
    shown.play(noise(1_000_000, -70))
    shown.press(*[] if keywords else [KEY.Key_Up])
    before = shown.widget.state.scale
    open_band(shown)
    assert shown.widget.state.scale == before


@pytest.mark.parametrize("is_set_by_user", [False, True])
def test_the_colours_of_a_loud_band_are_dark_unless_the_user_has_set_them(bench, is_set_by_user):
    shown = bench(waterfall_span=0.3, band=(0, 100e3))
    if is_set_by_user:
        shown.press(KEY.Key_BracketRight)
    shown.play(noise(400_000, 0))
    red = np.median(plot_of(shown.widget.waterfall)[..., 0])
    assert (red > 200) if is_set_by_user else (red < 60)


def test_m_twice_gives_two_places(bench):
    shown = bench()
    shown.play(noise(50_000) + tone(50_000, 0.25, -10))
    shown.hover(shown.widget.spectrum, at(shown.widget.spectrum, 0.25))
    shown.press(KEY.Key_M, KEY.Key_M)
    assert [marker.frequency for marker in shown.widget.state.config.markers] == approx([-250e3, 250e3], abs=2e3)


def test_power_against_time_fills_its_pane(bench):
    shown = bench(waterfall_span=0.5)
    shown.play(tone(500_000, 0.25, -40) * np.repeat(np.tile([1, 3], 5), 50_000).astype(np.float32))
    shown.type(band_center="250k")
    rows = np.flatnonzero((plot_of(shown.widget.zero_span) == theme.DARK.band.getRgb()[:3]).all(axis=2).any(axis=1))
    assert np.ptp(rows) > 0.45 * shown.widget.zero_span.plot.height()


def test_the_overview_shows_a_weak_burst_on_a_band_that_is_full(bench):
    shown = bench(waterfall_span=0.5)
    samples = noise(1_000_000, -50) + sum(tone(1_000_000, each, -20) for each in np.linspace(-0.48, 0.48, 49))
    samples[700_000:710_000] += tone(10_000, 0.11, -40)
    shown.play(samples)
    shown.press(KEY.Key_Home)
    overview = shown.widget.overview
    brightness = as_array(overview.grab(overview.strip).toImage()).sum(axis=2).max(axis=0)
    assert np.flatnonzero(brightness > 400) / len(brightness) == approx(0.705, abs=0.01)
    assert brightness.max() > 400 and np.median(brightness) < 200


def test_grey_says_why(bench):
    shown = bench(waterfall_span=1)
    pane = shown.widget.waterfall

    def cause(across, down):
        shown.hover(pane, at(pane, across, down))
        return pane.cursor_text.partition("no data: ")[2]

    assert cause(0.5, 0.5) == "no spectrum has come yet"
    shown.play(noise(300_000))
    shown.sink.set_center_frequency(500e3)
    shown.play(noise(300_000))
    assert [cause(0.9, 0.1), cause(0.9, 0.5), cause(0.2, 0.9)] == [
        "",
        "outside what was analysed then",
        "before the start",
    ]


def test_a_refused_cut_gives_short_times_that_hold():
    with afterglow.Analyzer(1.024e6, rewind=1) as analyzer:
        analyzer.feed(noise(1_234_567))
        with pytest.raises(ValueError, match=r"from 0\.123 to 0\.624 s: .* can be had from 0\.206 to 1\.205 s$"):
            analyzer.cut(0.1234567, 0.6234567)
        assert len(analyzer.cut(0.206, 1.205).samples)
