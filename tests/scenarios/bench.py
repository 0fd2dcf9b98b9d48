"""The calls of a scenario. Each goes to the product and to the model, and a question compares their answers."""

import math
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from check_bursts import check_bursts
from check_cuts import check_cut, check_description, check_sound
from check_emissions import check_emissions, interval_seconds
from check_events import check_events
from check_file import check_file
from check_frame import check_frame
from check_past import check_mean, check_resolutions, check_spectrogram
from check_recording import check_recording
from check_viewer import (
    check_page_frame,
    check_viewer_cut,
    check_viewer_frame,
    check_viewer_records,
    check_viewer_spectrogram,
)
from drivers import DRIVERS
from expected import Stream
from gnuradio import afterglow
from keywords import Settings
from page_client import serve_page
from rules import Tally
from scene import Scene, digitised, with_faults

FFT_SIZES = (64, 256, 1024, 8192)  # only a few, since each has to be compiled


def is_supported(settings, keyword=None):
    """Whether the manual allows these settings, after a change of that keyword, and leaves no doubt what they mean."""
    if settings.resolution_bandwidth and not 0.52 < settings.points_needed / settings.fft_size < 0.98:
        return False
    if settings.sweep and (settings.band or abs(settings.sweep_offset) >= settings.sample_rate / 2):
        return False
    return settings.fft_size in FFT_SIZES and (settings.holds_band or keyword not in (None, "band"))


class Bench:
    """An analyser of that `kind` in the scene of that `seed`. Its `with` block ends the stream and checks it."""

    def __init__(self, seed, kind, keywords, tally=None):
        self.tally = tally or Tally()
        self.scene = Scene(seed)
        self.stream = Stream(Settings(**keywords))
        self.records = {self.stream: ([], [])}  # each stream's events and emissions
        self.file_openings = Counter()  # by name
        self.viewer = None
        self.page_link = None
        self.viewer_records = set()
        self._kind = kind
        self._sample_type = "complex64"
        self._stack = ExitStack()
        self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        with ExitStack() as on_failure:
            on_failure.enter_context(self._stack)
            self._driver = DRIVERS[kind]({name: self._argument(name, value) for name, value in keywords.items()})
            self.analyzer = self._driver.analyzer
            self._stack.callback(self._close)
            self._note_stages(Settings(sample_rate=1))
            on_failure.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        with self._stack:
            if not error_type:
                self._finish()

    # The stream

    def feed(self, count, sample_type=None, invalid=None):
        """Feeds the next samples of the scene. `invalid` is a range of them that becomes NaN, if they are floats."""
        settings = self.stream.settings
        if sample_type and self._kind == "Analyzer":
            self._sample_type = sample_type
        samples = self.scene.samples(self.stream.time, count, settings.center_frequency, settings.sample_rate)
        samples = with_faults(samples, *settings.switches)
        if invalid and "int" not in self._sample_type:
            samples[slice(*invalid)] = np.nan
        array, values = digitised(samples, self._sample_type)
        self._driver.feed(array)
        if count:
            self.stream.feed(values, self._sample_type)

    def gap(self, count):
        """Loses samples, which only a radio's time tags can say."""
        if self._kind == "sink_c":
            self.feed(1)
            self._driver.skip(count)
            self.stream.skip(count)
            self.stream.mark_break()
            self.feed(1)

    def retune(self, center, count=1):
        """Retunes, by a tag if there is a radio, and feeds some samples."""
        self._tune("center_frequency", center)
        self.stream.change(self.stream.settings.changed("center_frequency", center))
        self.feed(count)

    def set(self, keyword, value):
        old = self.stream.settings
        new = old.changed(keyword, value)
        if not is_supported(new, keyword):
            return
        if keyword == "sample_rate":
            self._wait_until_settled()
            self._tune(keyword, value)  # a radio that has tagged one rate tags the next one too
        elif keyword == "web" and value and not old.web:
            self.page_link = serve_page(self.analyzer, self._argument(keyword, value))
        else:
            getattr(self.analyzer, f"set_{keyword}")(self._argument(keyword, value))
        self.stream.change(new)
        self._note_stages(old)
        if keyword == "record" and old.record:
            check_recording(self, self._folder, old.record)
        if keyword == "sweep" and value:  # as a sweep begins, whose first tuning has to settle
            self.retune(old.center_frequency + 1000)
        elif keyword in ("center_frequency", "sample_rate"):
            self.feed(1)  # or a change back could join the samples before and after
        elif keyword == "rewind" and self._kind == "sink_c":
            self.feed(1)  # or a new band would be filled from what the old value has kept
        elif new.resets_traces(old) and (old.band or new.band) and new.holds_band and new.rewind and not new.sweep:
            self._learn_refill()
        elif keyword in ("remove_dc", "balance_iq"):
            self.feed(1)  # or a change back would let a new band be filled from the samples before

    def refuse(self, keyword, value):
        """Sets a value that is not valid. The model goes on unchanged, so every later check covers this call too."""
        settings = self.analyzer.settings
        try:
            getattr(self.analyzer, f"set_{keyword}")(self._argument(keyword, value))
            is_refused = False
        except ValueError:
            is_refused = True
        self.tally.expect("refusal", is_refused and self.analyzer.settings == settings, f"{keyword} took {value!r}")

    def reset(self):
        self._wait_until_settled()
        self.analyzer.reset()
        self.collect()
        self._check_records(is_ended=False)
        self.stream = Stream(self.stream.settings)
        self.records[self.stream] = ([], [])
        if self.stream.settings.history_file:
            self.file_openings[self.stream.settings.history_file["name"]] += 1

    # Questions

    def frame(self):
        frame = self.analyzer.frame()
        check_frame(self, frame)
        if self.viewer:
            check_viewer_frame(self, frame)
        if self.page_link:
            check_page_frame(self, frame)

    def spectrogram(self, start, stop, rows, **keywords):
        picture = self.analyzer.spectrogram(start, stop, rows, **keywords)
        check_spectrogram(self, picture, start, stop, keywords.get("detector", "peak"))
        if self.viewer:
            check_viewer_spectrogram(self, picture, start, stop, rows, **keywords)

    def resolutions(self, start, stop, rows):
        check_resolutions(self, start, stop, rows)

    def mean_of_run(self):
        check_mean(self)

    def cut(self, start, stop, band=None):
        cut = check_cut(self, start, stop, band)
        if cut:
            check_sound(self, cut)
            check_description(self, cut)
        if self.viewer:
            check_viewer_cut(self, cut, start, stop, *band or ())

    def collect(self):
        events, emissions = self.records[self.stream]
        events += self.analyzer.events()
        emissions += self.analyzer.emissions()

    def viewer_catches_up(self):
        self.collect()
        if self.viewer:
            check_viewer_records(self)

    # For the checks

    def signals_in(self, segment, start=-math.inf, stop=math.inf):
        """The scene's signals that a segment's spectra hold, at some time from `start` to `stop` seconds."""
        settings = segment.settings
        start = max(start, segment.time_of(segment.inputs[0]))
        stop = min(stop, segment.time_of(segment.end))
        return self.scene.signals(start, stop, settings.center_frequency, settings.sample_rate)

    def latency(self, stream):
        """The most seconds by which an event or an emission is reported late."""
        return max(4 * interval_seconds(each.settings) for each in stream.segments) + 0.1

    def _argument(self, keyword, value):
        """What the product takes for a value of the scenario's plain data."""
        if not isinstance(value, dict):
            return value
        if keyword == "trigger":
            kind = afterglow.MaskTrigger if "mask" in value else afterglow.DensityTrigger
            return kind(**value | {"directory": value["directory"] and self._folder / value["directory"]})
        if keyword == "history_file":
            return afterglow.HistoryFile(self._folder / value["name"], value["interval"], value["max_bytes"])
        if keyword == "record":
            return self._folder / value["name"]
        if keyword == "web":
            return afterglow.WebServer(**value)
        if keyword == "serve":
            return f"ipc://{self._folder / value['name']}"
        return afterglow.EmissionDetector(**value)

    def _tune(self, keyword, value):
        if self._kind == "sink_c" and self._driver.tag(keyword, value):
            self.stream.mark_break()
        else:
            getattr(self.analyzer, f"set_{keyword}")(value)

    def _note_stages(self, old):
        new = self.stream.settings
        if new.history_file and new.history_file != old.history_file:
            self.file_openings[new.history_file["name"]] += 1
        if not new.web:
            self.page_link = None
        if new.serve != old.serve:
            self._disconnect()
            if new.serve:
                self.viewer = afterglow.connect(self._argument("serve", new.serve))

    def _wait_until_settled(self):
        """The manual does not say what becomes of the rest of a settle time after a reset or a change of rate."""
        self.feed(max(0, self.stream.settled_at - self.stream.position))

    def _learn_refill(self):
        """Tells the model where the refilled spectra begin, since the manual fixes that only to a row or so."""
        stream = self.stream
        settings = stream.settings
        changed_at = stream.position
        earliest = max(stream.usable, stream.switched_at)
        latest = max(earliest, stream.kept_from, changed_at - round(settings.waterfall_span * settings.sample_rate))
        segment = stream.segments[-1]
        self.feed(max(0, earliest - changed_at) + settings.input_samples + settings.hop)
        frame = self.analyzer.frame()
        newest_row = changed_at + round((frame.waterfall_times[-1] - segment.time) * settings.sample_rate)
        last = stream.position - settings.input_samples
        last -= (last - newest_row + settings.delay) % settings.hop
        origin = last - (frame.spectra + frame.invalid_spectra - 1) * settings.hop
        is_right = earliest <= origin < latest + settings.hop + settings.row_seconds * settings.sample_rate
        self.tally.expect("refill", is_right, f"it begins at sample {origin}, not from {earliest} to {latest}")
        stream.refill(origin)

    def _check_records(self, is_ended):
        events, emissions = self.records[self.stream]
        check_events(self, self.stream, events)
        if is_ended:  # a reset may drop the emissions that are not yet reported
            check_emissions(self, self.stream, emissions)

    def _finish(self):
        self.frame()
        self.spectrogram(0, self.stream.time + 0.01, 10)
        for block in self.stream.blocks[-4:]:
            if len(block.samples) > 4:
                self.cut(block.time_of(block.position + 1), block.time_of(block.end - 1))
        self.viewer_catches_up()
        self._disconnect()
        self.page_link = None
        self._driver.close()
        self.collect()
        self._check_records(is_ended=True)
        if self._driver.bursts is not None:
            check_bursts(self, self._driver.bursts)
        self.frame()
        self.spectrogram(0, self.stream.time + 0.01, 100)
        if self._kind == "Analyzer":
            self._refuse_after_close()
        if self.stream.settings.record:
            check_recording(self, self._folder, self.stream.settings.record)
        files = {}
        for stream in self.records:
            for keywords in filter(None, (each.settings.history_file for each in stream.segments)):
                _, streams = files.setdefault(keywords["name"], (keywords, []))
                if stream not in streams:
                    streams.append(stream)
        for name, (keywords, streams) in files.items():
            check_file(self, self._folder / name, keywords, streams)

    def _refuse_after_close(self):
        before = set(self._folder.iterdir())
        for keyword, value in (("history_file", self._folder / "late"), ("serve", f"ipc://{self._folder}/later")):
            try:
                getattr(self.analyzer, f"set_{keyword}")(value)
            except (RuntimeError, ValueError):
                made = set(self._folder.iterdir()) - before
                self.tally.expect("refusal", not made, f"set_{keyword} after close() made {made}")

    def _disconnect(self):
        if self.viewer:
            self.viewer.close()
        self.viewer = None
        self.viewer_records = set()

    def _close(self):
        self._disconnect()
        self._driver.close()
        if self._kind == "sink_c":  # which would be served for as long as it exists
            self.analyzer.set_serve(None)
            self.analyzer.set_web(None)
