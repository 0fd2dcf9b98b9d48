"""A history file's events and emissions, as scripts and `survey` read them."""

import json
import pickle
import shutil

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.commands import Configure
from gnuradio.afterglow.runtime import history_file
from gnuradio.afterglow.sources.history_source import HistorySource
from gnuradio.afterglow.sources.options import SourceOptions
from gnuradio.afterglow.sources.reporter import Reporter
from pytest import approx
from support import ROOT, flat, noise, tone

RATE = 250e3
STARTS = 0.2 + 0.4 * np.arange(5)  # seconds, of bursts that last 40 ms, in the first half of 4 s


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """The file's path, and the events and the emissions that its analyser gave."""
    path = tmp_path_factory.mktemp("night") / "night.afterglow"
    samples = noise(round(4 * RATE), -50)
    for start in STARTS:
        samples[round(start * RATE) :][:10_000] += tone(10_000, 0.125, -20)
    stages = dict(trigger=flat(-30, holdoff=0.1), detector=afterglow.EmissionDetector(gap=0.01))
    with afterglow.Analyzer(RATE, history_file=path, **stages) as analyzer:
        analyzer.feed(samples)
    return path, analyzer.events(), analyzer.emissions()


def test_they_are_the_analysers(night):
    path, events, emissions = night
    with afterglow.open_history(path) as history:
        assert len(emissions) == len(events) == len(STARTS)
        assert history.emissions() == emissions == pickle.loads(pickle.dumps(history.emissions()))
        assert history.events() == events
        assert history.emissions(0.61, 1.2) == emissions[1:3]
        assert [event.time for event in history.events(start=1.2)] == approx(STARTS[3:], abs=0.005)
        with pytest.raises(ValueError, match="stop must be"):
            history.emissions(2, 1)


@pytest.mark.parametrize(("flags", "watched"), [((), 4), (("--duration", "0.5"), 0.5)])
def test_a_survey_has_all_of_them_and_a_duty_of_its_own_time(night, command, monkeypatch, flags, watched):
    monkeypatch.setattr(history_file, "MAX_RECORDS", 2)  # as if the file had more than a display takes
    path, _, emissions = night
    expected = [each for each in emissions if each.start < watched]
    status, output, _ = command("survey", path, "--json", *flags)
    (emitter,) = json.loads(output)["emitters"]
    assert (status, emitter["count"]) == (0, len(expected))
    with afterglow.open_history(path) as history:
        (own,) = afterglow.measure.emitters(history.emissions(0, watched))
    assert [emitter["duty"], own.duty] == approx([0.04 * len(expected) / watched] * 2, rel=0.15)


def test_a_file_of_version_1_has_its_events():
    with afterglow.open_history(ROOT / "tests" / "stored" / "5d004ca" / "history.afterglow") as history:
        assert history.events()
        assert all(history.start <= event.time < history.stop for event in history.events())
        assert {event.sample for event in history.events()} == {None}


def test_an_events_sample_is_the_analysers_with_a_band_and_in_a_later_run_at_another_rate(tmp_path):
    path = shutil.copy(ROOT / "tests" / "stored" / "history-1.afterglow", tmp_path)
    samples = noise(200_000, -50)
    samples[150_000:170_000] += tone(20_000, 0.125, -20)
    expected = [None]  # the file's own event
    for rate, band in ((RATE, (20e3, 40e3)), (2 * RATE, None)):
        with afterglow.Analyzer(rate, band=band, history_file=path, trigger=flat(-30, holdoff=1)) as analyzer:
            analyzer.feed(samples)
        (event,) = analyzer.events()
        assert event.sample == approx(150_000, abs=10_000)
        expected.append(event.sample)
    with afterglow.open_history(path) as history:
        assert [event.sample for event in history.events()] == expected


def test_a_display_shows_emissions_from_the_first_that_is_written_until_they_are_hidden(tmp_path):
    path = tmp_path / "growing.afterglow"

    def record(burst_level):
        samples = noise(150_000, -50)
        samples[100_000:110_000] += tone(10_000, 0.125, burst_level)
        with afterglow.Analyzer(RATE, history_file=path, detector=afterglow.EmissionDetector()) as analyzer:
            analyzer.feed(samples)

    record(-200)
    source = HistorySource(path, SourceOptions(), Reporter())
    source.play({})
    assert source.settings.detector is None
    record(-20)
    source.control.publish_changes()
    assert source.settings.detector
    source.control.apply(Configure({"detector": None}))
    record(-20)
    source.control.publish_changes()
    assert source.settings.detector is None
