"""Checks a history file against the model, and against the events and emissions that the analyser gave."""

import math
import sqlite3
from contextlib import closing

import numpy as np
from check_past import expect_every_spectrum, expect_nothing_else, reach, with_spectra
from gnuradio import afterglow
from rules import ACCURACY

_FILE_STEP = 0.1  # dB


def check_file(bench, path, keywords, streams):
    """Checks a closed history file. `streams` are those during which it was open."""
    segments = [each for stream in streams for each in with_spectra(stream.segments)]
    written = [each for each in segments if each.settings.history_file == keywords]
    if not written:
        return
    if keywords["max_bytes"]:
        size = path.stat().st_size
        bench.tally.expect("file-size", size <= keywords["max_bytes"], f"it has {size} bytes")

    # A file that is continued has times of its own, so only its peak over all time can be compared.
    is_continued = bench.file_openings[keywords["name"]] > 1
    with afterglow.open_history(path) as history:
        low = min(each.settings.frequencies[0] for each in written)
        high = max(each.settings.frequencies[-1] for each in written)
        start = min(0, history.start)
        stop = max(history.stop, streams[0].time) + 0.01
        rows = 1 if is_continued else 50
        picture = history.spectrogram(start, stop, rows, low=low, high=high)
        calibrations = history.calibrations()
    slice_seconds = (stop - start) / rows
    if is_continued:
        slice_seconds = math.inf
    reaches = {}
    for segment in segments:
        earliest, latest = reach(segment, math.inf, is_continued or keywords["max_bytes"])
        blur = keywords["interval"] + max(each.settings.row_seconds for each in segments)
        reaches[segment] = (earliest - blur, latest + blur)
    tolerance = ACCURACY + _FILE_STEP / 2
    is_merged = bool(keywords["max_bytes"])
    expect_nothing_else(bench, "file-only", picture, slice_seconds, reaches, is_merged, tolerance)
    due = {each: max(each.past_from, each.time) for each in written}
    expect_every_spectrum(bench, "file-holds", picture, slice_seconds, due, is_merged, tolerance)
    if not is_continued:
        _expect_records(bench, path, keywords, streams[0])
        _expect_calibrations(bench, calibrations, written, is_merged)


def _expect_calibrations(bench, calibrations, written, is_merged):
    for segment in written:
        settings = segment.settings
        times = segment.spectra.times[segment.spectra.starts - settings.delay >= segment.begin]
        if len(times) and not settings.sweep:
            time = times[len(times) // 2] + 1e-7
            said = [(offset, points) for start, stop, offset, points in calibrations if start <= time <= stop]
            said = [(offset, points if points is None else tuple(map(tuple, points))) for offset, points in said]
            is_said = (settings.level_offset, settings.net_correction or ()) in said
            is_unknown = is_merged and any(points is None for _, points in said)
            bench.tally.expect("file-calibration", is_said or is_unknown, f"at {time} s it says {said}")


def _expect_records(bench, path, keywords, stream):
    """Reads the tables that the manual describes. The last records may come after the file was closed."""
    events, emissions = bench.records[stream]
    written = [each for each in stream.segments if each.settings.history_file == keywords]
    opened_at = written[0].time
    closed_at = written[-1].time_of(written[-1].end)
    if written[-1] is stream.segments[-1]:
        closed_at = math.inf
    tables = {
        "SELECT time, frequency, level FROM events": [(each.time, each.frequency, each.level) for each in events],
        "SELECT stop, frequency, power FROM emissions": [(each.stop, each.frequency, each.power) for each in emissions],
    }
    with closing(sqlite3.connect(path)) as database:
        names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        for query, records in tables.items():
            stored = database.execute(query).fetchall() if query.split()[-1] in names else []
            due = [each for each in records if opened_at < each[0] < closed_at - bench.latency(stream)]
            for record in due:
                bench.tally.expect("file-records", _is_among(record, stored), f"it lacks {record}, of {query}")
            for record in stored:
                bench.tally.expect("file-records", _is_among(record, records), f"it invents {record}, of {query}")


def _is_among(record, records):
    return bool(records) and (abs(np.array(records) - record).max(axis=1) < 1e-4).any()
