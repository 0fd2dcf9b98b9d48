"""`follow_tags="auto"`, the default: tags that describe the stream are followed, and no result spans a break."""

import numpy as np
import pmt
import pytest
from gnuradio import afterglow, blocks, filter, gr
from gnuradio.afterglow import fosphor
from pytest import approx
from streams import Tap, rx_time, tag
from support import flat, noise, script, tone

RATE = 1e6
CENTER = 100e6
DATE = 1_800_000_000
COUNT = 100 * 1024  # samples, which are 100 spectra if nothing breaks them
BREAK = 50 * 1024 + 500  # a break here costs one spectrum, and so does a gap of whole spectra
JUMP = 10.24  # seconds, which are 10,000 spectra


def tuned(offset, center=CENTER, rate=RATE):
    values = {"rx_freq": center, "rx_rate": rate}
    return [tag(offset, key, pmt.from_double(value)) for key, value in values.items() if value is not None]


def stamped(offset, jump=0.0, rate=RATE):
    whole, fraction = divmod(offset / rate + jump, 1)
    return [rx_time(offset, DATE + int(whole), fraction)]


def new_sink(rate=RATE, **settings):
    return afterglow.sink_c(rate, **dict(center_frequency=CENTER, overlap=0) | settings)


def play(tags, *chain, samples=None):
    """Returns the frame of the chain's last block, by default a new sink."""
    chain = chain or [new_sink()]
    flowgraph = gr.top_block()
    samples = noise(COUNT) if samples is None else samples
    flowgraph.connect(blocks.vector_source_c(samples.tolist(), False, 1, tags), *chain)
    flowgraph.run()
    return chain[-1].frame()


def warnings(caplog):
    return [record.message for record in caplog.records if "tags are ignored" in record.message]


class Radio(Tap):
    """A running flowgraph's source, whose tags the test gives with the samples."""

    def __init__(self, sink):
        super().__init__()
        self.sink = sink
        self.tags = []
        self.flowgraph = gr.top_block()
        self.flowgraph.connect(self, sink)

    def work(self, input_items, output_items):
        count = super().work(input_items, output_items)
        while count and self.tags:
            each = self.tags.pop()
            self.add_item_tag(0, self.nitems_written(0), each.key, each.value)
        return count

    def emit(self, samples, tags=()):
        self.tags = list(tags)
        self.send(samples, self.sink)
        return self.sink.frame()

    def relock(self, change=lambda: None):
        self.flowgraph.lock()
        change()
        self.flowgraph.unlock()
        self.sent = self.sink.nitems_read(0)


@pytest.fixture
def radio():
    source = Radio(new_sink())
    source.flowgraph.start()
    yield source
    source.flowgraph.stop()
    source.flowgraph.wait()


def test_a_signal_is_listed_where_the_radio_was_retuned_to(caplog):
    samples = noise(600_000, -60)
    samples[450_000:470_000] += tone(20_000, 0.125, -20)
    sink = afterglow.sink_c(RATE, center_frequency=CENTER, detector=afterglow.EmissionDetector())
    play(tuned(0) + tuned(200_000, 433e6), sink, samples=samples)
    assert [each.frequency for each in sink.emissions()] == approx([433.125e6], abs=1e3)
    assert not warnings(caplog)


@pytest.mark.parametrize(
    "first",
    [tuned(0, CENTER + 7, RATE + 0.03), tuned(0, rate=None), tuned(3000), tuned(0, rate=None) + tuned(9, center=None)],
    ids=["rounded", "frequency alone", "late", "apart"],
)
def test_first_tags_that_agree(first):
    assert play(first).spectra == 100
    frame = play(first + tuned(BREAK, 433e6, None))
    assert (frame.settings.center_frequency, frame.spectra) == (433e6, 49)


def test_a_rate_alone_is_followed():
    assert play(tuned(0, center=None) + tuned(BREAK, None, 2e6)).settings.sample_rate == 2e6


def test_the_radios_exact_values_are_taken_unless_they_would_cost_results():
    exact = CENTER - 7, RATE - 0.03
    settings = play(tuned(0, *exact)).settings
    assert (settings.center_frequency, settings.sample_rate) == exact
    assert play(tuned(BREAK, *exact)).spectra == 100
    assert play(tuned(0, *exact), new_sink(band=(CENTER, CENTER + RATE / 2))).spectra


@pytest.mark.parametrize("first", [(CENTER + 5e3, RATE), (CENTER, 1.024e6), (433e6, None), (None, 4e6)], ids=str)
def test_first_tags_that_differ_are_ignored_and_named_once(first, caplog):
    frame = play(tuned(0, *first) + stamped(0) + tuned(1000, *first) + stamped(1000) + tuned(BREAK))
    assert (frame.settings.center_frequency, frame.settings.sample_rate, frame.spectra) == (CENTER, RATE, 99)
    assert len(warnings(caplog)) == 1


def test_a_first_tag_in_mid_stream_that_differs_marks_a_retune():
    frame = play(tuned(BREAK, 433e6))
    assert (frame.settings.center_frequency, frame.spectra) == (CENTER, 99)


@pytest.mark.parametrize(
    ("first", "jump", "skipped"),
    [
        (tuned(0), JUMP, 10_240_000),
        (tuned(0), 1e-6, 1),
        (tuned(0), -10, 0),
        ([], JUMP, 10_240_000),
        (tuned(0, 433e6), 10, 0),
        (tuned(0, 433e6), -10, 0),
    ],
    ids=["followed", "one sample", "back", "time alone", "ignored", "ignored and back"],
)
def test_no_spectrum_or_cut_spans_a_jump_in_time(first, jump, skipped):
    sink = new_sink(rewind=20)
    frame = play(first + stamped(0) + stamped(BREAK, jump), sink)
    assert (frame.spectra, frame.skipped_samples) == (99, skipped)
    with pytest.raises(ValueError, match="gap"):
        sink.cut(0.05, 0.06 + skipped / RATE)


@pytest.mark.parametrize("first", [CENTER, 433e6], ids=["followed", "ignored"])
@pytest.mark.parametrize("mark", [tuned(BREAK, 101e6), stamped(BREAK, JUMP)], ids=["retune", "jump"])
def test_a_capture_ends_at_a_break(tmp_path, first, mark):
    samples = noise(COUNT, -60)
    samples[45_000:48_000] += tone(3000, 0.125, -20)
    sink = new_sink(trigger=flat(-40, post=0.03, directory=tmp_path))
    play(tuned(0, first) + stamped(0) + mark, sink, samples=samples)
    (event,) = sink.events()
    captured = np.fromfile(event.path.with_suffix(".sigmf-data"), np.complex64)
    assert np.array_equal(captured, samples[event.sample - 1000 : BREAK])


@pytest.mark.parametrize(
    ("first", "true_rate"),
    [(tuned(0), RATE), ([], RATE), ([], RATE * 1.0005), (tuned(0, 433e6), RATE), (tuned(0, rate=3e6), 3e6)],
    ids=["followed", "time alone", "time alone, drifting", "ignored", "wrong rate"],
)
def test_a_time_on_every_packet_costs_nothing_and_hides_no_jump(first, true_rate):
    offsets = range(0, COUNT, 100)
    steady = [each for offset in offsets for each in stamped(offset, rate=true_rate)]
    sink = new_sink(rewind=1)
    assert play(first + steady, sink).spectra == 100
    assert len(sink.cut(0, 0.1).samples) == 100_000
    jumping = [each for offset in offsets for each in stamped(offset, 0.512 if offset >= BREAK else 0, true_rate)]
    assert play(first + jumping).spectra == 99


@pytest.mark.parametrize("first", [tuned(0, CENTER - 1e6, 7 * RATE), []], ids=["all tags", "time alone"])
def test_behind_a_translating_and_decimating_filter(first):
    def spectra(tags):
        channel = filter.freq_xlating_fir_filter_ccf(7, [1.0], 1e6, 7 * RATE)
        frame = play(first + tags, channel, new_sink(), samples=noise(7 * COUNT + 70))
        assert (frame.settings.center_frequency, frame.settings.sample_rate) == (CENTER, RATE)
        return frame.spectra

    steady = [each for offset in range(0, 7 * BREAK, 1000) for each in stamped(offset, rate=7 * RATE)]
    assert spectra(steady) == 100
    assert spectra(steady + stamped(7 * BREAK, JUMP, 7 * RATE)) == 99
    assert spectra(steady + tuned(7 * BREAK, 433e6, None)) == 99


def test_a_setter_ahead_of_its_tag_leaves_no_ghost(radio):
    radio.emit(tone(5000, 0.25), tuned(0))
    radio.sink.set_center_frequency(433e6)
    radio.emit(tone(5120, 0.25))  # the old band, which was still on its way
    frame = radio.emit(noise(4096, -60), tuned(0, 433e6 + 3))
    assert (frame.settings.center_frequency, frame.spectra) == (433e6, 4) and frame.max_hold.max() < -60


def test_a_repeated_tag_does_not_undo_a_setter(radio):
    radio.emit(noise(5000), tuned(0))
    radio.sink.set_center_frequency(101e6)
    assert radio.emit(noise(5000), tuned(0)).settings.center_frequency == 101e6
    assert radio.emit(noise(5000), tuned(0, 102e6)).settings.center_frequency == 102e6


def test_a_setter_that_overtakes_the_first_tag(radio, caplog):
    radio.emit(noise(10))
    radio.sink.set_center_frequency(101e6)
    assert radio.emit(noise(5000), tuned(0)).settings.center_frequency == 101e6
    assert radio.emit(noise(5000), tuned(0, 102e6)).settings.center_frequency == 102e6
    assert not warnings(caplog)


def test_small_retunes_add_up():
    tags = [each for step in range(10) for each in tuned(5000 * step, CENTER + 20 * step)]
    assert play(tags).settings.center_frequency == CENTER + 180


def test_lock_keeps_the_verdict_unless_the_stream_is_declared_anew(radio, caplog):
    radio.emit(noise(5000), tuned(0))
    radio.relock()
    assert radio.emit(noise(5000), tuned(0, 433e6)).settings.center_frequency == 433e6
    radio.relock(lambda: radio.sink.set_sample_rate(RATE / 4))  # as when a decimator is put in
    settings = radio.emit(noise(5000), tuned(0, 434e6)).settings
    assert (settings.center_frequency, settings.sample_rate) == (433e6, RATE / 4)
    radio.relock(lambda: radio.sink.set_sample_rate(RATE))
    radio.emit(noise(5000), tuned(0, 433e6))
    assert radio.emit(noise(5000), tuned(0, 435e6)).settings.center_frequency == 435e6
    assert len(warnings(caplog)) == 1


@pytest.mark.parametrize("first", [CENTER, 433e6], ids=["followed", "ignored"])
def test_a_break_reaches_every_input(first):
    streams = [noise(COUNT, seed=seed) for seed in range(2)]
    tags = tuned(0, first) + stamped(0) + stamped(2000) + stamped(BREAK, 1.024)
    flowgraph = gr.top_block()
    sink = new_sink(inputs=2, rewind=2)
    flowgraph.connect(blocks.vector_source_c(streams[0].tolist(), False, 1, tags), (sink, 0))
    flowgraph.connect(blocks.vector_source_c(streams[1].tolist()), (sink, 1))
    flowgraph.run()
    for number, samples in enumerate(streams):
        assert sink.frame(number).spectra == 99
        assert np.array_equal(sink.cut(0, 0.05, input=number).samples, samples[:50_000])


def test_ready_made_spectra_follow_a_retune():
    sink = afterglow.sink_vf(RATE, spectrum_rate=RATE / 1024, center_frequency=CENTER, unit="power")
    tags = tuned(0) + tuned(40 * 1024, 433e6)
    tags += [each for offset in range(0, COUNT, 3000) for each in stamped(offset)]
    frame = play(tags, blocks.complex_to_mag_squared(), blocks.stream_to_vector(gr.sizeof_float, 1024), sink)
    assert (frame.settings.center_frequency, frame.spectra, frame.skipped_samples) == (433e6, 60, 0)


def test_tags_step_a_sweep():
    samples = np.concatenate([noise(10_240, -60), tone(10_240, 0.125, -20)])
    frame = play(tuned(0) + tuned(10_240, 100.75e6), new_sink(sweep=(99.7e6, 101.1e6)), samples=samples)
    assert frame.frequencies[frame.max_hold.argmax()] == approx(100.875e6, abs=1e3)


@pytest.mark.parametrize("ratio", [None, 1, 3])
def test_gr_fosphors_sink_follows_at_the_very_sample(ratio):
    sink = fosphor.qt_sink_c()
    sink.set_frequency_range(CENTER, RATE)
    sink.set_rewind(1)
    samples = noise(COUNT)
    tags = tuned(0) + tuned(BREAK, 433e6) + [each for offset in range(0, COUNT, 700) for each in stamped(offset)]
    frame = play(tags, *([fosphor.overlap_cc(1024, ratio)] if ratio else []), sink, samples=samples)
    assert (frame.settings.center_frequency, frame.skipped_samples) == (433e6, 0)
    before = sink.cut(0, BREAK / RATE)
    after = sink.cut(BREAK / RATE, 0.1)
    assert (before.center_frequency, after.center_frequency) == (CENTER, 433e6)
    assert np.array_equal(np.concatenate([before.samples, after.samples]), samples[:100_000])


def test_gr_fosphors_sink_sees_no_jumps_while_it_knows_no_rate():
    without_span = fosphor.qt_sink_c()
    without_span.set_overlap(0)
    frame = play([each for offset in range(0, COUNT, 500) for each in stamped(offset, rate=48e3)], without_span)
    assert (frame.spectra, frame.skipped_samples) == (100, 0)


def test_the_buffer_suits_the_declared_rate():
    assert new_sink().output_multiple() == new_sink(follow_tags=False).output_multiple() == 2**17


def test_soapys_source_is_followed_through_an_overflow_and_a_new_rate(stand_in_radio):
    source = """
        from gnuradio import afterglow, gr, soapy
        from support import wait_until

        radio = soapy.source("driver=standin,like=uhd,overflow=1,lose=3,buffer=32768", "fc32", 1, "", "", [""], [""])
        radio.set_sample_rate(0, 1e6)
        radio.set_frequency(0, 100e6)
        flowgraph = gr.top_block()
        sink = afterglow.sink_c(1e6, center_frequency=100e6)
        flowgraph.connect(radio, sink)
        flowgraph.start()
        wait_until(lambda: sink.frame().skipped_samples)
        assert sink.frame().skipped_samples % (3 * 32768) == 0
        radio.set_sample_rate(0, 2e6)
        wait_until(lambda: sink.settings.sample_rate == 2e6)
        flowgraph.stop()
        flowgraph.wait()
    """
    script(source, **stand_in_radio)


def test_tags_that_were_always_followed_are_still_followed_after_a_change_to_auto(radio):
    radio.sink.set_follow_tags(True)
    radio.emit(noise(4096), tuned(0) + stamped(0))
    radio.sink.set_follow_tags("auto")
    assert radio.emit(noise(4096), stamped(4096, jump=1 / RATE)).skipped_samples == 1
    assert radio.emit(noise(4096), tuned(0, 433e6, None)).settings.center_frequency == 433e6
