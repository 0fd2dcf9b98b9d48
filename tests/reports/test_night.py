"""A night's account: occupancy, long history files, alerts, and the survey's report."""

import itertools
import json
import os
import select
import shutil
import sqlite3
import subprocess
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from air import BIN, RATE, WINDOW, Air
from gnuradio import afterglow
from gnuradio.afterglow import Emission
from gnuradio.afterglow.cli import survey_spool
from gnuradio.afterglow.cli.survey_follow import Follower, KnownEmitters
from gnuradio.afterglow.core.emission import table_of
from gnuradio.afterglow.measure import emitters, occupancy
from gnuradio.afterglow.sources import history_source
from gnuradio.afterglow.sources.options import SourceOptions
from gnuradio.afterglow.sources.reporter import Reporter
from gnuradio.afterglow.stages.detector import tally
from night import trains, write_night
from pages import text_of
from pytest import approx
from support import AFTERGLOW, ROOT, environment, noise, tone, wait_until

RAW = "air_100M_2000k.cf32"
STORED = ROOT / "tests" / "stored"
DUTIES = {-300: 0.1, 0: 0.5, 300: 0.9}  # by bin


def made(start, stop, low=10.0, high=20.0):
    return Emission(start, stop, low, high, (low + high) / 2, -20, 30)


def keyed_air(seconds, seed):
    """Three channels, each on for its share of every 0.1 s."""
    air = Air(seconds, seed)
    for place, duty in DUTIES.items():
        for start in np.arange(0.005, seconds - 0.05, 0.1):
            air.tone(start, 0.1 * duty, place + 40.3, 35)
    return air


def channels(center=0.0):
    return [(center + (place + 30) * BIN, center + (place + 50) * BIN) for place in DUTIES]


def small_batches(monkeypatch, rows):
    monkeypatch.setattr(survey_spool, "_BATCH_ROWS", rows)
    monkeypatch.setattr(tally, "MAX_RECORDS", rows)
    monkeypatch.setattr(history_source, "_STEP_EMISSIONS", rows // 3)


def test_occupancy_of_emissions_that_overlap_and_cross_the_edges():
    emissions = [made(0.5, 1.5), made(0.75, 1), made(1.25, 1.75, 19, 40), made(-5, 0.25), made(2.5, 9, 20, 30)]
    expected = [[0.75, 0, 0], [0.75, 0.5, 0], [0, 0.75, 0]]
    assert occupancy(iter(emissions), [(10, 20), (25, 26), (50, 60)], [0, 1, 2, 4]).tolist() == expected
    assert occupancy([], [(0, 1)], [0, 1, 2]).tolist() == [[0], [0]]
    assert occupancy(emissions, [], [0, 1]).shape == (1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_occupancy_is_what_a_fine_grid_counts(seed):
    random = np.random.default_rng(seed)
    starts = random.integers(-50, 1000, 60)
    stops = starts + random.geometric(0.05, 60)
    edges = np.unique(random.integers(0, 1000, 12))
    ticks = np.arange(1000)
    is_on = ((starts[:, None] <= ticks) & (ticks < stops[:, None])).any(axis=0)
    expected = [is_on[first:last].mean() for first, last in itertools.pairwise(edges)]
    assert occupancy(map(made, starts, stops), [(10, 20)], edges)[:, 0] == approx(expected)


@pytest.mark.parametrize(
    ("bands", "edges", "words"),
    [([(2, 1)], [0, 1], "channels"), ((1, 2), [0, 1], "channels"), ([(1, 2)], [1, 0], "edges"), ([], [1], "edges")],
)
def test_occupancy_refuses(bands, edges, words):
    with pytest.raises(ValueError, match=words):
        occupancy([], bands, edges)


@pytest.mark.parametrize(("fft_size", "window"), [(256, "hann"), (1024, "blackman-harris"), (2048, "blackman")])
def test_occupancy_leaves_out_the_time_at_another_tuning(fft_size, window):
    air = keyed_air(0.8, fft_size)
    first, second = np.split(air.samples, 2)
    with afterglow.Analyzer(RATE, fft_size=fft_size, window=window, detector=afterglow.EmissionDetector()) as analyzer:
        analyzer.feed(first)
        analyzer.set_center_frequency(5e6)
        analyzer.feed(Air(0.6, 1).samples)
        analyzer.set_center_frequency(0)
        analyzer.feed(second)
    shares = occupancy(analyzer.emissions(), [*channels(), (5e6, 5.1e6)], [0, 0.6, 0.9, 1.4, 2])
    nan = np.nan
    expected = [[*DUTIES.values(), 0], [nan, nan, nan, 0], [*DUTIES.values(), 0], [nan] * 4]
    np.testing.assert_allclose(shares, expected, atol=0.01)


def test_a_sweeps_absences_are_not_quiet_time():
    with afterglow.Analyzer(RATE, sweep=(-1e6, 5e6), detector=afterglow.EmissionDetector()) as analyzer:
        for visit in range(9):
            air = Air(0.1, visit)
            if visit % 3 == 0:
                air.tone(0, 1, 100, 35).tone(0.02, 0.05, -200, 35)
            analyzer.set_center_frequency(2e6 * (visit % 3))
            analyzer.feed(air.samples)
    shares = occupancy(analyzer.emissions(), [(95 * BIN, 105 * BIN), (-205 * BIN, -195 * BIN)], [0, 0.3, 0.9])
    np.testing.assert_allclose(shares, [[1, 0.5]] * 2, atol=0.02)


@pytest.fixture
def two_runs(command):
    """A history file of two runs of 0.4 s, and the second at which the later one begins."""
    for seed in range(2):
        keyed_air(0.4, seed).samples.tofile(RAW)
        assert command("survey", RAW, "--history-file", "night", "--history-interval", "0.1")[0] == 0
    with closing(sqlite3.connect("night")) as database:
        return database.execute("SELECT max(start) FROM coverage").fetchone()[0]


@pytest.mark.parametrize("has_coverage", [True, False], ids=["today's", "as version 1"])
def test_the_gap_between_two_runs_of_a_history_file_was_not_watched(command, two_runs, has_coverage):
    if not has_coverage:
        forget_coverage()
    survey = json.loads(command("survey", "night", "--json", "--occupancy", "0.1")[1])
    edges = np.array(survey["occupancy"]["edges"])
    shares = np.array(survey["occupancy"]["shares"], float)
    is_gap = (edges[:-1] > 0.39) & (edges[1:] < two_runs + 0.01)
    assert is_gap.any() and np.isnan(shares[is_gap]).all()
    np.testing.assert_allclose(shares[~is_gap], [list(DUTIES.values())] * 8, atol=0.015)
    assert [each["duty"] for each in survey["emitters"]] == approx(list(DUTIES.values()), abs=0.01)
    with afterglow.open_history("night") as history:
        np.testing.assert_allclose(occupancy(history.emissions(), channels(1e8), edges), shares, atol=1e-9)
    rows = [line.split() for line in command("survey", "night", "--occupancy", "0.1")[1].splitlines()[7:]]
    assert [row[2:] == ["-"] * 3 for row in rows] == is_gap.tolist()
    assert float(rows[0][3].strip("%")) == approx(50, abs=1)


def test_a_file_of_the_release_5d004ca_has_duties(command):
    survey = json.loads(command("survey", STORED / "5d004ca" / "history.afterglow", "--json", "--occupancy", "0.25")[1])
    assert np.ravel(survey["occupancy"]["shares"]) == approx([0, 0.08, 0.08, 0.08], abs=0.002)
    assert survey["emitters"][0]["duty"] == approx(0.06, abs=0.002)


def sweep_carriers(steps):
    """Adds two passes to the history file "night", with a carrier in each step."""
    sweep = -1e6, 2e6 * steps - 1e6
    with afterglow.Analyzer(RATE, sweep=sweep, detector=afterglow.EmissionDetector(), history_file="night") as analyzer:
        for visit in range(2 * steps):
            analyzer.set_center_frequency(2e6 * (visit % steps))
            analyzer.feed(Air(0.1, visit).tone(0, 1, 100, 35).samples)


def forget_coverage():
    """Leaves the history file "night" with what version 1 had."""
    with closing(sqlite3.connect("night")) as database, database:
        database.execute("DELETE FROM coverage")


@pytest.mark.parametrize("steps", [2, 3, 8], ids=["2048 bins", "3072 bins", "8192 bins"])
def test_a_sweep_of_version_1_cannot_tell_what_was_watched(command, steps):
    sweep_carriers(steps)
    assert json.loads(command("survey", "night", "--json")[1])["emitters"][0]["duty"] == approx(1, abs=0.02)
    forget_coverage()
    survey = json.loads(command("survey", "night", "--json", "--occupancy", "2")[1])
    assert (survey["emitters"][0]["duty"], survey["occupancy"]["shares"]) == (None, [[None] * steps])


def test_one_tuning_of_version_1_has_a_duty_though_its_rows_hold_more_noise_than_signal(command):
    with afterglow.Analyzer(RATE, detector=afterglow.EmissionDetector(), history_file="night") as analyzer:
        analyzer.feed(Air(1, 0).tone(0.3, 0.01, 100, 18).samples)
    forget_coverage()
    assert json.loads(command("survey", "night", "--json")[1])["emitters"][0]["duty"] == approx(0.01, abs=0.001)


def test_a_sweep_of_version_1_adds_nothing_to_the_duty_of_a_later_run(command):
    sweep_carriers(3)
    forget_coverage()
    with afterglow.Analyzer(RATE, detector=afterglow.EmissionDetector(), history_file="night") as analyzer:
        analyzer.feed(Air(0.4, 0).tone(0.1, 0.1, 100, 35).samples)
    survey = json.loads(command("survey", "night", "--json", "--occupancy", "1h")[1])
    assert survey["emitters"][0]["count"] == 3
    assert [survey["emitters"][0]["duty"], survey["occupancy"]["shares"][0][0]] == approx([0.25, 0.25], abs=0.01)


def test_the_windows_table_of_a_history_file_has_the_surveys_emitters_and_leads_to_them(command, two_runs, application):
    from gnuradio.afterglow.ui.config import DisplayConfig
    from gnuradio.afterglow.ui.controls.emitter_list import EmitterList
    from gnuradio.afterglow.ui.link import DisplayLink
    from gnuradio.afterglow.ui.state import DisplayState

    source = history_source.HistorySource(Path("night"), SourceOptions(), Reporter())
    source.play({})
    state = DisplayState(DisplayLink(source.control, DisplayConfig(), past=source.past, traits=source.traits))
    state.set_update(source.update())
    table = EmitterList(state)
    table.present()
    survey = json.loads(command("survey", "night", "--json")[1])
    for row, expected in enumerate(survey["emitters"]):
        emitter = table.emitters.entries[row][0]
        assert emitter._asdict() == approx({key: expected[key] for key in emitter._fields}, rel=1e-3)
        table.clicked.emit(table.emitters.index(row, 0))
        assert state.lookback.box.low < emitter.frequency < state.lookback.box.high
    assert len(table.emitters.entries) == len(survey["emitters"]) == 3
    wait_until(lambda: not state.lookback.is_busy)


def test_the_stored_forms_of_occupancy_and_of_follow_are_still_written(command):
    history = STORED / "5d004ca" / "history.afterglow"
    survey = json.loads(command("survey", history, "--json", "--occupancy", "0.25")[1])
    stored = json.loads((STORED / "survey-1-occupancy.json").read_text())
    assert survey["version"] == stored["version"]
    for key, values in stored["occupancy"].items():
        np.testing.assert_allclose(survey["occupancy"][key], values)
    assert command("survey", history, "--follow")[1] == (STORED / "follow-1.jsonl").read_text()
    assert command("survey", history, "--known", STORED / "survey-1-occupancy.json")[1] == "No emissions\n"


def test_batches_change_no_count_duty_or_share(command, monkeypatch):
    table = trains(3600, 6000, 6)
    carrier = [0, 3600, 432.02e6, 432.03e6, 432.025e6, -50, 30]
    write_night("night", np.vstack([table, carrier]), [(0, 3600)])
    flags = "survey", "night", "--json", "--occupancy", "7min"
    whole = json.loads(command(*flags)[1])
    undescribed = dict(modulation=None, symbol_rate=None, deviation=None)  # the file holds no samples
    with afterglow.open_history("night") as history:
        assert whole["emitters"] == [each._asdict() | undescribed for each in emitters(history.emissions())]
    small_batches(monkeypatch, 500)
    batched = json.loads(command(*flags, "--csv", "all.csv")[1])
    assert batched["emissions"] == whole["emissions"] == sorted(whole["emissions"], key=lambda each: each["start"])
    assert np.loadtxt("all.csv", delimiter=",", skiprows=1).tolist() == [[*e.values()] for e in whole["emissions"]]
    np.testing.assert_allclose(batched["occupancy"]["shares"], whole["occupancy"]["shares"], atol=1e-9)
    assert len(batched["emitters"]) == 7
    for got, expected in zip(batched["emitters"], whole["emitters"], strict=True):
        assert (got["count"], got["duty"]) == (expected["count"], approx(expected["duty"]))
        assert got == approx(expected, rel=0.03)


def test_memory_does_not_grow_with_the_number_of_emissions(command, monkeypatch):
    small_batches(monkeypatch, 3000)
    monkeypatch.setattr("gnuradio.afterglow.runtime.history_file.MAX_RECORDS", 3000)
    peaks = []
    for count in (100, 10_000, 80_000):  # the first loads the modules
        write_night(f"night{count}", trains(3600, count, 4), [(0, 3600)])
        tracemalloc.start()
        assert f"emissions: {count:,}" in command("survey", f"night{count}", "--occupancy", "1min")[2]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_follow_prints_what_the_list_has(command):
    keyed_air(0.4, 0).tone(0, 1, 200, 35).samples.tofile(RAW)
    listed = json.loads(command("survey", RAW, "--json")[1])["emissions"]
    status, output, _ = command("survey", RAW, "--follow", "--history-file", "night")
    assert status == 0 and sorted(map(json.loads, output.splitlines()), key=lambda each: [*each.values()]) == sorted(
        listed, key=lambda each: [*each.values()]
    )
    assert sorted(command("survey", "night", "--follow")[1].splitlines()) == sorted(output.splitlines())


def test_alerts_come_within_a_second_of_samples_while_the_pipe_stays_open(command, tmp_path):
    Air(0.3, 1).tone(0, 1, -200, 35).samples.tofile(RAW)
    Path("normal.json").write_text(command("survey", RAW, "--json")[1])
    air = Air(3, 2).tone(0, 3, -200, 35).tone(0.2, 0.02, 100, 35).tone(1.3, 2, 300, 35)
    flags = "--format", "cf32", "--sample-rate", "2M", "--center-frequency", "100M", "--known", "normal.json"
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment(), bufsize=0)
    with subprocess.Popen([*AFTERGLOW, "survey", "-", "--follow", *flags], **pipes) as process:

        def line_after(start, stop):
            process.stdin.write(air.samples[round(start * RATE) : round(stop * RATE)].tobytes())
            assert select.select([process.stdout], [], [], 120)[0]
            return json.loads(process.stdout.readline())

        burst = line_after(0, 1.2)
        carrier = line_after(1.2, 2.2)
        (end,) = map(json.loads, process.communicate(air.samples[round(2.2 * RATE) :].tobytes())[0].splitlines())
    assert (burst["start"], burst["stop"]) == approx((0.2, 0.22), abs=WINDOW)
    assert (carrier["start"], carrier["stop"]) == (approx(1.3, abs=WINDOW), None)
    assert carrier["frequency"] == approx(1e8 + 300 * BIN, abs=BIN) == end["frequency"]
    assert end["stop"] == approx(3, abs=WINDOW)


@pytest.mark.parametrize("start", [1.0, 1.1, 1.2, 1.3])
def test_a_new_carrier_is_told_within_a_second_at_an_audio_rate_too(command, start):
    samples = noise(round((start + 1) * 48e3), -50)
    samples[round(start * 48e3) :] += tone(48_000, 0.2, -25)
    samples.tofile("a.cf32")
    Path("none.json").write_text('{"emitters": []}')
    output = command("survey", "a.cf32", "--sample-rate", "48k", "--known", "none.json", "--follow")[1]
    assert [json.loads(line)["stop"] is None for line in output.splitlines()] == [True, False]


def test_a_burst_over_a_new_carrier_does_not_make_it_new_again(capsys):
    follower = Follower(KnownEmitters([]))
    follower.tell_lasting((made(0, 0.6),), now=0.6)
    follower.tell_ended(table_of([made(0.59, 0.62, 0, 100)]))
    follower.tell_lasting((made(0, 0.7),), now=0.7)
    assert [json.loads(line)["stop"] for line in capsys.readouterr().out.splitlines()] == [None, 0.62]


def test_follow_goes_on_while_a_history_file_is_written(tmp_path):
    path = tmp_path / "night"
    analyzer = afterglow.Analyzer(RATE, history_file=path, detector=afterglow.EmissionDetector())
    analyzer.feed(Air(0.5, 1).tone(0.1, 0.02, 100, 35).samples)
    with afterglow.open_history(path) as history:
        while not history.emissions():
            select.select([], [], [], 0.1)
    command = [*AFTERGLOW, "survey", path, "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(), bufsize=0) as process:
        with analyzer:
            first = json.loads(process.stdout.readline())
            analyzer.feed(Air(0.5, 2).tone(0.1, 0.02, 100, 35).samples)
        second = json.loads(process.communicate(timeout=120)[0])
    assert [first["start"], second["start"]] == approx([0.1, 0.6], abs=WINDOW)


def test_a_sensors_survey_has_the_carriers_that_are_still_on_so_they_are_known_later(command, serve):
    analyzer, address = serve(RATE, detector=afterglow.EmissionDetector())
    analyzer.feed(Air(1, 1).tone(0, 1, -200, 35).samples)
    Path("normal.json").write_text(command("survey", address, "--duration", "0.3", "--json")[1])
    (emitter,) = json.loads(Path("normal.json").read_text())["emitters"]
    assert emitter["frequency"] == approx(-200 * BIN, abs=BIN)
    assert command("survey", address, "--duration", "0.3", "--known", "normal.json", "--follow")[:2] == (0, "")


def test_the_report_has_the_emitters_and_keeps_users_text(command):
    name = os.fsdecode(b"$\\frac{a}$ <b>100% \xff.afterglow")
    write_night(name, trains(7200, 3000, 30), [(0, 3000), (5000, 7200)])
    assert command("survey", name, "--report", "a.pdf")[0] == 0
    text = text_of("a.pdf")
    assert "$\\frac{a}$ <b>100%" in text and "22 busiest of 30" in text and "2027-01-16 00:00:00 UTC" in text
    assert "Occupancy of each 5 min" in text and "433.870 MHz" in text


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_map_shows_what_was_not_watched(command, theme):
    from matplotlib.image import imread

    write_night("night", trains(3600, 300, 3), [(0, 3600), (7100, 7200)])
    assert command("survey", "night", "--report", "a.png", "--theme", theme, "--title", "夜")[0] == 0
    pixels = np.rint(255 * imread("a.png")[..., :3])
    assert (pixels[0, 0].mean() < 128) == (theme == "dark")
    greys = (pixels == (0x8A, 0x8F, 0x98)).all(axis=2).sum(axis=1).max()
    assert greys / (5.32 * 200) == approx(11 / 24, abs=0.01)  # of the map's inches; the last 5 minutes were watched


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--occupancy 0", "must be a time above 0"),
        ("--occupancy 1us", "at most 20,000 intervals"),
        ("--occupancy 1 --follow", "needs --report"),
        ("--follow --json", "not allowed with"),
        ("--report a.svg", "a .pdf or a .png"),
        ("--report no/a.pdf", "folder that exists"),
        ("--report night.pdf", "must not name the recording itself"),
        ("--theme dark", "goes with --report only"),
    ],
)
def test_what_is_refused_at_once(command, flags, words):
    shutil.copy(STORED / "history-2.afterglow", "night.pdf")
    status, output, message = command("survey", "night.pdf", *flags.split())
    assert status and not output and words in message
