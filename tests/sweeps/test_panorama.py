"""`sweep` and `settle_time`, against the float64 model and against scenes with a known truth."""

import itertools
import math
import tracemalloc

import model
import numpy as np
import pmt
import pytest
from assembled import SessionAnalyzer
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow import measure
from gnuradio.afterglow.analysis.sweep_report import sweep_report
from gnuradio.afterglow.core.commands import Configure
from pytest import approx
from streams import tag
from support import busy, flat, noise, quantised, tone

RATE = 2e6
CARRIERS = {91.2345e6: -20, 94.3001e6: -30, 100e6: -25}


def heard(center, count, carriers=CARRIERS, seed=0):
    near = (
        tone(count, (hertz - center) / RATE, level) for hertz, level in carriers.items() if abs(hertz - center) < 0.95e6
    )
    return sum(near, noise(count, -60, round(center) + seed))


def swept(analyzer, centers, passes=3, count=20_000, junk=0, carriers=CARRIERS):
    for seed, center in itertools.product(range(passes), centers):
        analyzer.set_center_frequency(center)
        analyzer.feed(np.append(np.ones(junk), heard(center, count, carriers, seed)))
    return analyzer.frame()


@pytest.mark.parametrize(
    ("size", "tunings", "correction"), [(64, 3, None), (1024, 12, None), (1024, 3, [(0, 3)]), (8192, 2, None)]
)
def test_against_the_model(device, size, tunings, correction):
    """Each part is the middle three quarters of its tuning, except at the two ends."""
    hop, step, dwell, offset = size // 2, 3 * size // 4, 21 * size // 2, 3 * bool(correction)
    bins = step * (tunings - 1) + size
    settings = dict(fft_size=size, overlap=0.5, average_time=20 * size, persistence=50 * size, waterfall_span=1e9)
    visits = [[busy(dwell, 100 * turn + n) * (1 + turn) for n in range(tunings)] for turn in range(3)]
    visits[1][1][3 * size] = np.nan
    with afterglow.Analyzer(1, sweep=(0, bins / size), correction=correction, **settings) as analyzer:
        for turn, n in itertools.product(range(3), range(tunings)):
            analyzer.set_center_frequency(0.5 + n * 0.75)
            for piece in np.array_split(visits[turn][n], 1 + turn):
                analyzer.feed(piece)
                analyzer.frame()
    frame, width = analyzer.frame(), -(-bins // 4096)
    assert frame.frequencies == approx(np.arange(bins) / size) and (frame.spectra, frame.invalid_spectra) == (
        60 * tunings - 2,
        2,
    )
    assert frame.waterfall_times == approx(np.arange(3) * tunings * dwell)

    for n in range(tunings):
        own = slice(size // 8 * (n > 0), size - size // 8 * (n < tunings - 1))
        place = slice(n * step + own.start, n * step + own.stop)
        power = np.concatenate([model.power_spectra(each[n], size, hop, "blackman-harris")[:, own] for each in visits])
        times = (np.arange(3)[:, None] * tunings * dwell + np.arange(20) * hop).ravel()
        is_valid, power = np.isfinite(power[:, 0]), power * 10 ** (offset / 10)
        power, ages, turns = power[is_valid], times[-1] - times[is_valid], np.arange(60)[is_valid] // 20
        fading = np.exp(-ages / settings["persistence"])
        expected = dict(
            average=power.mean(axis=0), max_hold=power.max(axis=0), peak=(power * fading[:, None]).max(axis=0)
        )
        expected["live"] = np.average(power, axis=0, weights=np.exp(-ages / settings["average_time"]))
        for name, values in expected.items():
            np.testing.assert_allclose(getattr(frame, name)[place], model.decibels(values), atol=0.02, err_msg=name)
        assert np.median(abs(frame.min_hold[place] - model.decibels(power.min(axis=0)))) < 0.01

        columns = slice(-(-place.start // width), place.stop // width)
        peaks = power[:, columns.start * width - place.start :][:, : (columns.stop - columns.start) * width]
        peaks = model.decibels(peaks.reshape(len(power), -1, width).max(axis=2))
        rows = [peaks[turns == turn].max(axis=0) for turn in range(3)]
        np.testing.assert_allclose(frame.waterfall[:, columns], rows, atol=0.02)
        shares = model.density(255 + peaks * 2.55, fading)
        assert np.abs(frame.density[:, columns] - shares).sum(axis=0).mean() < 0.02


@pytest.mark.parametrize("step", [1.5e6, 1.6e6, 1.234_567e6])
def test_carriers_show_once_at_their_level_on_a_floor_with_no_seams(step):
    centers = np.arange(88.7e6, 108.7e6, step)
    carriers = CARRIERS | {(centers[-3] + centers[-4]) / 2 + 300: -35}
    with SessionAnalyzer(RATE, sweep=(88e6, 108e6), settle_time=1e-3) as analyzer:
        frame = swept(analyzer, centers, junk=2000, carriers=carriers)
    *found, other = measure.peaks(frame, 5)
    assert np.array(sorted(found)) == approx(np.array(sorted(carriers.items())), abs=10) and other.level < -83
    assert [level for _, level in sorted(found)] == approx([carriers[each] for each in sorted(carriers)], abs=0.02)
    floor = np.median(frame.average.reshape(-1, 64), axis=1)
    assert np.ptp(floor) < 1 and frame.skipped_samples == 0 and len(frame.waterfall) == 3
    assert measure.band_power(frame, 90e6, 96e6) == approx(10 * math.log10(0.011), abs=0.02)
    assert measure.noise_density(frame, 97e6) == approx(-123, abs=1)
    assert sweep_report(analyzer.session.update())[1:] == approx((len(centers) * 0.011, 0.87 / len(centers)), rel=0.05)


def test_parts_not_yet_visited_are_at_the_floor_and_the_nearer_centre_wins():
    with afterglow.Analyzer(RATE, center_frequency=1e6, sweep=(0, 8e6)) as analyzer:
        analyzer.feed(noise(30_000, -20))
        assert (analyzer.frame().max_hold[1024:] == -200).all() and analyzer.frame().min_hold[:1024].min() > -200
        analyzer.set_center_frequency(2e6)
        analyzer.feed(noise(30_000, -60))
        analyzer.set_center_frequency(1e6)
        analyzer.feed(noise(30_000, -20))
        analyzer.set_center_frequency(50e6)
        analyzer.feed(noise(30_000, 0))
        frame = analyzer.frame()
    assert (
        frame.average[:768].min() > -55 and frame.max_hold[768:1536].max() < -70 and frame.max_hold[1536:].max() == -200
    )
    assert frame.density[:, 1536:].max() == 0 and frame.density[:, :768].sum(axis=0) == approx(1, abs=0.01)


def test_an_offset_leaves_out_the_dc_spike_and_the_edges():
    with afterglow.Analyzer(RATE, sweep=(90e6, 95e6), sweep_offset=420e3) as analyzer:
        for center in np.arange(89.9e6, 95e6, 700e3):
            analyzer.set_center_frequency(center)
            analyzer.feed(heard(center, 9000) + 0.3 + tone(9000, 0.47, -10))
    first, second, other = measure.peaks(frame := analyzer.frame(), 3, trace="max_hold")
    assert (
        (first.level, second.level) == approx((-20, -30), abs=0.05) and other.level < -70 and frame.average.min() > -100
    )


def test_tags_drive_it_as_setters_do():
    centers, sweep = [91e6, 92.5e6, 94e6] * 2, dict(sweep=(90e6, 95e6), settle_time=1e-4, overlap=0.5)
    pairs = quantised(np.concatenate([heard(center, 9000) for center in centers]), np.int16)
    tags = [tag(9000 * n, "rx_freq", pmt.from_double(center)) for n, center in enumerate(centers)]
    flowgraph, sink = gr.top_block(), afterglow.sink_sc16(RATE, follow_tags=True, **sweep)
    flowgraph.connect(blocks.vector_source_s(pairs.ravel().tolist(), False, 2, tags), sink)
    flowgraph.run()
    with afterglow.Analyzer(RATE, **sweep) as analyzer:
        for center, samples in zip(centers, np.split(pairs, 6), strict=True):
            analyzer.set_center_frequency(center)
            analyzer.feed(samples)
    assert sink.frame().spectra == analyzer.frame().spectra == 6 * 16
    np.testing.assert_allclose(sink.frame().waterfall, analyzer.frame().waterfall, atol=0.01)


def test_a_mask_fires_once_for_a_steady_carrier_and_again_for_a_new_one(tmp_path):
    centers = np.arange(88.7e6, 108.7e6, 1.5e6)
    with afterglow.Analyzer(RATE, sweep=(88e6, 108e6)) as analyzer:
        swept(analyzer, centers, 1)
        analyzer.set_trigger(afterglow.MaskTrigger([(88e6, -22), (108e6, -22)], holdoff=0, pre=0, directory=tmp_path))
        swept(analyzer, centers, 2)
        swept(analyzer, centers, 1, carriers={})
        swept(analyzer, centers, 2, carriers=CARRIERS | {105e6: -15})
    events = analyzer.events()
    assert [event.frequency for event in events] == approx([91.2345e6, 91.2345e6, 105e6], abs=1e3)
    assert [event.time for event in events] == approx([0.16, 0.58, 0.67]) and events[0].level == approx(-20, abs=0.1)
    assert np.array_equal(
        np.fromfile(events[0].path.with_suffix(".sigmf-data"), np.complex64), heard(centers[2], 20_000)[:10_000]
    )


def test_a_step_that_comes_with_a_new_level_offset_leaves_the_trigger_armed():
    with SessionAnalyzer(RATE, center_frequency=91e6, sweep=(88e6, 108e6), trigger=flat(-50)) as analyzer:
        analyzer.feed(np.append(heard(91e6, 200_000, {}), heard(91e6, 400_000)))
        analyzer.session.apply(Configure({"center_frequency": 94e6, "level_offset": 3}))
        analyzer.feed(heard(94e6, 20_000))
    assert [event.frequency for event in analyzer.events()] == approx([91.2345e6, 94.3001e6], abs=2e3)


def test_history_its_file_and_emissions(command, application, tmp_path):
    centers, path = np.arange(88.7e6, 108.7e6, 1.5e6), tmp_path / "a.afterglow"
    with afterglow.Analyzer(
        RATE, sweep=(88e6, 108.003e6), rewind=1, history_file=afterglow.HistoryFile(path, 0.01)
    ) as analyzer:
        swept(analyzer, centers, 1, carriers={})
        analyzer.set_detector(afterglow.EmissionDetector())
        swept(analyzer, centers, 3)
        assert analyzer.cut(0.161, 0.169).center_frequency == centers[2]
    with afterglow.open_history(path) as history:
        for picture in (analyzer.spectrogram(0, 0.56, 4), history.spectrogram(0, 0.56, 4)):
            assert picture.levels.max(axis=1)[1:] == approx(-20, abs=0.2) and picture.levels[0].max() < -70
            assert picture.frequencies[picture.levels[1].argmax()] == approx(91.2345e6, abs=6e3) and picture.seen.all()
    emissions = analyzer.emissions()
    emitters = measure.emitters(emissions)
    assert np.array([(each.frequency, each.count) for each in emitters]) == approx(
        np.array([(f, 3) for f in CARRIERS]), abs=50
    )
    assert [each.power for each in emitters] == approx(list(CARRIERS.values()), abs=0.1)
    assert all(
        each.start // 0.01 == (each.stop - 1e-6) // 0.01 or each.stop - each.start < 0.0101 for each in emissions
    )
    assert command("render", path, "-o", "a.png")[0] == 0


def test_it_can_be_switched_on_and_off_and_time_goes_on():
    with afterglow.Analyzer(RATE, center_frequency=91e6, trigger=flat(-22), settle_time=1e-3) as analyzer:
        for sweep in (None, (90e6, 95e6), None):
            analyzer.set_sweep(sweep)
            frame = swept(analyzer, [94e6, 91e6], 1, junk=2000)
            assert measure.peaks(frame, 1, trace="max_hold")[0] == approx((91.2345e6, -20), rel=2e-3)
            assert frame.waterfall.shape[1] == len(frame.frequencies) == (2560 if sweep else 1024)
    assert frame.waterfall_times[-1] > 0.06 and {event.frequency for event in analyzer.events()} == {91_234_375}


def test_the_largest_sweep_and_flat_memory():
    with afterglow.Analyzer(1024, sweep=(0, 2**22), waterfall_span=1) as analyzer:
        analyzer.set_center_frequency(3e6)
        analyzer.feed(tone(2048, 0.25, -20))
        assert measure.peaks(analyzer.frame(), 1)[0] == approx((3e6 + 256, -20), abs=0.01)
    with afterglow.Analyzer(RATE, sweep=(0, 50e6), waterfall_span=0.05) as analyzer:
        swept(analyzer, centers := np.arange(1e6, 50e6, 1.5e6), 2, 2048)
        tracemalloc.start()
        swept(analyzer, centers, 10, 2048)
        grown, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert grown < 7e6  # the density's picture, and ten rows of history


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (dict(sweep=(5, 1)), "sweep must be None or two rising"),
        (dict(sweep=(0, 1e10)), "at most 4,194,304 bins, not 5,120,000"),
        (dict(sweep=(0, 1e7), band=(0, 1e3)), "a sweep cannot have a band"),
        (dict(sweep=(0, 1e7), sweep_offset=1e6), "sweep_offset must"),
        (dict(settle_time=-1), "settle_time must"),
        (dict(spectrum_rate=10), "spectrum_rate is for sink_vf"),
    ],
)
def test_what_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        afterglow.Analyzer(RATE, **settings)
