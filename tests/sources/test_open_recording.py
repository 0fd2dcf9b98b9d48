"""Recordings from Python."""

import gzip
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from files import NAME, retuned
from gnuradio import afterglow
from pytest import approx
from support import ROOT, noise, script, tone

RATE = 1e6  # as NAME says
CENTER = 100e6
BURSTS = 0.05, 0.15, 0.25  # seconds; each lasts for 10 ms, at 100.25 MHz and -20 dBFS


@pytest.fixture
def samples():
    samples = noise(300_000, -50)
    for start in BURSTS:
        first = round(start * RATE)
        samples[first : first + 10_000] += tone(10_000, 0.25, -20)
    return samples


@pytest.fixture
def recording(samples, tmp_path):
    samples.tofile(tmp_path / NAME)
    with afterglow.open_recording(tmp_path / NAME) as recording:
        yield recording


def test_it_knows_what_its_name_and_its_keywords_say(recording, samples, tmp_path):
    assert (recording.sample_rate, recording.center_frequency, recording.duration) == (RATE, CENTER, 0.3)
    assert recording.annotations == []
    (tmp_path / "bare.gz").write_bytes(gzip.compress(samples.tobytes()))
    other = afterglow.open_recording(str(tmp_path / "bare.gz"), format="cf32", sample_rate=2e6, swap_iq=True)
    assert (other.sample_rate, other.center_frequency, other.duration) == (2e6, 0, 0.15)
    assert afterglow.measure.peaks(other.frame(), 1)[0].frequency == approx(-0.5e6, abs=100)


def test_a_frame_is_the_analysers_of_the_same_samples(recording, samples):
    frame = recording.frame(start=0.1, stop=0.2, fft_size=256, window="hann")
    with afterglow.Analyzer(RATE, center_frequency=CENTER, fft_size=256, window="hann") as analyzer:
        analyzer.feed(samples[100_000:200_000])
        expected = analyzer.frame()
    assert frame.spectra == expected.spectra
    assert np.array_equal(frame.frequencies, expected.frequencies)
    assert frame.average == approx(expected.average, abs=0.001)
    assert frame.max_hold == approx(expected.max_hold, abs=0.001)
    assert frame.waterfall_times[0] == approx(0.1)
    assert frame.waterfall_times[frame.waterfall.max(axis=1) > -20.1] == approx(0.155, abs=0.0051)


def test_emissions_are_those_of_survey_and_keep_their_time_in_a_part(recording, command):
    emissions = recording.emissions()
    assert [each.start for each in emissions] == approx(BURSTS, abs=0.001)
    assert [each._asdict() for each in emissions] == json.loads(command("survey", NAME, "--json")[1])["emissions"]
    assert [each.start for each in recording.emissions(start=0.1, stop=0.2)] == approx([0.15], abs=0.001)
    assert len(recording.emissions(detector=afterglow.EmissionDetector(gap=0.1))) == 1


@pytest.mark.parametrize(("start", "stop", "rows"), [(0, 0.3, 1), (0, 0.3, 30), (0, 0.3, 6000), (0.14, 0.17, 3000)])
def test_a_spectrogram_is_right_at_any_resolution(recording, start, stop, rows):
    picture = recording.spectrogram(start, stop, rows)
    levels = picture.levels[:, picture.frequencies == 100.25e6][:, 0]
    height = (stop - start) / rows
    window = 1024 / RATE
    is_inside = np.zeros(rows, bool)
    is_near = np.zeros(rows, bool)
    for burst in BURSTS:
        is_inside |= (picture.times + height > burst + window) & (picture.times < burst + 0.01 - window)
        is_near |= (picture.times + 1.5 * height > burst - window) & (picture.times - height / 2 < burst + 0.01)
    assert picture.levels.shape == (rows, 1024)
    assert is_inside.any()
    assert levels[is_inside] == approx(-20, abs=0.1)
    assert (levels[~is_near] < -60).all()


def test_a_part_of_a_huge_file_is_answered_without_the_rest(samples, tmp_path):
    with (tmp_path / NAME).open("wb") as file:
        file.seek(8 * 10**11)  # a day of silence, which takes no room on the disk and would take hours to analyse
        file.write(samples.tobytes())
    recording = afterglow.open_recording(tmp_path / NAME)
    assert recording.spectrogram(1e5, 1e5 + 0.1, rows=10).levels.max() == approx(-20, abs=0.1)
    assert recording.frame(start=1e5).max_hold.max() == approx(-20, abs=0.1)
    assert [each.start - 1e5 for each in recording.emissions(start=1e5)] == approx(BURSTS, abs=0.001)
    assert np.array_equal(recording.cut(1e5 + 0.05, 1e5 + 0.06).samples, samples[50_000:60_000])


def test_a_band_is_cut_out_and_centred(recording):
    cut = recording.cut(0.052, 0.058, 100.24e6, 100.26e6)
    assert cut.center_frequency == 100.25e6
    assert cut.sample_rate < 100e3
    assert np.abs(cut.samples) == approx(0.1, abs=0.005)


def test_retunes_and_annotations(tmp_path):
    path = tmp_path / retuned(tmp_path)
    metadata = json.loads(path.read_text())
    metadata["annotations"] = [{"core:sample_start": 2000, "core:sample_count": 4000, "core:label": "a"}]
    path.write_text(json.dumps(metadata))
    recording = afterglow.open_recording(path)
    assert recording.annotations == [(0.001, 0.003, 99e6, 101e6, "a")]
    picture = recording.spectrogram(0, recording.duration, rows=10)
    assert picture.frequencies[[0, -1]] == approx([99e6, 201e6], abs=1e4)
    columns = picture.frequencies.searchsorted([100e6, 200e6])
    assert picture.seen[[0, -1]][:, columns].tolist() == [[True, False], [False, True]]
    end = recording.spectrogram(0.9 * recording.duration, recording.duration)
    assert end.frequencies[[0, 512]].tolist() == [199e6, 200e6]


def test_a_named_pipe_can_be_asked_again(samples, tmp_path):
    os.mkfifo(tmp_path / NAME)
    threading.Thread(target=(tmp_path / NAME).write_bytes, args=[samples.tobytes()], daemon=True).start()
    with afterglow.open_recording(tmp_path / NAME) as recording:
        assert len(recording.emissions()) == 3
        assert np.array_equal(recording.cut(0, 0.3).samples, samples)


def test_threads_may_ask_at_once(recording):
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda start: recording.emissions(start - 0.04, start + 0.04), BURSTS)
    assert [emission.start for (emission,) in found] == approx(BURSTS, abs=0.001)


def test_a_history_file_and_a_sweep_log_give_what_they_hold(tmp_path):
    history = afterglow.open_recording(ROOT / "tests" / "stored" / "5d004ca" / "history.afterglow")
    assert history.frame().max_hold.max() == approx(-30, abs=0.1)
    assert history.spectrogram(0, history.duration).levels.max() == approx(-30, abs=0.1)
    assert [each.start for each in history.emissions(start=0.4)] == approx([0.5, 0.75], abs=0.001)
    rows = [f"2024-01-02, 03:04:0{second}, 1000, 1004, 1, 9, -50, -50, {second - 40}, -50\n" for second in range(5)]
    (tmp_path / "log.csv").write_text("".join(rows))
    log = afterglow.open_recording(tmp_path / "log.csv")
    assert log.duration == 5
    assert log.frame(stop=3).max_hold.max() == approx(-38)
    assert log.spectrogram(0, 5, rows=5).levels.max(axis=1) == approx([-40, -39, -38, -37, -36], abs=0.1)
    for ask, cause in ((lambda: history.cut(0, 1), "holds no samples"), (log.emissions, "holds levels, not samples")):
        with pytest.raises(ValueError, match=f"{cause}$"):
            ask()


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda _: afterglow.open_recording("bare"), r"pass format \(.*\) and sample_rate \(such as 2.4e6\)"),
        (lambda _: afterglow.open_recording("missing.cu8"), "missing.cu8: there is no such file"),
        (lambda _: afterglow.open_recording(NAME, channel=1), "no channel 1: channel counts from 0"),
        (lambda _: afterglow.open_recording(NAME, channel=0.5), "channel must be"),
        (lambda _: afterglow.open_recording(NAME, sample_rate="1M"), "sample_rate must be"),
        (lambda _: afterglow.open_recording(NAME, sample_rate=0), "pass a true sample_rate"),
        (lambda _: afterglow.open_recording(NAME, format="cs7"), "format: 'cs7' is not a sample format"),
        (lambda _: afterglow.open_recording(NAME, format="rf32_le", swap_iq=True), "for swap_iq to exchange"),
        (lambda recording: recording.frame(start=1), "^start must be from 0 to under 0.3 seconds"),
        (lambda recording: recording.frame(start=0.2, stop=0.1), "^stop must be"),
        (lambda recording: recording.frame(stop=0.0005), "pass a smaller fft_size"),
        (lambda recording: recording.frame(band=(1e6, 1.1e6)), "; band is in absolute Hz"),
        (lambda recording: recording.frame(sample_rate=2e6), "give it to open_recording"),
        (lambda recording: recording.emissions(detector="peak"), "detector must be"),
        (lambda recording: recording.cut(0.2, 0.4), "samples can be had from 0 to 0.3 s"),
        (lambda recording: recording.close() or recording.frame(), "the recording is closed"),
    ],
)
def test_errors_name_keywords_and_no_flags(recording, samples, tmp_path, monkeypatch, ask, words):
    monkeypatch.chdir(tmp_path)
    samples.tofile("bare")
    with pytest.raises(ValueError, match=words) as refusal:
        ask(recording)
    assert "--" not in str(refusal.value)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_and_neither_qt_nor_a_flowgraph_is_loaded(tmp_path):
    source = """
        import re, sys
        from gnuradio import afterglow

        def peak_after(size):
            with open("a.cs16", "wb") as file:
                file.truncate(size)
            with afterglow.open_recording("a.cs16", sample_rate=10e6) as recording:
                recording.frame(overlap=0)
                recording.spectrogram(0, recording.duration, overlap=0)
                recording.emissions(overlap=0)
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

        assert peak_after(2**25) + 40_000 > peak_after(2**28)
        assert not [name for name in sys.modules if re.match(r"PyQt|gnuradio\\.gr|matplotlib|tqdm", name)]
    """
    script(source, cwd=tmp_path)


@pytest.mark.parametrize("band", [(), (100.2e6, 100.3e6)])
def test_a_cut_replaces_an_earlier_one_but_never_its_own_recording(recording, tmp_path, monkeypatch, band):
    monkeypatch.chdir(tmp_path)
    for seconds in (0.1, 0.2):
        recording.cut(0, seconds).save("long")
    with afterglow.open_recording("long.sigmf-meta") as long:
        cut = long.cut(0.05, 0.06, *band)
    monkeypatch.chdir(tmp_path.parent)
    for name in ("long", "long.sigmf-data"):
        with pytest.raises(ValueError, match="would replace the recording itself"):
            cut.save(tmp_path / name)
    with afterglow.open_recording(tmp_path / "long.sigmf-meta") as long:
        assert long.duration == 0.2
