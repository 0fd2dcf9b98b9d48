"""Writes a history file: rows per interval, their summaries, and merging past `max_bytes`."""

import itertools
import math
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from .database import BAND_COLUMNS, EMISSIONS, SCHEMA, Database, connect, is_blank, named_errors, packed
from .rows import CODES_PER_DB, FLOOR_CODE, MAX_CODE, ROUNDING, Block, cell_of, coarsened, extent_of, joined, sliced
from .settings import HistoryFile

# Five rows of 1024 columns fill a large page. A small file needs small ones, since each table takes at least one.
_PAGE_BYTES, _SMALL_PAGE_BYTES, _SMALL_FILE_BYTES = 2**14, 2**10, 2**24
_LOG_BYTES = 2**20  # of SQLite's write-ahead log, before it is moved into the file
_TIMES = {"events": 1, "emissions": 2}  # the columns of each table, from its first, that hold seconds

Record = tuple[str, tuple[float, ...]]  # a table, and a row of it


@contextmanager
def _only_writer(path: Path) -> Iterator[None]:
    """Holds SQLite's lock on an empty file beside it, which also binds this process and ends with a kill."""
    lock = path.with_name(path.name + "-lock")
    with closing(connect(lock, "rwc")) as connection:
        connection.execute("PRAGMA busy_timeout = 0")
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise OSError("another analyser is writing to it") if "locked" in str(error) else error from None
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


class Recorder:
    """For one thread at a time. It takes signal times, and places each run after what the file holds."""

    def __init__(self, file: HistoryFile) -> None:
        """Raises ValueError, with the file untouched, if it cannot be continued."""
        self.file, path = file, Path(file.path)
        with named_errors(path), ExitStack() as stack:
            if path.is_dir() or not path.parent.is_dir():
                raise OSError("it is a folder" if path.is_dir() else "its folder does not exist")
            if path.exists():
                _check(path)
            stack.enter_context(_only_writer(path.resolve()))
            self._connection = stack.enter_context(closing(connect(path, "rwc")))
            self._prepare()
            self._database = Database(path, self._connection)
            self._resources = stack.pop_all()
        self.begin_run()

    def begin_run(self) -> None:
        """Signal time starts anew."""
        self._shift: float | None = None  # from signal time to the file's
        self._finished: list[Block] = []  # the last interval so far, in the file's time
        self._open_row: Block | None = None  # in signal time, as it came
        self._written_from = math.inf  # in the file's time; rows from here on are written again as they grow
        self._utc_origin = math.inf
        self._unplaced: list[Record] = []  # that came before the first row

    def write(self, rows: list[tuple[Block, float, float]], records: list[Record]) -> None:
        """Each block comes with its `level_offset` and its Unix time at signal time 0. Call it in a `transaction`."""
        for block, level_offset, utc_origin in rows:
            if self._shift is None:
                self._shift = self._place_run(float(block.starts[0]), level_offset, utc_origin)
            if abs(utc_origin - self._utc_origin) > 0.01:
                self._utc_origin, fact = utc_origin, (block.starts[0] + self._shift, utc_origin - self._shift)
                self._connection.execute("INSERT OR REPLACE INTO clock VALUES (?, ?)", fact)
            self._add(_raised(block, level_offset - self._level_offset))
        self._unplaced += records
        if (shift := self._shift) is not None:
            for table, record in self._unplaced:
                placed = [value + shift * (index < _TIMES[table]) for index, value in enumerate(record)]
                self._connection.execute(f"INSERT INTO {table} VALUES (?{', ?' * (len(record) - 1)})", placed)
            self._unplaced = []
        if rows:
            self._write_rows()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        """Leaves one file, unless somebody is reading it."""
        with self._resources, suppress(sqlite3.Error):
            self._connection.execute("PRAGMA busy_timeout = 0")
            self._connection.execute("PRAGMA wal_checkpoint")
            self._connection.execute("PRAGMA journal_mode = DELETE")

    def _prepare(self) -> None:
        execute = self._connection.execute
        if is_blank(self._connection):
            is_small = (self.file.max_bytes or math.inf) < _SMALL_FILE_BYTES
            execute(f"PRAGMA page_size = {_SMALL_PAGE_BYTES if is_small else _PAGE_BYTES}")
            execute("PRAGMA auto_vacuum = FULL")
            with self.transaction():
                for statement in SCHEMA:
                    execute(statement)
                execute("INSERT INTO about VALUES (?, 0, 0)", (self.file.interval,))
        execute(EMISSIONS)
        self._page_bytes = execute("PRAGMA page_size").fetchone()[0]
        execute("PRAGMA journal_mode = WAL")  # readers and the writer never wait for each other
        execute("PRAGMA synchronous = NORMAL")
        execute(f"PRAGMA wal_autocheckpoint = {_LOG_BYTES // self._page_bytes}")
        execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")

    def _place_run(self, start: float, level_offset: float, utc_origin: float) -> float:
        """The gap is as long as the clock says, and at least an interval."""
        database, interval = self._database, self.file.interval
        if is_first := database.band is None:
            self._connection.execute("UPDATE about SET level_offset = ?", (level_offset,))
        self._level_offset, stop = database.level_offset, database.stop
        by_clock = utc_origin - (database.utc_origin(stop) or utc_origin)
        return 0.0 if is_first else interval * max(math.ceil((stop - start) / interval) + 1, round(by_clock / interval))

    def _add(self, block: Block) -> None:
        if (before := self._open_row) and before.starts[0] != block.starts[0]:
            self._finished.append(self._shifted(before))
        if len(block.starts) > 1:
            self._finished.append(self._shifted(block.part(slice(-1))))
        (self._open_row,) = joined([block.part(slice(-1, None))])

    def _shifted(self, block: Block) -> Block:
        return block._replace(starts=block.starts + self._shift, stops=block.stops + self._shift)

    def _write_rows(self) -> None:
        assert self._open_row
        interval, open_row = self.file.interval, self._shifted(self._open_row)
        finished = _per_interval(self._finished, interval)
        blocks = _per_interval([*finished, open_row], interval)
        start, stop = extent_of(blocks)
        longest = max((block.stops - block.starts).max() for block in blocks)
        self._connection.execute("UPDATE about SET longest_row = max(longest_row, ?)", (longest,))
        self._replace_from(0, start := min(start, self._written_from), blocks)
        self._written_from = float(max(cell_of(open_row.starts[0], interval) - ROUNDING, start / interval) * interval)
        parts = (block.part(block.starts >= self._written_from) for block in finished)
        self._finished = [part for part in parts if len(part.starts)]

        first = self._database.start
        for level in itertools.count(1):
            is_new = not self._connection.execute("SELECT 1 FROM rows WHERE level = ? LIMIT 1", (level,)).fetchone()
            if is_new and stop - first < self._database.cell_width(level):
                break
            width = self._database.cell_width(level)
            start = float((cell_of(first if is_new else start, width) - ROUNDING) * width)
            self._replace_from(level, start, coarsened(self._database.rows_of(level - 1, start), width))
        while (excess := self._size - (self.file.max_bytes or math.inf)) > 0 and self._drop_oldest(level, excess):
            pass

    def _replace_from(self, level: int, start: float, blocks: list[Block]) -> None:
        """Rows are rewritten where they lie, since deleting them would leave pages half empty."""
        found = self._connection.execute("SELECT id FROM rows WHERE level = ? AND start >= ?", (level, start))
        ids, rows = [each for (each,) in found], []
        for block in blocks:
            times = (array.tolist() for array in (block.starts, block.stops, block.weights))
            blobs = (map(bytes, packed(codes)) for codes in (block.peak, block.mean))
            rows += [(*row, *block.band) for row in zip(*times, *blobs, strict=True)]
        rows.sort(key=lambda row: row[0])
        query = f"INSERT OR REPLACE INTO rows (id, level, start, stop, weight, peak, mean, {BAND_COLUMNS}) VALUES "
        numbered = zip(itertools.chain(ids, itertools.repeat(None)), rows, strict=False)
        self._connection.executemany(query + f"(?{', ?' * 11})", ((each, level, *row) for each, row in numbered))
        self._connection.executemany("DELETE FROM rows WHERE id = ?", ((each,) for each in ids[len(rows) :]))

    @property
    def _size(self) -> int:
        pages, free = (self._connection.execute(f"PRAGMA {name}_count").fetchone()[0] for name in ("page", "freelist"))
        return int((pages - free) * self._page_bytes)

    def _drop_oldest(self, levels: int, excess: float) -> bool:
        """From the level that has the most rows, whole cells of the level above, which still holds them merged."""
        execute, choices = self._connection.execute, []
        for level in range(levels - 1):
            queries = (f"SELECT {end}(start) FROM rows WHERE level = ?" for end in ("min", "max"))
            first, last = (execute(query, (level,)).fetchone()[0] for query in queries)
            width = self._database.cell_width(level + 1)
            if (cells := float(cell_of(last, width) - cell_of(first, width))) > 0:
                dropped = max(1, cells * min(0.5, excess / self._size) // 1)
                choices.append((cells, -level, float((cell_of(first, width) + dropped - ROUNDING) * width)))
        if choices:
            _, negated_level, end = max(choices)
            execute("DELETE FROM rows WHERE level = ? AND start < ?", (-negated_level, end))
        return bool(choices)


def _check(path: Path) -> None:
    if not path.is_file():
        raise OSError("it is not an ordinary file")
    with closing(connect(path, "ro")) as connection:
        if not is_blank(connection) and connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("it is damaged")


def _raised(block: Block, decibels: float) -> Block:
    if not decibels:
        return block
    shift = np.float32(round(decibels * CODES_PER_DB))
    peak, mean = (np.clip(codes + shift, FLOOR_CODE, MAX_CODE).astype(np.uint16) for codes in (block.peak, block.mean))
    return block._replace(peak=peak, mean=mean)


def _per_interval(blocks: list[Block], interval: float) -> list[Block]:
    """A row that crosses from one interval into the next counts in both. One that is longer stays as it is."""
    parts = []
    for block in joined(blocks):
        is_long = block.stops - block.starts > interval * (1 + ROUNDING)
        short = block.part(~is_long)
        cells = np.unique(np.add.outer(short.starts // interval, (0, 1, 2)))  # with one to spare, for rounding
        parts += [sliced(short, cells * interval, (cells + 1) * interval)[1], block.part(is_long)]
    return coarsened((part for part in parts if len(part.starts)), interval)
