"""Amplitude, frequency and phase against time, in `cut.plot()` and `describe -o`."""

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.signals.examination import examine
from gnuradio.afterglow.signals.traces import traces_of
from matplotlib import image
from matplotlib.figure import Figure
from packets import BAUD, RATE, fsk, in_noise, qpsk
from pytest import approx

CENTER = 433e6


def traces_for(samples, rate=RATE):
    return traces_of(samples, rate, CENTER, 2.0, examine(samples, rate, CENTER, 2.0))


def at(traces, name, times):
    return np.array([traces.mean(name, time, time) for time in times])


@pytest.mark.parametrize("count", [300, 4000])
def test_the_bits_of_fsk_lie_at_the_ticks_from_the_first_on_and_noise_is_left_out(count):
    packet, bits = fsk(count)
    traces = traces_for(in_noise(packet, 130e3))
    assert traces.carrier == approx(CENTER + 130e3, abs=300)
    numbers = (traces.ticks - 2.01) * BAUD - 0.5
    np.testing.assert_allclose(numbers, np.rint(numbers), atol=0.15)
    assert (np.diff(np.rint(numbers)) == 1).all() and len(numbers) > count - 12
    np.testing.assert_allclose(
        at(traces, "frequency", traces.ticks), 20e3 * bits[np.rint(numbers).astype(int)], atol=3e3
    )
    assert np.isnan(traces.frequency[:9900]).all() and np.isfinite(traces.frequency[10_100:-10_100]).all()
    assert traces.mean("amplitude", 2.011, 2.02) == approx(0.03, rel=0.02)
    assert traces.scale("frequency", *traces.extent) == approx((-27e3, 27e3), abs=4e3)


@pytest.mark.parametrize("packet", [fsk(300)[0], qpsk(300)], ids=["FSK", "QPSK"])
@pytest.mark.parametrize("margin", [1000, 50_000])
def test_a_bursts_edges_are_found_within_a_symbol(packet, margin):
    start = 2 + margin / RATE
    assert traces_for(in_noise(packet, 130e3, margin)).burst == approx((start, start + 0.03), abs=0.7 / BAUD)


def test_noise_and_a_signal_that_is_cut_off_have_no_length():
    samples = in_noise(fsk(300)[0], 130e3)
    for part in (samples[:9000], samples[:30_000], samples[20_000:], np.zeros(1000, np.complex64)):
        assert traces_for(part).burst is None


def test_psk_at_two_samples_a_symbol_is_interpolated_and_rests_on_four_phases():
    packet = qpsk(600)[::50]
    traces = traces_for(in_noise(packet, 1e3 * 50, margin=200), RATE / 50)
    assert traces.values_per_sample >= 4 and len(traces.ticks) > 580
    np.testing.assert_allclose(at(traces, "phase", traces.ticks) % 90, 45, atol=20)


def test_real_samples_show_their_signal_without_its_mirror_image():
    packet, bits = fsk(300)
    traces = traces_for(in_noise(packet, 50e3).real.astype(np.complex64))
    numbers = np.rint((traces.ticks - 2.01) * BAUD - 0.5).astype(int)
    assert len(numbers) > 280
    np.testing.assert_allclose(at(traces, "frequency", traces.ticks), 20e3 * bits[numbers], atol=4e3)


def test_a_drift_at_key_up_can_be_read():
    times = np.arange(100_000) / RATE
    drift = 3e3 * np.exp(-times / 0.01)
    traces = traces_for(in_noise(0.03 * np.exp(2j * np.pi * np.cumsum(drift) / RATE), -200e3))
    for time in (0.002, 0.01, 0.03, 0.09):
        read = traces.carrier + traces.mean("frequency", 2.01 + time - 5e-4, 2.01 + time + 5e-4)
        assert read == approx(CENTER - 200e3 + 3e3 * np.exp(-time / 0.01), abs=25)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [[1], [0] * 100, [1, np.nan, np.inf, 1j] * 50, [1e-30, 1e-30j] * 100])
def test_odd_samples_are_drawn(samples):
    figure = Figure()
    afterglow.Cut(np.array(samples, np.complex64), 1e3, 0, 0).plot(figure.add_subplot())
    figure.savefig("/dev/null", format="png")
    assert np.isfinite([ax.get_ylim() for ax in figure.axes]).all()


def test_a_plot_stays_in_the_room_of_its_axes_and_shares_one_time_axis():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    loose = figure.add_axes((0.6, 0.6, 0.3, 0.3))
    for ax, packet, count in ((left, qpsk(400), 4), (loose, fsk(300)[0], 3)):
        room = ax.get_position().padded(1e-9)
        before = set(figure.axes)
        assert afterglow.Cut(in_noise(packet, 0), RATE, CENTER, 0).plot(ax) is ax
        parts = [ax, *(each for each in figure.axes if each not in before)]
        assert len(parts) == count and all(room.count_contains(each.get_position().corners()) == 4 for each in parts)
        assert [each.get_ylabel() for each in parts[:3]] == ["Amplitude", "Frequency (kHz)", "Phase (°)"]
        ax.set_xlim(0.01, 0.012)
        assert parts[2].get_xlim() == (0.01, 0.012)
    assert loose.get_title("left").startswith("2FSK, 10 kBd, ±20 kHz, at 43") and not right.has_data()


def test_describe_draws_a_picture_but_never_over_a_recording(command, tmp_path):
    afterglow.Cut(in_noise(fsk(300)[0], 130e3, margin=100_000), RATE, CENTER, 0).save(tmp_path / "air")
    status, printed, said = command("describe", "air.sigmf-meta", "-o", "inside.png")
    assert status == 0 and printed.startswith("2FSK, 10 kBd") and "saved inside.png" in said
    picture = image.imread(tmp_path / "inside.png")
    is_trace = picture[..., 2] - picture[..., 0] > 0.4
    assert all(third.sum() > 1000 for third in np.array_split(is_trace, 3))
    assert "must name a .png file" in command("describe", "air.sigmf-meta", "-o", "air.sigmf-data")[2]
