"""Cursor, markers, band, zoom pane, colours and files, driven as a user drives them."""

import json
import math
import re

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.ui import theme
from gnuradio.afterglow.ui.config import COLOURS, DisplayConfig
from gnuradio.afterglow.ui.qt import QImage, QMessageBox, QPoint, Qt
from gnuradio.afterglow.ui.view_file import load_view
from pytest import approx
from screen import QTest, at, plot_of, waterfall_levels
from support import ROOT, noise, script, tone

TONES = tone(100_000, 0.2003, -10) + tone(100_000, -0.1, -30) + tone(100_000, 0.35, -45) + noise(100_000, -50)


def numbers(text):
    return [float(found) for found in re.findall(r"-?\d[\d.]*(?:e-\d+)?", text.replace("\N{MINUS SIGN}", "-"))]


def marker(shown, index):
    return numbers(" ".join(shown.widget.readouts.markers[index][1:]))


def test_the_cursor_reads_frequency_level_and_density(bench):
    shown = bench((1300, 1000), center_frequency=100e6, persistence=math.inf)
    shown.play(np.concatenate([tone(100_000, 0.25, -40), np.zeros(300_000)]))
    pane = shown.widget.spectrum
    readings = []
    for dy in range(-2, 3):
        shown.hover(pane, at(pane, 768.5 / 1024, 0.4) + QPoint(0, dy))
        readings.append(numbers(pane.cursor_text))
    assert max(readings, key=lambda each: each[2]) == [
        approx(100.25, abs=0.001),
        approx(-40, abs=0.3),
        approx(25, abs=0.3),
    ]


@pytest.mark.parametrize(("direction", "place"), [("down", (0.25, 0.6)), ("up", (0.25, 0.4)), ("left", (0.4, 0.75))])
def test_the_cursor_reads_rows_from_before_a_retune_while_frozen(bench, direction, place):
    shown = bench(center_frequency=100e6, waterfall_span=1, fft_size=64)
    shown.choose(f"direction={direction}")
    shown.play(tone(250_000, 0.25, -20))
    shown.sink.set_center_frequency(100.5e6)
    shown.play(noise(500_000))
    shown.press(Qt.Key.Key_Space)
    shown.play(noise(300_000))

    pane = shown.widget.waterfall
    half_bin = (0, -0.008) if direction == "left" else (0.008, 0)
    across, down = np.add(place, half_bin)
    levels = waterfall_levels(pane)
    assert levels[int(down * len(levels)), int(across * levels.shape[1])] == approx(-20, abs=0.5)
    shown.hover(pane, at(pane, across, down))
    assert numbers(pane.cursor_text) == approx([100.25, -20, 0.15, 0.6], abs=0.01)


def test_peak_search_next_peak_delta_and_noise(bench):
    shown = bench(center_frequency=100e6)
    shown.play(TONES)
    shown.press(Qt.Key.Key_P)
    assert marker(shown, 0) == [approx(100.2003, abs=1e-4), approx(-10, abs=0.03)]
    shown.choose("add_marker")
    assert marker(shown, 1) == [approx(99.9, abs=1e-4), approx(-30, abs=0.03)]
    shown.press(Qt.Key.Key_N, Qt.Key.Key_X)
    assert marker(shown, 1) == approx([149.7, -35], abs=0.1)
    shown.press(Qt.Key.Key_N)
    assert "no weaker peak" in shown.widget.status.warnings

    QTest.mouseClick(
        shown.widget.spectrum,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.ControlModifier,
        at(shown.widget.spectrum, 0.1),
    )
    shown.press(Qt.Key.Key_O)
    assert marker(shown, 2) == [approx(99.6, abs=0.002), approx(-110, abs=0.5)]
    assert shown.widget.readouts.markers[2][2].endswith("dBFS/Hz")
    shown.press(Qt.Key.Key_K, Qt.Key.Key_Delete)
    assert len(shown.widget.readouts.markers) == 2
    shown.press(*[Qt.Key.Key_M] * 7)
    assert "8 markers already" in shown.widget.status.warnings


def test_a_noise_marker_on_a_carrier_says_why_it_has_no_reading(bench):
    shown = bench()
    shown.play(TONES)
    shown.press(Qt.Key.Key_P, Qt.Key.Key_O, Qt.Key.Key_M, Qt.Key.Key_X)
    assert [row[2] for row in shown.widget.readouts.markers] == ["signal too near"] * 2


def test_a_band_at_the_edge_reads_its_one_neighbour_and_its_power_has_a_scale_of_its_own(bench):
    shown = bench()
    shown.play(noise(200_000, 0))
    shown.drag(
        shown.widget.spectrum, *(at(shown.widget.spectrum, x) for x in (0.1, 0.4)), Qt.KeyboardModifier.ShiftModifier
    )
    assert re.fullmatch("Adjacent \N{EM DASH} / .?0.[012] dBc", shown.widget.readouts.band[3])
    assert 0 < shown.widget.zero_span.viewport.top - shown.widget.zero_span.series.levels.max() < 7


def test_a_marker_is_drawn_dragged_and_follows(bench):
    shown = bench((900, 720), average_time=0.001)
    pane = shown.widget.spectrum
    shown.play(tone(50_000, 0.25, -30))
    shown.press(Qt.Key.Key_F)
    shown.play(tone(50_000, -0.25, -30))
    assert marker(shown, 0) == approx([-250, -30], abs=0.05)
    rows, columns = np.nonzero((plot_of(pane) == theme.DARK.marker.getRgb()[:3]).all(axis=2))
    assert (columns.mean() / pane.plot.width(), rows.max() / pane.plot.height()) == approx((0.25, 0.3), abs=0.015)

    shown.drag(pane, at(pane, 0.25), at(pane, 0.6))
    shown.play(tone(5000, 0.25))
    assert marker(shown, 0)[0] == approx(100, abs=2)
    shown.sink.set_center_frequency(1e9)
    shown.play(tone(5000, 0.25))
    assert shown.widget.readouts.markers[0][2] == "\N{EM DASH}"


def test_a_band_reads_live(bench):
    shown = bench(average_time=0.01)
    pane = shown.widget.spectrum
    shown.play(noise(200_000, -20) + tone(200_000, 0.2, -3))
    shown.choose("mark_band")
    shown.drag(pane, at(pane, 0.6), at(pane, 0.4))
    place, power, occupied, adjacent = map(numbers, shown.widget.readouts.band)
    assert (place[0], power[0], occupied[1]) == (approx(200, abs=2), approx(-27, abs=0.2), approx(198, abs=3))
    assert adjacent == approx([0, 24], abs=0.3)
    shown.play(noise(200_000, -30))
    assert numbers(shown.widget.readouts.band[1]) == approx([-37], abs=0.2)
    shown.press(Qt.Key.Key_Backspace)
    assert shown.widget.readouts.isHidden() and shown.widget.zero_span.isHidden()


def test_power_against_time(bench):
    shown = bench((1280, 800), waterfall_span=1)
    count = 900_000
    gate = (np.arange(count) - 50_000) % 113_000 < 40_000
    shown.play(tone(count, 0.2503, -15) * gate + tone(count, -0.2) + noise(count, -60))
    shown.drag(
        shown.widget.waterfall,
        at(shown.widget.waterfall, 0.7),
        at(shown.widget.waterfall, 0.8),
        Qt.KeyboardModifier.ShiftModifier,
    )
    pane = shown.widget.zero_span
    assert numbers(pane.summary) == approx([40, 113], abs=1.1)
    shown.hover(pane, at(pane, 0.1 + 0.183))
    assert numbers(pane.cursor_text) == [approx(-717, abs=3), approx(-15, abs=0.1)]
    lit = (plot_of(pane) == theme.DARK.band.getRgb()[:3]).all(axis=2)
    on = round(pane.viewport.down(-15) * (len(lit) - 1))
    assert lit[on - 1 : on + 2].any(axis=0).mean() == approx(0.32, abs=0.04)


def test_noise_has_no_bursts_and_weaker_bursts_count(bench):
    shown = bench(sample_rate=48e3, fft_size=64, waterfall_span=1)
    time = np.arange(48_000)
    shown.play(noise(48_000))
    shown.drag(
        shown.widget.spectrum,
        at(shown.widget.spectrum, 0.75),
        at(shown.widget.spectrum, 0.765),
        Qt.KeyboardModifier.ShiftModifier,
    )
    assert np.ptp(shown.widget.zero_span.series.levels) > 15 and shown.widget.zero_span.summary == ""
    shown.sink.reset()
    amplitude = np.where(time % 7680 < 1920, 1, 0.3)
    amplitude[time % 1920 >= 480] = 0
    shown.play(tone(48_000, 0.25) * amplitude + noise(48_000, -50))
    assert numbers(shown.widget.zero_span.summary) == approx([10, 40], abs=1.1)


def test_next_peak_visits_equal_tones(bench):
    shown = bench()
    visited = set()
    shown.play(sum(tone(20_000, n / 16, -20) for n in (-3, 1, 2, 5)))
    for key in (Qt.Key.Key_P, Qt.Key.Key_N, Qt.Key.Key_N, Qt.Key.Key_N):
        shown.press(key)
        visited.add(marker(shown, 0)[0])
    assert visited == {-187.5, 62.5, 125, 312.5}


def test_a_marker_goes_under_a_resting_mouse_after_a_retune(bench):
    shown = bench()
    shown.hover(shown.widget.spectrum, at(shown.widget.spectrum, 0.6))
    shown.sink.set_center_frequency(100e6)
    shown.play(TONES)
    shown.press(Qt.Key.Key_M)
    assert marker(shown, 0)[0] == approx(100.1, abs=0.002)


def test_the_zoom_pane(bench):
    shown = bench()
    picked = []
    shown.widget.frequency_picked.connect(picked.append)
    shown.play(tone(500_000, 0.0625))
    shown.press(Qt.Key.Key_Z, Qt.Key.Key_D, Qt.Key.Key_D, Qt.Key.Key_S)
    pane = shown.widget.zoom_waterfall
    assert (shown.widget.spectrum.viewport.span, pane.viewport.span) == approx((1e6, 0.1e6))
    across = np.nonzero(waterfall_levels(pane) > -0.5)[1].mean() / pane.plot.width()
    assert across == approx(0.5 + 13e3 / pane.viewport.span, abs=0.01)
    QTest.mouseDClick(pane, Qt.MouseButton.LeftButton, pos=at(pane, across))
    assert picked == approx([62.5e3], abs=600)
    marked = (plot_of(shown.widget.spectrum)[-2] == theme.DARK.zoom_band.getRgb()[:3]).all(axis=1)
    assert marked.mean() == approx(0.1, abs=0.01)


@pytest.mark.parametrize("name", COLOURS)
def test_waterfall_colours_grow_steadily_lighter_and_one_spectrum_stands_out(name):
    def luminance(colours):
        return ((colours[:, None] >> np.array([16, 8, 0], np.uint32) & 255) / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722]

    assert (np.diff(luminance(theme.waterfall_colours(name)[::8])) > 0).all()
    black, single = luminance(theme.density_colours(name)[[0, round(255 * theme.SINGLE_SPECTRUM)]])
    assert black < 0.001 and single > 0.03


def test_colours_and_contrast_recolour_the_history(bench):
    shown = bench(waterfall_span=0.1)
    shown.play(tone(200_000, 0.25, -20))
    shown.choose("colours=cividis")
    assert plot_of(shown.widget.waterfall)[50].max(axis=0)[0] < 210
    shown.press(*[Qt.Key.Key_BracketRight] * 4)
    assert plot_of(shown.widget.waterfall)[50].max(axis=0)[0] > 250  # the map's brightest


def test_exports(bench, tmp_path):
    title = '=HYPERLINK("x"), é\n2'
    shown = bench(center_frequency=2.4e9, level_offset=-30, persistence=math.inf, title=title)
    shown.play(TONES)
    for kind in ("png", "csv", "npz"):
        shown.use_file(f"export_{kind}", tmp_path / "my capture")
    frame = shown.sink.frame()

    picture = QImage(str(tmp_path / "my capture.png"))
    assert (picture.width(), picture.text("Title")) == (900, title)
    assert json.loads(picture.text("Description"))["center_frequency"] == 2.4e9

    text = (tmp_path / "my capture.csv").read_text()
    assert "# sample_rate: 1000000.0\n" in text and "HYPERLINK" not in text
    table = np.genfromtxt([line for line in text.splitlines() if line[0] != "#"], delimiter=",", names=True)
    np.testing.assert_array_equal(table["frequency_Hz"], frame.frequencies)
    np.testing.assert_allclose(table["max_hold_dBm"], frame.max_hold, atol=0.001)

    with np.load(tmp_path / "my capture.npz") as saved:
        units, settings = (json.loads(str(saved[name])) for name in ("units", "settings"))
        assert (units["waterfall"], settings["title"], settings["spectra"]) == ("dBm", title, frame.spectra)
        for name in units:
            np.testing.assert_array_equal(saved[name], getattr(frame, name))


def test_exports_hold_what_is_on_show_after_a_change_of_scale(bench, tmp_path):
    shown = bench()
    shown.play(tone(5000, 0.25, -40))
    shown.press(Qt.Key.Key_Up)
    shown.use_file("export_npz", tmp_path / "a")
    with np.load(tmp_path / "a.npz") as saved:
        assert saved["levels"] @ saved["density"][:, 768] == approx(-40, abs=0.2)
    shown.press(Qt.Key.Key_Space, Qt.Key.Key_Up)
    shown.use_file("export_png", tmp_path / "a")
    assert json.loads(QImage(str(tmp_path / "a.png")).text("Description"))["reference_level"] == -20


def test_a_file_that_cannot_be_written_or_read_says_why(bench, tmp_path):
    shown = bench()
    (tmp_path / "notes.json").write_text("[1, 2]")
    for command, path, words in (
        ("export_csv", "missing/a.csv", "Could not write"),
        ("load_view", "notes.json", "format"),
    ):
        shown.use_file(command, tmp_path / path)
        (box,) = (each for each in shown.widget.findChildren(QMessageBox) if each.isVisible())
        assert words in box.text()
        box.close()
    assert shown.widget.state.config == DisplayConfig()


def test_a_view_is_saved_loaded_and_never_restored_unasked(bench, tmp_path):
    first = bench()
    path = tmp_path / "view.json"
    first.play(TONES)
    first.press(
        Qt.Key.Key_Up,
        Qt.Key.Key_Left,
        Qt.Key.Key_4,
        Qt.Key.Key_P,
        Qt.Key.Key_X,
        Qt.Key.Key_Q,
        Qt.Key.Key_S,
        Qt.Key.Key_Z,
        Qt.Key.Key_BracketRight,
    )
    first.choose("colours=viridis")
    first.drag(first.widget.spectrum, QPoint(300, 80), QPoint(400, 80), Qt.KeyboardModifier.ShiftModifier)
    first.use_file("save_view", path)

    second = bench()
    assert second.widget.state.config == DisplayConfig() != first.widget.state.config
    second.use_file("load_view", path)
    for other in (second, bench(view=path)):
        other.play(TONES)
        assert (other.widget.state.config, other.sink.settings) == (first.widget.state.config, first.sink.settings)
        np.testing.assert_array_equal(plot_of(other.widget.waterfall), plot_of(first.widget.waterfall))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stored_view_of_version_1_opens_as_any_editor_saves_it(tmp_path, encoding):
    text = (ROOT / "tests" / "stored" / "view-1.json").read_text()
    (tmp_path / "view").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    config, scale = load_view(tmp_path / "view")
    assert scale == {"reference_level": -20, "db_per_div": 5}
    assert (config.band, config.markers[1].delta, config.pane_zoom.width) == ((433.9e6, 433.95e6), True, 0.1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "its version is 3"),
        ({"colours": "pink"}, "colours must be one of"),
        ({"colors": "viridis"}, "no field 'colors'"),
        ({"db_per_div": 0}, "db_per_div must"),
        ({"markers": [{}]}, "a marker's frequency"),
        ({"markers": [{"frequency": 1}] * 9}, "at most 8"),
        ({"zoom": 3}, "zoom must be an object"),
        ({"band": [2, 1]}, "band must"),
        ({"analysis": {"band": [2, 1]}}, "band must"),
        ({"analysis": {"device": "gpu"}}, "analysis must"),
        ({"analysis": {"correction": "/etc/passwd"}}, "correction point 1 must"),
        ({"reference": {"name": "a", "start": 0, "step": 1}}, "a reference's levels"),
        ({"difference_scale": [0, 0]}, "difference_scale must"),
        ({"picture_size": [10, 10]}, "picture_size must"),
        ({"input": 8}, "input must"),
        ({"traces": ["x" * 2**24]}, "longer than"),
    ],
)
def test_a_bad_view_is_refused_with_its_cause(tmp_path, change, words):
    (tmp_path / "view").write_text(json.dumps({"format": "gr-afterglow view", "version": 1} | change))
    with pytest.raises(ValueError, match=words):
        afterglow.qt_sink_c(1e6, view=tmp_path / "view")


def test_no_value_in_a_view_gives_anything_but_a_message(tmp_path):
    whole = json.loads((ROOT / "tests" / "stored" / "view-1.json").read_text())
    refused = 0
    for name in whole:
        for value in (None, True, -1, math.nan, 10**400, "", [], [[]], [None, {}], {}, {"width": []}):
            (tmp_path / "view").write_text(json.dumps(whole | {name: value}))
            try:
                load_view(tmp_path / "view")
            except ValueError:
                refused += 1
    assert refused > 9 * len(whole)


def test_everything_at_once_fits_a_small_window(bench):
    shown = bench((640, 400))
    shown.play(TONES)
    shown.press(Qt.Key.Key_M, Qt.Key.Key_M, Qt.Key.Key_Z)
    shown.drag(shown.widget.spectrum, QPoint(100, 40), QPoint(130, 40), Qt.KeyboardModifier.ShiftModifier)
    assert (shown.widget.width(), shown.widget.height()) == (640, 400)
    assert min(pane.plot.height() for pane in (shown.widget.spectrum, shown.widget.waterfall)) > 50


@pytest.mark.parametrize("ratio", [1.5, 2])
def test_a_high_dpi_screen_gets_every_pixel(ratio):
    script(
        f"""
        import numpy as np, screen
        from support import tone
        application = screen.QApplication([])
        shown = screen.Bench((640, 400), waterfall_span=0.1)
        shown.play(tone(200_000, 0.25))
        pane = shown.widget.waterfall
        levels = screen.waterfall_levels(pane)[2:-2]
        assert abs(levels.shape[1] - {ratio} * pane.plot.width()) <= 1
        assert all(1 <= count <= 2 for count in (levels > -0.5).sum(axis=1))
        shown.hover(pane, screen.at(pane, np.nanargmax(levels[5]) / levels.shape[1]))
        assert abs(float(pane.cursor_text.split()[0]) - 250) < 3
        shown.widget.state.set_config(traces=("max_hold",))
        shown.press(screen.Qt.Key.Key_C)
        shown.play(np.eye(1, 4096, 2048, dtype=complex)[0])  # a flat spectrum
        trace = np.abs(screen.plot_of(shown.widget.spectrum)[:, 100] - [0xFF, 0xB0, 0x2E]).max(axis=1) < 90
        assert trace.sum() >= 2
        """,
        QT_SCALE_FACTOR=ratio,
    )
