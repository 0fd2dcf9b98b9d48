"""The log and its cursors, and a new stage that reaches every reader by being listed."""

import sqlite3
import sys
import textwrap
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import pmt
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.core.commands import Reset
from gnuradio.afterglow.core.records import Cursor, RecordKind, RecordLog
from gnuradio.afterglow.core.report import Report, Table, records_of
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.core.stage import FindingStage
from gnuradio.afterglow.remote.link import Link
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.stages import catalog
from relay import free_address
from support import noise, run, wait_until


class Spike(NamedTuple):
    sample: int
    time: float
    height: float
    path: Path | None = None


SPIKES = RecordKind("spikes", port="spike", type=Spike, times=("time",), position="sample")


@dataclass(frozen=True, eq=False)
class SpikeReport(Report):
    keyword = "spikes"
    kind = SPIKES
    figures: ClassVar = {"samples": "spike_samples", "problem": "spike_problem"}
    tables: ClassVar = {"extremes": Table(columns=2)}

    samples: int = 0
    extremes: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))


class SpikeStage(FindingStage):
    """Finds samples that are over full scale."""

    report_type = SpikeReport
    _samples = 0

    def configure(self, setup):
        self._grid = setup.grid

    def before_block(self, block):
        self._samples += len(block.samples)
        for index in np.flatnonzero(abs(block.samples) > 1):
            sample = block.position + index
            self.log.add([sample, self._grid.time_of(sample), abs(block.samples[index])])

    def reset(self):
        self.log.begin_run()

    def report(self):
        heights = self.log.records.column("height")
        extremes = np.array([[heights.min(initial=np.inf), heights.max(initial=0)]])
        return SpikeReport(self._samples, extremes, log=self.log.records, problem="a toy")


@pytest.fixture
def spiky(monkeypatch):
    """Samples for the stage, which is listed."""
    monkeypatch.setattr(catalog, "STAGES", [*catalog.STAGES, SpikeStage])
    samples = noise(10_000, -40)
    samples[[2000, 7000]] = [2, 3]
    return samples


FOUND = [Spike(2000, 0.2, 2), Spike(7000, 0.7, 3)]


def test_a_new_stage_reaches_its_collector_a_viewer_and_the_history_file(spiky, tmp_path):
    address = free_address()
    path = tmp_path / "spikes.afterglow"
    session = Session(SessionSettings(sample_rate=1e4, serve=address, history_file=path)).open()
    link = Link(address, None, None, None, 0, 30).open()
    try:
        session.feed(SampleBlock(spiky))
        wait_until(lambda: link.update and SpikeReport.of(link.update).extremes.tolist() == [[2, 3]])
        report = SpikeReport.of(link.update)
        assert (report.samples, report.problem) == (10_000, "a toy")
        assert SPIKES.listed(records_of(link.update, "spikes").table) == FOUND
        assert session.collect("spikes") == FOUND
        session.apply(Reset())
        session.feed(SampleBlock(spiky))
    finally:
        link.close()
        session.stop()
    with closing(sqlite3.connect(path)) as file:
        times, heights = np.array(file.execute("SELECT time, height FROM spikes").fetchall()).T
    assert heights.tolist() == [2, 3, 2, 3]
    assert times[:2].tolist() == [0.2, 0.7]
    assert times[2] > 1 and times[3] - times[2] == pytest.approx(0.5)  # the second run lies after the first


def test_a_new_stage_gets_a_port(spiky):
    flowgraph = gr.top_block()
    sink = afterglow.sink_c(1e4, detector=afterglow.EmissionDetector())  # a stage that is on makes the end wait
    store = blocks.message_debug()
    flowgraph.connect(blocks.vector_source_c(spiky.tolist()), sink)
    flowgraph.msg_connect(sink, "spike", store, "store")
    flowgraph.run()
    assert [Spike(**pmt.to_python(store.get_message(index))) for index in range(store.num_messages())] == FOUND


def rows(*samples):
    return [(sample, sample / 10, 1) for sample in samples]


def test_a_record_that_waits_for_its_file_holds_back_later_ones_but_not_the_display():
    log = RecordLog(SPIKES)
    collector = Cursor(log)
    display = Cursor(log)
    log.add(rows(0))
    first, second = log.add(rows(1, 2), is_held=True)
    log.add(rows(3))
    log.release(second, None)
    assert [each.sample for each in collector.take()] == [0]
    assert display.take_table()[:, 0].tolist() == [0, 1, 2, 3]
    log.release(first, Path("one"))
    assert [(each.sample, each.path) for each in collector.take()] == [(1, Path("one")), (2, None), (3, None)]
    assert collector.take() == [] and collector.lost == 0


def test_only_a_reader_that_falls_behind_loses_records(monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.core.records.MAX_RECORDS", 4)
    log = RecordLog(SPIKES)
    slow = Cursor(log)
    prompt = Cursor(log)
    heard = []
    log.listeners.append(lambda: heard.extend(prompt.take()))
    log.add(rows(0))
    earlier = log.records
    log.add(rows(*range(1, 11)))
    assert [each.sample for each in heard] == list(range(11)) and prompt.lost == 0
    assert [each.sample for each in slow.take()] == [7, 8, 9, 10] and slow.lost == 7
    assert earlier.table.tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("is_flowgraph", [False, True])
def test_captures_and_the_history_are_finished_where_the_exit_starts_no_thread(tmp_path, is_flowgraph):
    """Python 3.12 refuses new threads from the end of the script on. Here every version does."""
    source = f"""
        import threading
        import numpy as np
        from gnuradio import afterglow, blocks, gr
        from support import flat, tone, wait_until

        def refuse(thread):
            raise RuntimeError("can't create new thread at interpreter shutdown")

        if {is_flowgraph}:  # whose capture is only made when the exit stops it
            sink = afterglow.sink_c(1e6, history_file="run.afterglow", trigger=flat(-30, post=60, directory="."))
            flowgraph = gr.top_block()
            flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25).tolist(), True), blocks.throttle(8, 1e6), sink)
            flowgraph.start()
            wait_until(lambda: sink.frame().spectra)
            threading.Thread.start = refuse
        else:  # which is never closed
            analyzer = afterglow.Analyzer(1e6, history_file="run.afterglow", trigger=flat(-30, directory="."))
            threading.Thread.start = refuse
            analyzer.feed(np.append(tone(4096, 0.25), np.zeros(20_000)))
    """
    result = run(sys.executable, "-c", textwrap.dedent(source), cwd=tmp_path)
    assert (result.returncode, "Traceback" in result.stderr) == (0, False), result.stderr
    assert sorted(path.suffix for path in tmp_path.glob("*.sigmf*")) == [".sigmf-data", ".sigmf-meta"]
    with closing(sqlite3.connect(tmp_path / "run.afterglow")) as file:
        assert file.execute("SELECT count(*) FROM events").fetchone() == (1,)
        assert file.execute("SELECT count(*) FROM rows").fetchone() > (0,)
