"""History files with any number of emissions, which are written straight into the file's tables."""

import sqlite3
from contextlib import closing

import numpy as np
from gnuradio import afterglow

RATE, CENTER = 2e6, 433e6
MIDNIGHT = 1_800_057_600  # Unix time


def trains(seconds, count, emitters, seed=0):
    """A table of `count` emissions by their end. Each of the `emitters` has a channel and a duty of its own."""
    random = np.random.default_rng(seed)
    each = count // emitters
    period = seconds / each
    tables = []
    for number, duty in enumerate(np.linspace(0.05, 0.8, emitters)):
        starts = period * (np.arange(each) + random.uniform(0, 0.1))
        width = 0.4 * RATE / emitters * random.uniform(0.9, 1.1, each)
        middle = CENTER + 0.9 * RATE * ((number + 0.5) / emitters - 0.5) + 0.02 * width * random.standard_normal(each)
        levels = random.normal((-40, 25), 1, (each, 2))
        tables.append(
            np.column_stack([starts, starts + duty * period, middle - width / 2, middle + width / 2, middle, levels])
        )
    table = np.concatenate(tables)
    return table[np.argsort(table[:, 1])]


def write_night(path, table, watched):
    """A history file with these emissions, in which the (start, stop) seconds of `watched` were watched."""
    with afterglow.Analyzer(RATE, center_frequency=CENTER, history_file=path) as analyzer:
        analyzer.feed(np.full(10_000, 1e-3, np.complex64))
    visits = [
        (start, stop, CENTER - RATE / 2, CENTER + RATE / 2, stop - start, 1024 / RATE, 0) for start, stop in watched
    ]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE rows SET start = ?, stop = ?", watched[0][:1] + watched[-1][1:])
        database.execute("UPDATE clock SET utc_origin = ?", (MIDNIGHT,))
        database.executemany("INSERT INTO coverage VALUES (?, ?, ?, ?, ?, ?, ?)", visits)
        database.executemany("INSERT INTO emissions VALUES (?, ?, ?, ?, ?, ?, ?)", (row.tolist() for row in table))
