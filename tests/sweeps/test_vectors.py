"""`sink_vf` and `qt_sink_vf`."""

import model
import numpy as np
import pytest
from gnuradio import afterglow, blocks, gr
from pytest import approx
from screen import CLOCK, waterfall_levels
from support import TRACES, busy, flat


def run(sink, vectors):
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_f(np.ravel(vectors).tolist(), False, len(vectors[0])), sink)
    flowgraph.run()
    return sink.frame()


@pytest.mark.parametrize("unit", ["dB", "power"])
def test_a_flowgraphs_own_fft_gives_what_the_model_does(unit):
    samples = busy(128 * 400)
    samples[128 * 77] = np.nan
    power, settings = (
        model.power_spectra(samples, 128, 128, "hann"),
        dict(fft_size=128, waterfall_span=20, persistence=0.3),
    )
    sink = afterglow.sink_vf(64e3, spectrum_rate=500, unit=unit, window="hann", **settings)
    frame = run(sink, 10 * np.log10(power) if unit == "dB" else power)
    expected = model.analyse(samples, 64e3, 0, window="hann", **settings)
    assert (frame.spectra, frame.invalid_spectra, frame.noise_bandwidth) == (399, 1, approx(750))
    for name in TRACES:
        np.testing.assert_allclose(getattr(frame, name), getattr(expected, name), atol=0.001, err_msg=name)
    half_a_step = 1 / 320  # dB, of the codes that rows are kept in
    np.testing.assert_allclose(frame.waterfall, expected.waterfall, atol=0.001 + half_a_step)
    assert frame.waterfall_times == approx(expected.waterfall_times)
    assert np.abs(frame.density - expected.density).sum(axis=0).mean() < 0.002


@pytest.mark.parametrize("size", [75, 1000, 4999])
def test_any_length(size, tmp_path):
    vectors = np.full((50, size), -80.0)
    vectors[30, -2], vectors[:, 3] = -20, -np.inf
    settings = dict(center_frequency=1e9, trigger=flat(-40), history_file=tmp_path / "h", correction=[(0, 2)])
    frame = run(sink := afterglow.sink_vf(size * 1e3, spectrum_rate=10, fft_size=size, **settings), vectors)
    hertz = 1e9 + 1e3 * (size - 2 - size // 2)
    assert frame.frequencies[[size // 2, -2]] == approx([1e9, hertz], abs=1e-3) and frame.max_hold[3] == -200
    assert afterglow.measure.peaks(frame, 1, trace="max_hold")[0] == approx((hertz, -18), abs=1e-3)
    assert sink.events()[0][:4] == approx((30, 3, hertz, -18), abs=0.01)
    assert frame.column_frequencies[frame.waterfall[30].argmax()] == approx(hertz, abs=501)
    with afterglow.open_history(tmp_path / "h") as history:
        for picture in (sink.spectrogram(0, 5, 5), history.spectrogram(0, 5, 5)):
            assert picture.levels.max(axis=1) == approx([-78, -78, -78, -18, -78], abs=0.06)
            assert picture.frequencies == approx(frame.column_frequencies, abs=0.01)


def test_they_can_be_swept():
    sink = afterglow.sink_vf(100, spectrum_rate=1, fft_size=100, sweep=(0, 200), center_frequency=50)
    run(sink, np.full((2, 100), -30.0))
    sink.set_center_frequency(150)
    assert run(sink, np.full((2, 100), -50.0)).average == approx([-30] * 100 + [-50] * 100, abs=1e-3)


def test_the_display(application):
    sink, vectors = afterglow.qt_sink_vf(1e6, spectrum_rate=20, fft_size=300), np.full((100, 300), -80.0)
    (widget := sink.widget()).show()
    vectors[50, 200] = -20
    run(sink, vectors)
    CLOCK.skip_ahead()
    widget.refresh()
    for name in ("search_peak", "narrower", "resolve", "whole_run", "emissions"):
        widget.perform(name)
    assert np.nanmax(waterfall_levels(widget.waterfall)) == approx(-20, abs=1) and widget.status.facts.endswith(
        "Bins of 3.33 kHz"
    )
    assert "Detector needs samples" in widget.status.warnings and widget.readouts.markers[0][1] == "166.7 kHz"
    widget.close()


def test_what_needs_samples_is_refused_by_name(tmp_path):
    needy = dict(band=(0, 1e3), rewind=1, detector=afterglow.EmissionDetector(), overlap=0.5, resolution_bandwidth=1e4)
    sink = afterglow.sink_vf(1e6, spectrum_rate=10)
    for keyword, value in needy.items():
        with pytest.raises(ValueError, match=f"^{keyword} needs samples"):
            afterglow.sink_vf(1e6, spectrum_rate=10, **{keyword: value})
        with pytest.raises(ValueError, match=f"^{keyword} needs samples"):
            getattr(sink, f"set_{keyword}")(value)
    for act, words in (
        (lambda: sink.cut(0, 1), "cut needs samples"),
        (lambda: sink.set_trigger(flat(0, directory=tmp_path)), "directory needs samples"),
        (lambda: sink.set_fft_size(512), "fft_size must stay 1024"),
        (lambda: sink.set_spectrum_rate(None), "spectrum_rate must be given"),
        (lambda: sink.set_unit("volts"), "unit must be one of"),
        (lambda: afterglow.sink_vf(1e6, spectrum_rate=0), "spectrum_rate must"),
        (lambda: afterglow.sink_vf(1e6, spectrum_rate=1, fft_size=10), "fft_size must be from 64"),
        (lambda: afterglow.sink_c(1e6, spectrum_rate=1), "spectrum_rate is for sink_vf"),
    ):
        with pytest.raises(ValueError, match=words):
            act()
