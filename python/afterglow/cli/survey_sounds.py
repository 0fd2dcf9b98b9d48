"""Keeps a WAV file of each transmission that a survey finds, as a scanner would that hears all channels at once."""

import argparse
import logging
import math
from collections.abc import Callable

from ..core.batcher import Grid
from ..core.commands import Configure
from ..core.emission import Emission
from ..core.geometry import nominal_hop, window_samples
from ..core.sample_ring import KeptSamples, SamplesGone
from ..formats.capture import CapReached, check_directory
from ..formats.sound import SoundDirectory
from ..runtime.session import Session
from ..signals.audio_modes import AUDIO_RATE, MODES, Detector
from ..stages.detector import EmissionDetector
from ..stages.detector.finder import latency
from ..stages.trigger.settings import Trigger
from . import flags
from .survey_transmission import TOGETHER_SECONDS, Transmission

_MIN_SECONDS = 0.05  # a shorter emission is heard as a click
_MIN_SNR = 6.0  # dB in the mode's channel. Speech under that cannot be followed, and most spurs lie there
_MAX_WIDTHS = 2.0  # of the mode's widest channel; a wider emission is of another kind
_SPREAD_BINS = 8  # by which the FFT window may widen an emission
_HANG_SECONDS = 1.0  # SSB and CW send nothing between words, so their pauses up to this long are within a transmission
_MAX_SECONDS = 3600.0  # of a file, by default

_PART_SECONDS = 2.0  # of a transmission that are written at a time. It is tuned by the first of them
_MAX_PART_SAMPLES = 2**24
_STEP_SECONDS = 0.25  # from one look at the emissions to the next, at most
_MAX_STEP_SAMPLES = 2**22

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "with --directory, keep each transmission's sound as a WAV file, in place of its samples"
    parser.add_argument_group("sound").add_argument("--audio", choices=MODES, help=text)


class EmissionSounds:
    """Writes each transmission while it goes on, so that only a few seconds of samples need be kept."""

    def __init__(
        self,
        options: argparse.Namespace,
        session: Session,
        detector: EmissionDetector,
        active: Callable[[], list[Emission]],
    ) -> None:
        """`active` gives the emissions that are on. The session must not be fed more than `max_step` at once."""
        terms = Trigger(
            directory=options.directory, **flags.given(options, ["pre", "post", "max_captures", "max_bytes"])
        )
        self._max_length = _MAX_SECONDS if options.max_length is None else options.max_length
        if not _MIN_SECONDS <= self._max_length <= _MAX_SECONDS:
            raise ValueError(f"--max-length must be from {_MIN_SECONDS:g} to {_MAX_SECONDS:g} s with --audio")
        check_directory(options.directory, "pass another --directory")
        self.capped = 0  # transmissions that --max-captures or --max-bytes has cut short or left out
        self.failed = 0  # transmissions whose samples were gone, or that could not be written
        self.unheard = 0  # emissions that are too short, too weak or too wide
        self._session = session
        self._active = active
        self._mode_name = options.audio
        self._mode = MODES[options.audio]
        self._pre = terms.pre
        self._post = terms.post
        self._folder = SoundDirectory(options.directory, AUDIO_RATE, terms.max_captures, terms.max_bytes)
        self._open: list[Transmission] = []
        self._problems: set[str] = set()

        settings = session.settings
        rate = settings.sample_rate
        self.max_step = math.ceil(min(_STEP_SECONDS * rate, _MAX_STEP_SAMPLES))
        self._hang = _HANG_SECONDS if self._mode.detector is Detector.PRODUCT else 0.0
        # Seconds after its last emission, at which a transmission is surely over.
        self._wait = self._hang + self._post + latency(Grid(0, 0, nominal_hop(settings), settings), detector)
        self._part = min(_PART_SECONDS, _MAX_PART_SAMPLES / rate)  # seconds
        # A radio goes on while a part is demodulated, so a second part's time is kept for that.
        rewind = self._pre + self._wait + 2 * self._part + 2 * self.max_step / rate
        session.apply(Configure({"rewind": rewind}))

    @property
    def kept(self) -> int:
        return self._folder.files

    def add(self, emissions: list[Emission], is_last: bool = False) -> None:
        """Takes the emissions that have just ended. After the last ones, every file is finished."""
        for emission in emissions:
            if transmission := self._follow(emission):
                transmission.is_listed = True
            else:
                self.unheard += 1
        still_on = [self._follow(emission) for emission in ([] if is_last else self._active())]
        kept = self._session.past.samples.kept()
        now = kept.extents[-1].times[1] if kept.extents else 0.0
        for transmission in self._open.copy():
            is_over = is_last or now - transmission.stop > self._wait
            # The detector may take an emission back, once it shows to be the product of another.
            is_taken_back = is_over and not (
                transmission.is_listed or transmission.has_file or transmission in still_on
            )
            is_due = is_over or now - transmission.written_to > self._part
            if is_due and not is_taken_back:
                self._write(transmission, kept, is_over)
            if is_over:
                self._open.remove(transmission)

    def _follow(self, emission: Emission) -> Transmission | None:
        """Adds an emission to its transmission, or begins one. Returns that, or None if it will not be heard."""
        is_audible = self._is_audible(emission)
        for transmission in self._open:
            is_in_channel = abs(emission.frequency - transmission.signal.frequency) < self._mode.usual_width / 2
            is_same = abs(emission.start - transmission.signal.start) < TOGETHER_SECONDS  # even if it has faded since
            goes_on = is_audible and emission.start <= transmission.stop + self._hang
            if is_in_channel and (is_same or goes_on):
                transmission.join(emission)
                return transmission
        if not is_audible:
            return None
        self._open.append(Transmission(emission, self._pre, self._mode_name, self._folder, self._max_length))
        return self._open[-1]

    def _is_audible(self, emission: Emission) -> bool:
        settings = self._session.settings
        bin_width = settings.sample_rate / window_samples(settings)
        width = max(emission.high - emission.low, bin_width)
        channel_width = self._mode.high - self._mode.low
        snr = emission.snr + 10 * math.log10(width / min(channel_width, self._mode.usual_width))
        is_narrow = width <= _MAX_WIDTHS * channel_width + _SPREAD_BINS * bin_width
        return emission.stop - emission.start >= _MIN_SECONDS and snr >= _MIN_SNR and is_narrow

    def _write(self, transmission: Transmission, kept: KeptSamples, is_over: bool) -> None:
        try:
            transmission.write(kept, transmission.stop + self._post, is_over)
        except CapReached as error:
            self.capped += 1
            self._tell_once(str(error))
        except SamplesGone:
            self.failed += 1
            self._tell_once("sound is cut short, because the computer does not keep up with all the transmissions")
        except OSError as error:
            self.failed += 1
            self._tell_once(f"cannot write sound to {self._folder.path}: {error.strerror}")

    def _tell_once(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.add(problem)
            _log.warning("%s", problem)
