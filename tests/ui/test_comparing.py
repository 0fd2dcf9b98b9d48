"""Inputs, references, small displays, the picture for a report, and views that hold them."""

import json

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.ui import export, report, theme
from gnuradio.afterglow.ui.qt import QImage, Qt
from gnuradio.afterglow.ui.reference_file import load_reference
from pytest import approx
from screen import as_array, plot_of, waterfall_levels
from support import ROOT, analyse, noise, tone

Key = Qt.Key
SIGNAL = noise(100_000, -30) + tone(100_000, 0.25, -20)


def colour_near(pane, level, colours):
    """Which of them a line within 2 dB of that level has, if one runs right across. The density is left out."""
    pane.results.density = None
    rows = np.rint(pane.viewport.down(np.array([level + 2, level - 2])) * pane.plot.height()).astype(int)
    pixels = plot_of(pane)[rows[0] : rows[1]]
    brightest = np.take_along_axis(pixels, pixels.sum(axis=2).argmax(axis=0)[None, :, None], 0)[0].mean(axis=0)
    errors = [
        np.abs(brightest / brightest.max() - each.getRgbF()[:3] / np.max(each.getRgbF()[:3])).sum() for each in colours
    ]
    return np.argmin(errors) if brightest.max() > 120 else None


def text_of(cells):
    return [" ".join(cell.split()).replace("\N{MINUS SIGN}", "-") for cell in cells]


def test_inputs_overlay_and_markers_read_them_all(bench):
    shown = bench(inputs=3, labels=["Dipole", "<b>R&D</b>"], rewind=1)
    shown.play(SIGNAL, SIGNAL / 10, SIGNAL * 10)
    pane = shown.widget.spectrum
    readouts = shown.widget.readouts
    assert [text for text, _ in pane.legend] == ["■ Dipole", "― <b>R&D</b>", "― In 2", "― Peak"]
    assert [colour_near(pane, level, theme.DARK.inputs) for level in (-57, -77, -37, -90)] == [0, 1, 2, None]
    shown.press(Key.Key_P)
    assert text_of(text for _, text in readouts.inputs) == [
        "M1 <b>R&D</b> -40.02 dBFS -20.00 dB",
        "M1 In 2 -0.02 dBFS +20.00 dB",
    ]
    assert np.nanmax(waterfall_levels(shown.widget.waterfall)) == approx(-20, abs=1)
    shown.press(Key.Key_Slash)
    assert np.nanmax(waterfall_levels(shown.widget.waterfall)) == approx(-40, abs=1)
    shown.press(Key.Key_Home)
    shown.choose("input=2")
    assert shown.widget.state.lookback.stretch and shown.widget.state.frame.max_hold.max() == approx(0, abs=0.5)
    assert shown.widget.toolbar.items["input=1"].text() == "<b>R&&D</b>" and "input=3" not in shown.widget.toolbar.items


def test_a_single_shot_stops_on_the_input_that_fired(bench):
    shown = bench(inputs=2, single_shot=True, trigger=afterglow.MaskTrigger([(-1e6, -30), (1e6, -30)]))
    shown.play(SIGNAL / 100, SIGNAL)
    assert shown.widget.state.frozen and shown.widget.state.input == 1


def test_a_reference_measures_a_filter(bench):
    shown = bench(average_time=100)
    shown.press(Key.Key_F4)
    assert "no such trace" in shown.widget.status.warnings
    shown.play(SIGNAL)
    shown.press(Key.Key_F4, Key.Key_C)
    shown.play(np.convolve(SIGNAL, [0.05, 0.05], "same"))
    pane = shown.widget.spectrum
    assert colour_near(pane, -57, [theme.DARK.traces["live"], theme.DARK.reference]) == 1
    shown.press(Key.Key_F5, Key.Key_R)
    shown.type(marker="250k")
    assert text_of(shown.widget.readouts.markers[0][2:]) == ["-23.01 dB"] and pane.viewport.unit == "dB"
    top = np.nonzero((plot_of(pane) > 150).all(axis=2))[0].min() / pane.plot.height()
    assert top == approx(pane.viewport.down(-20), abs=0.01)
    assert shown.sink.settings.reference_level == 0 and shown.widget.waterfall.viewport.top == 0
    shown.sink.set_center_frequency(5e5)  # so half of the span has no reference
    shown.play(SIGNAL)
    assert plot_of(pane)[:, pane.plot.width() // 2 + 20 :].max() < 100 < plot_of(pane).max()
    shown.choose("remove_reference")
    assert pane.viewport.unit == "dBFS"


EXPORTED = {
    "as it is": lambda text: text.encode(),
    "with a mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode("cp1252"),
    "columns reversed": lambda text: "\n".join(
        line if line[0] == "#" else ",".join(line.split(",")[::-1]) for line in text.splitlines()
    ).encode(),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "quoted and padded": lambda text: (
        "".join('"' + line.replace(",", '","') + '",,\n' for line in text.splitlines()).encode() + b",,,\n"
    ),
}


@pytest.fixture(scope="module")
def frame():
    return analyse(SIGNAL, sample_rate=1e6, center_frequency=433.92e6, correction=[(0, 3)])


@pytest.mark.parametrize("saved", EXPORTED)
def test_a_reference_from_an_export(frame, tmp_path, saved):
    path = tmp_path / "before.csv"
    path.write_bytes(EXPORTED[saved](export.as_csv(frame).decode()))
    reference = load_reference(path, "max_hold")
    assert reference.name == "before" and reference.at(frame.frequencies) == approx(frame.max_hold, abs=0.001)


def test_the_export_of_a_release_is_a_reference():
    assert max(load_reference(ROOT / "tests/stored/0f5c085/export.csv", "max_hold").levels) > -40


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2\n3,4\n", "no column frequency_Hz"),
        ("frequency_Hz,peak_dBFS,average_dBFS\n1,2,3\n", "no column for the measured trace"),
        ("frequency_Hz,live_dBFS\n1,2\n2,x\n", "line 3"),
        ("frequency_Hz,live_dBFS\n1,2,5\n2,3,5\n", "line 2"),
        ("frequency_Hz,live_dBFS\n#N/A,2\n2,3\n3,3\n", "line 2"),
        ("frequency_Hz,live_dBFS\n1,2\n", "fewer than two"),
        ("frequency_Hz,live_dBFS\n4.34E+08,1\n4.34E+08,2\n", "digits rounded away"),
        ("frequency_Hz,live_dBFS\n1,nan\n2,nan\n", "no line with|line 2"),
    ],
)
def test_a_bad_reference_is_refused(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=words):
        load_reference(tmp_path / "a.csv", "live")


def test_exports_say_that_a_correction_was_applied(bench, tmp_path):
    shown = bench()
    (tmp_path / "cable.csv").write_text("-1M,2\n1M,4\n")
    shown.use_file("load_correction", tmp_path / "cable.csv")
    shown.play(SIGNAL)
    for kind in ("csv", "npz", "png"):
        shown.use_file(f"export_{kind}", tmp_path / f"a.{kind}")
    text = (tmp_path / "a.csv").read_text()
    saved = np.load(tmp_path / "a.npz")
    assert "# correction: applied" in text and ",correction_dB\n" in text and saved["correction"][768] == 3.25
    assert json.loads(QImage(str(tmp_path / "a.png")).text("Description"))["correction"] == "applied"
    assert "Corrected" in shown.widget.status.facts and "Corrected" in report.caption(shown.widget.state)
    assert saved["average"][768] == approx(-16.75, abs=0.05)


def test_a_small_display_folds_its_controls_and_a_bare_one_has_none(bench):
    shown = bench((480, 300), detector=afterglow.EmissionDetector())
    widget = shown.widget
    shown.play(SIGNAL)
    shown.press(Key.Key_P)
    assert (widget.width(), widget.height()) == (480, 300) and widget.toolbar.menu_button.isVisible()
    assert not any(part.isVisible() for part in (widget.toolbar.buttons["File"], widget.panel))
    assert widget.toolbar.fields["span"].isVisible()
    assert widget.status.facts.startswith("M1  250.00 kHz") and widget.waterfall.plot.height() > 100
    next(item for item in widget.toolbar.menu_button.menu().actions() if item.text() == "Freeze").trigger()
    widget.resize(900, 600)
    shown.settle()
    assert widget.state.frozen and widget.toolbar.buttons["File"].isVisible() and widget.emitter_list.isVisible()
    assert not widget.toolbar.menu_button.isVisible()
    bare = bench(bare=True).widget
    assert bare.splitter.size() == bare.size() and not bare.toolbar.isVisible()


@pytest.mark.parametrize(("name", "size"), [("dark", (800, 500)), ("light", (2400, 1500))])
def test_the_picture_for_a_report(bench, tmp_path, name, size):
    shown = bench(title="A filter")
    shown.play(SIGNAL)
    shown.press(Key.Key_P)
    shown.choose(f"picture_size={size}")
    shown.choose(f"picture_theme={name}")
    before = plot_of(shown.widget.spectrum)
    shown.use_file("export_png", tmp_path / "a.png")
    pixels = as_array(QImage(str(tmp_path / "a.png")))
    colours = theme.THEMES[name]
    assert pixels.shape == (*size[::-1], 3) and tuple(pixels[-1, -1]) == colours.background.getRgb()[:3]
    rows, columns = np.nonzero((pixels == colours.marker.getRgb()[:3]).all(axis=2))
    assert (rows.min() / size[1], rows.max() / size[1]) == approx((0.12, 0.94), abs=0.05)  # the marker and its figures
    assert np.median(columns[rows < size[1] / 2]) / size[0] == approx(0.72, abs=0.02)
    assert "Centre 0 Hz   ·   Span 1 MHz   ·   1024 points, Blackman-Harris   ·   RBW 1.96 kHz" in report.caption(
        shown.widget.state
    )
    assert np.array_equal(plot_of(shown.widget.spectrum), before)


def test_a_view_holds_it_all(bench, tmp_path):
    shown = bench(inputs=2, correction=[(0, 1), (1e6, 2)])
    shown.type(center="250k", span="10k", picture_size="700x400")
    shown.play(SIGNAL, SIGNAL)
    shown.press(Key.Key_Slash, Key.Key_F4, Key.Key_F5, Key.Key_Up, Key.Key_Z, Key.Key_Return)
    shown.use_file("save_view", tmp_path / "view.json")
    started = bench(inputs=2, view=tmp_path / "view.json")
    loaded = bench(inputs=2)
    loaded.use_file("load_view", tmp_path / "view.json")
    for other in (started, loaded):
        assert other.widget.state.config == shown.widget.state.config and other.sink.settings == shown.sink.settings
    assert shown.sink.settings.band and bench(view=tmp_path / "view.json").widget.state.input == 0


def test_the_stored_view_of_version_2(bench):
    shown = bench(inputs=2, view=ROOT / "tests/stored/view-2.json")
    config = shown.widget.state.config
    settings = shown.sink.settings
    assert (settings.band, settings.fft_size, settings.correction) == ((1e5, 1.1e5), 64, ((0, 1.5), (1e6, 2.5)))
    assert (config.input, config.pane_resolved, config.bare, config.picture_size) == (1, True, True, (800, 500))
    assert config.reference.at(np.array([100_500.0])) == [-55] and shown.widget.spectrum.viewport.top == 20
