"""The sinks in real flowgraphs, as gr_unittest cases."""

import threading
import time
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pmt
from gnuradio import afterglow, blocks, gr, gr_unittest
from gnuradio.afterglow import opencl
from gnuradio.afterglow.runtime import frame_clock
from gnuradio.afterglow.runtime.engine import Engine
from gnuradio.fft import window
from streams import Tap, rx_time, tag
from support import as_floats, assert_matches_model, at_a_limit, busy, noise, quantised, tone, wait_until


class Case(gr_unittest.TestCase):
    def setUp(self):
        self.flowgraph = gr.top_block()

    def tearDown(self):
        self.flowgraph.stop()
        self.flowgraph.wait()

    def play(self, samples, sink, tags=()):
        source = blocks.vector_source_c if np.iscomplexobj(samples) else blocks.vector_source_f
        self.flowgraph.connect(source(samples.tolist(), False, 1, tags), sink)
        self.flowgraph.run()
        return sink.frame()

    def start(self, sink):
        """Returns a function that sends samples, and waits until the sink has taken them."""
        self.tap = Tap()
        self.flowgraph.connect(self.tap, sink)
        self.flowgraph.start()
        return lambda samples: self.tap.send(samples, sink)

    def start_endless(self, sink):
        self.flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25).tolist(), True), sink)
        self.flowgraph.start()


class TestStreams(Case):
    def test_every_sample_is_analysed(self):
        samples = busy(1_000_003)
        settings = dict(sample_rate=2e6, overlap=0.5)
        assert_matches_model(self.play(samples, afterglow.sink_c(**settings)), samples, **settings)

    def test_float_input(self):
        samples = busy(300_000).real
        settings = dict(sample_rate=2e6, overlap=0.5)
        assert_matches_model(self.play(samples, afterglow.sink_f(**settings)), samples, **settings)

    def test_integer_input(self):
        settings = dict(sample_rate=2e6, overlap=0.5)
        for name in ("sink_sc16", "sink_sc8", "qt_sink_sc16", "qt_sink_sc8"):
            with self.subTest(name):
                pairs = quantised(2 * busy(200_003), f"int{name.split('sc')[1]}")
                sink = getattr(afterglow, name)(**settings)
                data = np.frombuffer(pairs.tobytes(), np.uint8).tolist()
                self.flowgraph = gr.top_block()
                self.flowgraph.connect(blocks.vector_source_b(data, False, 2 * pairs.itemsize), sink)
                self.flowgraph.run()
                assert_matches_model(sink.frame(), as_floats(pairs), **settings)
                self.assertEqual(sink.frame().clipped_samples, at_a_limit(pairs))

    def test_a_file_of_one_spectrum(self):
        frame = self.play(tone(1024, 0.25), afterglow.qt_sink_c(200e6))
        self.assertEqual((frame.spectra, len(frame.waterfall)), (1, 1))
        self.assertAlmostEqual(frame.live[768], 0, 2)

    def test_four_sinks_keep_apart(self):
        samples = busy(200_000)
        settings = [dict(sample_rate=10.0**n, fft_size=(64, 1024)[n % 2], overlap=n / 10) for n in range(4, 8)]
        sinks = [afterglow.sink_c(**each) for each in settings]
        for gain, sink in enumerate(sinks, 1):
            self.flowgraph.connect(blocks.vector_source_c((gain * samples).tolist()), sink)
        self.flowgraph.run()
        for gain, (sink, each) in enumerate(zip(sinks, settings, strict=True), 1):
            assert_matches_model(sink.frame(), gain * samples, **each)

    def test_lock_and_unlock_keep_all_results_and_leave_a_gap(self):
        samples = busy(30_000)
        settings = dict(sample_rate=1e5, overlap=0.5)
        sink = afterglow.sink_c(**settings)
        send = self.start(sink)
        for part in np.split(samples, [777, 20_001]):
            send(part)
            self.flowgraph.lock()
            self.flowgraph.unlock()
            self.tap.sent = sink.nitems_read(0)
        assert_matches_model(sink.frame(), samples, gaps=[(777, 777), (20_001, 20_001)], **settings)

    def test_every_run_asks_for_a_buffer_that_suits_the_rate(self):
        sink = afterglow.sink_c(2**19)
        self.assertEqual(sink.output_multiple(), 2**16)
        sink.set_sample_rate(2**20)
        self.play(noise(10), sink)
        self.assertEqual(sink.output_multiple(), 2**17)

    def test_what_lock_and_unlock_lose_fires_no_mask(self):
        mask = afterglow.MaskTrigger([(-5e5, -60), (1e5, -60), (1e5, 0), (1.5e5, 0), (1.5e5, -60), (5e5, -60)])
        sink = afterglow.sink_c(1e6, trigger=mask)
        source = blocks.vector_source_c(tone(1000, 0.123, -10).tolist(), True)
        self.flowgraph.connect(source, blocks.throttle(8, 2e7), sink)
        self.flowgraph.start()
        for _ in range(6):
            before = sink.frame().spectra
            wait_until(lambda before=before: sink.frame().spectra > before + 100)
            self.flowgraph.lock()
            self.flowgraph.unlock()
        self.assertEqual(sink.events(), [])
        self.assertLess(np.median(sink.frame().max_hold), -120)

    def test_skip_accounts_for_every_sample(self):
        sink = afterglow.sink_c(1e8, overlap=0, on_overload="skip")
        count = 40_000_000
        real_feed = Engine.process
        self.flowgraph.connect(blocks.null_source(8), blocks.head(8, count), sink)
        stalled = threading.Event()
        with mock.patch.object(Engine, "process", lambda *arguments: (stalled.wait(60), real_feed(*arguments))):
            self.flowgraph.run()  # ends although the analysis stands still
            stalled.set()
            frame = sink.frame()
        self.assertGreater(frame.skipped_samples, count / 2)
        self.assertEqual(frame.spectra, (count - frame.skipped_samples) // 1024)

    def test_automatic_overlap_gives_way_to_a_rate_beyond_the_device(self):
        self.assertEqual([afterglow.sink_c(rate).frame().hop for rate in (1e5, 1e13)], [256, 1024])
        self.assertEqual(afterglow.sink_c(1e13, overlap=0.75).frame().hop, 256)


class TestSettings(Case):
    def test_every_keyword_has_a_setter(self):
        sink = afterglow.sink_c(1e6)
        changes = dict(sample_rate=2e6, center_frequency=5, fft_size=64, overlap=0.5, window="hann", reference_level=3)
        changes |= dict(db_per_div=2, level_offset=7, persistence=9, average_time=4, waterfall_span=8, frame_rate=20)
        changes |= dict(waterfall_detector="average", on_overload="skip", follow_tags=True, rewind=1, history_file=None)
        changes["trigger"] = afterglow.MaskTrigger([(0, 0), (1e6, 0)])
        changes["detector"] = afterglow.EmissionDetector(gap=1)
        changes |= dict(band=(0, 1e5), resolution_bandwidth=1e4, correction=((0, 1), (5, 2)), inputs=1)
        changes |= dict(response=((0, 3), (5, 4)), remove_dc=True, balance_iq=True)
        changes |= dict(sweep=None, sweep_offset=3, settle_time=1, spectrum_rate=None, unit="power", serve=None)
        changes |= dict(history_memory=2**24, record=None, web=None)
        changes["device"] = opencl.candidates()[0].index
        for keyword, value in changes.items():
            getattr(sink, f"set_{keyword}")(value)
        self.assertEqual(vars(sink.settings), changes)
        self.assertEqual(sink.frame().settings, sink.settings)

    def test_a_bad_value_changes_nothing(self):
        sink = afterglow.sink_c(1e6)
        before = sink.settings
        for keyword, value in (
            ("fft_size", 1000),
            ("window", window.WIN_BARTLETT),
            ("window", True),
            ("device", "abacus"),
        ):
            self.assertRaisesRegex(ValueError, f"^{keyword} must", getattr(sink, f"set_{keyword}"), value)
        self.assertIs(sink.settings, before)
        self.assertRaises(AttributeError, setattr, sink, "settings", before)

    def test_gnu_radios_windows(self):
        sink = afterglow.sink_c(1e6, window=window.WIN_FLATTOP)
        self.assertEqual(sink.settings.window, "flat-top")
        for name in ("hamming", "hann", "blackman", "rectangular", "kaiser", "blackman-harris"):
            sink.set_window(getattr(window, "WIN_" + name.upper().replace("-", "_")))
            self.assertEqual(sink.settings.window, name)

    def test_a_retune_leaves_no_ghost_and_old_rows_keep_their_band(self):
        sink = afterglow.sink_c(1e5, center_frequency=1e6, overlap=0)
        send = self.start(sink)
        send(tone(10_240, 0.25))
        sink.set_center_frequency(2e6)
        sink.set_fft_size(64)
        send(noise(6400, -60))
        frame = sink.frame()
        self.assertEqual(frame.spectra, 100)
        self.assertLess(frame.max_hold.max(), -55)
        self.assertEqual(list(frame.waterfall_centers[9:11]), [1e6, 2e6])
        self.assertAlmostEqual(frame.waterfall_times[10], 0.1024)
        self.assertFloatTuplesAlmostEqual(frame.waterfall[:10, 48], [0] * 10, 2)

    def test_what_does_not_reset(self):
        sink = afterglow.sink_c(1e5, overlap=0)
        send = self.start(sink)
        send(tone(10_000, 0.25))
        sink.set_sample_rate(100_000)
        sink.set_reference_level(20)
        sink.set_level_offset(10)
        sink.set_persistence(3)
        sink.set_waterfall_span(50)
        send(noise(10_480))
        frame = sink.frame()
        self.assertEqual(frame.spectra, 20)
        self.assertFloatTuplesAlmostEqual([frame.max_hold[768], frame.waterfall[0, 768]], [10, 0], 2)

    def test_there_and_back_still_resets(self):
        sink = afterglow.sink_c(1e5)
        self.play(tone(5000, 0.25), sink)
        sink.set_center_frequency(1)
        sink.set_center_frequency(0)
        self.assertEqual(sink.frame().spectra, 0)
        self.assertTrue(len(sink.frame().waterfall))
        sink.reset()
        self.assertFalse(len(sink.frame().waterfall))

    def test_the_stream_flows_while_kernels_build(self):
        sink = afterglow.sink_c(1e6)
        built = threading.Event()
        real_open = opencl.open_pipeline
        self.start_endless(sink)
        with mock.patch.object(opencl, "open_pipeline", lambda *target: built.wait(60) and real_open(*target)):
            sink.set_fft_size(64)
            before = sink.nitems_read(0)
            wait_until(lambda: sink.nitems_read(0) > before + 2**24, 50)
            built.set()
            wait_until(lambda: len(sink.frame().live) == 64)

    def test_a_size_set_before_the_run_covers_the_whole_stream(self):
        sink = afterglow.sink_c(1e6, overlap=0)
        real_open = opencl.open_pipeline
        self.flowgraph.connect(blocks.null_source(8), blocks.head(8, 2**24), sink)
        with mock.patch.object(opencl, "open_pipeline", lambda *target: time.sleep(1) or real_open(*target)):
            sink.set_fft_size(64)
            self.flowgraph.run()
        self.assertEqual(sink.frame().spectra, 2**18)

    def test_setters_from_four_threads(self):
        sink = afterglow.qt_sink_c(1e6)
        self.start_endless(sink)
        series = dict(
            center_frequency=range(300), fft_size=[1024, 64] * 150, window=[0, 1] * 150, db_per_div=[5, 8] * 150
        )

        def storm(keyword):
            for value in series[keyword]:
                getattr(sink, f"set_{keyword}")(value)
                time.sleep(0.001)

        threads = [threading.Thread(target=storm, args=(keyword,)) for keyword in series]
        for act in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                act(thread)

        def has_caught_up():
            frame = sink.frame()
            return frame.spectra and frame.settings == sink.settings

        wait_until(has_caught_up)
        frame = sink.frame()
        self.assertEqual((frame.frequencies[32], frame.settings.window, frame.levels[0]), (299, "hann", -80))
        self.assertAlmostEqual(frame.live[48], 0, 2)


class TestTags(Case):
    def test_tags_are_ignored_if_switched_off(self):
        tags = [tag(0, "rx_freq", pmt.from_double(0)), tag(100, "rx_freq", pmt.from_double(5e6))]
        tags += [rx_time(0, 5, 0), rx_time(2000, 15, 0)]
        frame = self.play(noise(4096), afterglow.sink_c(1e6, overlap=0, follow_tags=False), tags)
        self.assertEqual((frame.settings.center_frequency, frame.spectra, frame.skipped_samples), (0, 4, 0))

    def test_a_retune_happens_at_the_very_sample(self):
        before = tone(5001, 0.25, 20)
        after = busy(20_000)
        tags = [tag(5001, "rx_freq", pmt.from_long(7_000_000)), tag(5001, "rx_rate", pmt.from_double(2e5))]
        tags += [tag(9000, "rx_freq", pmt.from_double(7e6)), tag(9500, "other", pmt.PMT_T)]
        frame = self.play(np.concatenate([before, after]), afterglow.sink_c(1e5, overlap=0, follow_tags=True), tags)
        with afterglow.Analyzer(2e5, overlap=0) as analyzer:
            analyzer.feed(after)
        self.assertFloatTuplesAlmostEqual(frame.average, analyzer.frame().average, 2)
        self.assertEqual(list(frame.waterfall_spans[3:5]), [1e5, 2e5])
        self.assertAlmostEqual(frame.waterfall_times[4], 0.05001)

    def test_a_jump_in_time_is_a_gap(self):
        samples = busy(90_000)
        settings = dict(sample_rate=1e8, overlap=0.5, waterfall_span=0.002)
        tags = [rx_time(0, 1_800_000_000, 0.9999), rx_time(9000, 1_800_000_000, 0.99999)]
        tags += [rx_time(30_000, 1_800_000_001, 0.00033333), rx_time(50_000, 5, 0)]
        sink = afterglow.sink_c(follow_tags=True, **settings)
        frame = self.play(np.delete(samples, slice(30_000, 43_333)), sink, tags)
        self.assertEqual(frame.skipped_samples, 13_333)
        assert_matches_model(frame, samples, gaps=[(30_000, 43_333)], **settings)

    def test_a_gap_at_a_change_of_rate_counts_in_the_new_samples(self):
        tags = [rx_time(0, 1_800_000_000, 0), rx_time(1000, 1_800_000_003, 0)]
        tags += [tag(1000, "rx_rate", pmt.from_double(5000))]
        frame = self.play(noise(4096), afterglow.sink_c(1000, follow_tags=True), tags)
        self.assertEqual(frame.skipped_samples, 2 * 5000)

    def test_bad_tags_are_named_once(self):
        tags = [tag(n, "rx_rate", pmt.from_double(0)) for n in (5, 50)] + [tag(70, "rx_time", pmt.intern("noon"))]
        with self.assertLogs(level="WARNING") as logs:
            frame = self.play(noise(4096), afterglow.sink_c(1e6, overlap=0, follow_tags=True), tags)
        self.assertEqual((frame.spectra, len(logs.output)), (4, 2))


class TestMessages(Case):
    def test_freq_in(self):
        sink = afterglow.sink_c(1e6)
        freq = pmt.intern("freq")
        self.start(sink)
        for wrong in (
            pmt.PMT_NIL,
            pmt.from_double(1),
            pmt.cons(freq, freq),
            pmt.to_pmt({"gain": 3}),
            pmt.cons(pmt.PMT_T, freq),
        ):
            sink._post(freq, wrong)
        for hertz, message in ((1e6, pmt.cons(freq, pmt.from_double(1e6))), (5, pmt.to_pmt({"freq": 5, "gain": 3}))):
            sink._post(freq, message)
            wait_until(lambda hertz=hertz: sink.settings.center_frequency == hertz)

    def test_spectrum_out(self):
        sink = afterglow.sink_c(1e6, center_frequency=9e6, level_offset=-3)
        store = blocks.message_debug()
        self.flowgraph.msg_connect(sink, "spectrum", store, "store")
        self.play(tone(4096, 0.25), sink)
        about, trace = pmt.to_python(store.get_message(0))
        self.assertEqual(about, {"center_frequency": 9e6, "sample_rate": 1e6, "time": 0.004096})
        self.assertEqual((trace.dtype, trace.argmax()), (np.float32, 768))
        self.assertAlmostEqual(trace.max(), -3, 2)

    def test_frames_come_no_faster_than_asked(self):
        sink = afterglow.sink_c(1e6, frame_rate=10)
        store = blocks.message_debug()
        self.flowgraph.msg_connect(sink, "spectrum", store, "store")
        clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
        with mock.patch.object(frame_clock, "time", clock):
            self.start_endless(sink)
            for seconds, frames in ((0, 1), (0.03, 1), (0.1, 2)):
                clock.now += seconds
                wait_until(lambda frames=frames: store.num_messages() >= frames)
                enough = sink.nitems_read(0) + 2**24
                wait_until(lambda enough=enough: sink.nitems_read(0) > enough)
                self.assertEqual(store.num_messages(), frames)
