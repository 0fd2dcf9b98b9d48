"""Captures, read back with the sigmf library, and triggers in flowgraphs."""

import errno
import os
import threading
import time
from datetime import datetime

import model
import numpy as np
import pmt
import pytest
from files import validated
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.formats import capture
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.stages import capture_writer
from gnuradio.afterglow.stages.trigger import trigger_report
from pytest import approx
from streams import Tap, rx_time, tag
from support import bursts, flat, noise, recording, tone, wait_until, watch

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def assert_captured(events, samples, pre, post):
    for event in events:
        start, file = max(0, event.sample - pre), validated(event.path)
        assert event.path.with_suffix(".sigmf-data").read_bytes() == samples[start : event.sample + post].tobytes()
        assert file.get_captures()[0]["core:global_index"] == start
        (note,) = file.get_annotations()
        assert note["core:sample_start"] == event.sample - start
        assert note["core:freq_lower_edge"] < event.frequency < note["core:freq_upper_edge"]


def play(samples, sink, tags=(), flowgraph=None):
    flowgraph = flowgraph or gr.top_block()
    flowgraph.connect(blocks.vector_source_c(samples.tolist(), False, 1, tags), sink)
    flowgraph.run()


@pytest.mark.parametrize(
    ("pre", "post", "cuts"), [(1000, 5000, 0), (0, 1, 300), (150_000, 120_000, 9), (400_000, 3, 500), (7, 2**20, 40)]
)
def test_captures_are_the_stream_bit_for_bit(tmp_path, pre, post, cuts):
    samples, _ = bursts(14, 3000, 70_000, 1024)
    samples[:2000] += tone(2000, 0.1)
    samples[-2000:] += tone(2000, 0.1)
    samples[333_333] = complex(-0.0, np.nan)
    folder = tmp_path / "new" / "Bob's é 1.5"
    trigger = flat(-30, holdoff=0, pre=pre / 1e6, post=post / 1e6, directory=folder)
    events = watch(samples, trigger, cuts, sample_rate=1e6)
    assert len(events) == 16 and len(list(folder.iterdir())) == 32
    assert_captured(events, samples, pre, max(post, 2 * 1024 + 256))


def test_a_real_recording(device, tmp_path):
    pairs = (np.fromfile(recording("g001_433.92M_250k.cu8"), np.uint8) - np.float32(127.4)) / np.float32(128)
    samples, trigger = pairs.view(np.complex64), flat(-25, holdoff=0.01, post=0.04, directory=tmp_path)
    events = watch(samples, trigger, 20, sample_rate=250e3, center_frequency=433.92e6, overlap=0.75)
    assert [event.time for event in events] == approx([0.213, *(0.292 + 0.113 * np.arange(7))], abs=0.003)
    levels = model.decibels(model.power_spectra(samples, 1024, 256, "blackman-harris")).max(axis=1)
    true_peaks = [levels[event.sample // 256 :][:40].max() for event in events[1:]]
    assert [event.level for event in events[1:]] == approx(true_peaks, abs=0.01) and min(true_peaks) > -1.5
    assert_captured(events, samples, 250, 10_000)
    file = validated(events[0].path)
    assert (file.sample_rate, file.get_captures()[0]["core:frequency"]) == (250e3, 433.92e6)
    written = datetime.strptime(file.get_captures()[0]["core:datetime"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert written.timestamp() == approx(time.time(), abs=600)


def test_runs_with_the_same_clock_never_overwrite_each_other(tmp_path):
    sinks = [afterglow.sink_c(1e6, follow_tags=True, trigger=flat(-30, directory=tmp_path)) for _ in range(3)]
    for gain, sink in enumerate(sinks):
        play(tone(9000, 0.1, gain), sink, [rx_time(0, 1_800_000_000, 0.25)])
    for gain, sink in enumerate(sinks):
        assert_captured(sink.events(), tone(9000, 0.1, gain), 1000, 5000)
    assert sorted(path.stem for path in tmp_path.glob("*meta")) == [
        f"20270115T080000_250000Z{end}" for end in ("", "_2", "_3")
    ]


def test_the_mask_stays_put_across_a_retune_and_a_capture_tells_of_it_and_of_a_gap(tmp_path):
    samples = np.concatenate([tone(20_000, 0.25), tone(20_000, -0.25), tone(20_000, -0.25) * 0])
    tags = [rx_time(0, 1_800_000_000, 0), tag(20_000, "rx_freq", pmt.from_double(1e6))]
    tags += [rx_time(40_000, 1_800_000_000, 0.045)]
    trigger = afterglow.MaskTrigger([(7e5, -30), (8e5, -30)], pre=0.01, post=0.03, directory=tmp_path)
    play(samples, sink := afterglow.sink_c(1e6, follow_tags=True, trigger=trigger), tags)
    (event,) = sink.events()
    assert (event.sample, event.time, event.frequency) == (20_000, 0.02, 750e3)
    file = validated(event.path)
    assert np.array_equal(file.read_samples(), samples[10_000:45_000])
    assert [list(each.values()) for each in file.get_captures()] == [
        [0, 10_000, 0, "2027-01-15T08:00:00.010000Z"],
        [10_000, 20_000, 1e6, "2027-01-15T08:00:00.020000Z"],
        [30_000, 45_000, 1e6, "2027-01-15T08:00:00.045000Z"],
    ]


@pytest.mark.parametrize(("caps", "kept"), [(dict(max_captures=3), 3), (dict(max_bytes=100_000), 2)])
def test_caps(tmp_path, caplog, caps, kept):
    with afterglow.Analyzer(1e6, trigger=flat(-30, holdoff=0, directory=tmp_path, **caps)) as analyzer:
        analyzer.feed(bursts(9, 2000, 20_000, 1024)[0])
    assert [event.path is not None for event in analyzer.events()] == [True] * kept + [False] * (9 - kept)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= caps.get("max_bytes", np.inf)
    assert analyzer.frame().lost_captures == 9 - kept
    assert len(caplog.records) == 1 and "cap of" in caplog.text


def test_a_change_of_rate_cuts_a_capture_short_and_does_not_lose_it(tmp_path):
    with afterglow.Analyzer(1e6, trigger=flat(-30, directory=tmp_path)) as analyzer:
        analyzer.feed(samples := tone(3000, 0.25))
        analyzer.set_sample_rate(2e6)
        analyzer.feed(noise(20_000))
    (event,) = analyzer.events()
    assert_captured([event], samples, 1000, 5000)


def test_a_capture_tells_of_a_clock_that_is_set_back(tmp_path):
    tags = [rx_time(0, 1_800_000_000, 0.5), rx_time(2000, 1_800_000_000, 0.25)]
    play(tone(6000, 0.25), sink := afterglow.sink_c(1e6, follow_tags=True, trigger=flat(-30, directory=tmp_path)), tags)
    (event,) = sink.events()
    assert [each["core:datetime"][-10:] for each in validated(event.path).get_captures()] == [
        "00.500000Z",
        "00.250000Z",
    ]


def test_the_report_of_a_lost_capture_ends_with_the_next_that_is_kept(tmp_path):
    (obstacle := tmp_path / "captures").touch()
    session, problems = Session(SessionSettings(sample_rate=1e6, trigger=flat(-30, directory=obstacle))).open(), []
    for repair in (obstacle.unlink, lambda: None):
        session.feed(SampleBlock(np.append(tone(3000, 0.25), np.zeros(20_000))))
        session.collect("trigger")
        problems.append(trigger_report(session.update()).problem)
        repair()
    assert "cannot write" in problems[0] and problems[1] == ""


@pytest.mark.parametrize("failing", ["os.fsync", "Path.write_bytes", "Path.replace", "Path.mkdir"])
@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk(tmp_path, monkeypatch, caplog, failing, code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    samples, _ = bursts(4, 2000, 20_000, 1024)
    with afterglow.Analyzer(1e6, trigger=flat(-30, holdoff=0, directory=tmp_path)) as analyzer:
        with monkeypatch.context() as patches:
            patches.setattr(f"{capture.__name__}.{failing}", fail)
            analyzer.feed(np.append(samples, np.zeros(9000)))
            assert [event.path for event in analyzer.events()] == [None] * 4
        assert not list(tmp_path.iterdir())
        assert [record.getMessage() for record in caplog.records] == [
            f"cannot write captures to {tmp_path}: {os.strerror(code)}"
        ]
        analyzer.feed(samples)
    assert [event.path.exists() for event in analyzer.events()] == [True] * 4
    assert analyzer.frame().lost_captures == 4


@pytest.mark.parametrize("on_overload", ["wait", "skip"])
def test_a_slow_disk(tmp_path, monkeypatch, on_overload):
    go_on = threading.Event()
    is_stalled = threading.Event()
    real_sync = os.fsync

    def slow_sync(file):
        is_stalled.set()
        go_on.wait(60)
        real_sync(file)

    monkeypatch.setattr(os, "fsync", slow_sync)
    monkeypatch.setattr(capture_writer, "MAX_QUEUED_BYTES", 100_000)
    samples, _ = bursts(10, 2000, 20_000, 1024)
    sink = afterglow.sink_c(1e6, on_overload=on_overload, trigger=flat(-30, holdoff=0, directory=tmp_path))
    runner = threading.Thread(target=play, args=(samples, sink))
    runner.start()
    wait_until(is_stalled.is_set)
    if on_overload == "skip":
        wait_until(lambda: sink.frame().lost_captures == 8)
    assert not list(tmp_path.glob("*.sigmf*"))
    go_on.set()
    runner.join()
    assert len(list(tmp_path.glob("*.sigmf-meta"))) == (10 if on_overload == "wait" else 2)
    events = sink.events()
    assert len(events) == 10
    assert_captured([event for event in events if event.path], samples, 1000, 5000)


def test_a_dead_disk_does_not_hang_the_flowgraph(tmp_path, monkeypatch, caplog):
    go_on = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: go_on.wait(60))
    monkeypatch.setattr(capture_writer, "MAX_QUEUED_BYTES", 100_000)
    monkeypatch.setattr(capture_writer, "STALL_SECONDS", 0.2)
    sink = afterglow.sink_c(1e6, trigger=flat(-30, holdoff=0, directory=tmp_path))
    play(bursts(10, 2000, 20_000, 1024)[0], sink)
    assert sink.frame().lost_captures == 8 and "has not taken a capture" in caplog.text
    go_on.set()


def test_a_capture_tells_of_a_gap_of_unknown_length(tmp_path):
    sink = afterglow.sink_c(1e6, trigger=flat(-30, directory=tmp_path, pre=0.005))
    (flowgraph := gr.top_block()).connect(tap := Tap(), sink)
    flowgraph.start()
    tap.send(noise(4096), sink)
    flowgraph.lock()
    flowgraph.unlock()
    tap.sent = sink.nitems_read(0)
    tap.send(tone(6144, 0.1), sink)
    flowgraph.stop()
    flowgraph.wait()
    (event,) = sink.events()
    assert [each["core:sample_start"] for each in validated(event.path).get_captures()] == [0, 4096]


def test_the_trigger_port(tmp_path):
    samples, _ = bursts(40, 2000, 9000, 1024)
    sink = afterglow.sink_c(1e6, trigger=flat(-30, holdoff=0, directory=tmp_path / "é"))
    flowgraph, store = gr.top_block(), blocks.message_debug()
    flowgraph.msg_connect(sink, "trigger", store, "store")
    play(np.append(samples, np.zeros(6000)), sink, flowgraph=flowgraph)
    messages = [pmt.to_python(store.get_message(index)) for index in range(store.num_messages())]
    assert len(messages) == 40
    assert messages == [event._asdict() | {"path": str(event.path)} for event in sink.events()]


def test_changes_while_running(tmp_path):
    tap, sink, flowgraph = Tap(), afterglow.sink_c(1e5, overlap=0), gr.top_block()
    flowgraph.connect(tap, sink)
    flowgraph.start()
    try:
        tap.send(tone(10_240, 0.25), sink)
        sink.set_trigger(flat(-30, directory=tmp_path))
        tap.send(tone(10_240, 0.25), sink)
        wait_until(lambda: list(tmp_path.glob("*meta")))  # with nobody asking
        sink.set_trigger(flat(-30, directory=tmp_path))
        sink.set_level_offset(3)
        sink.set_reference_level(10)
        tap.send(tone(10_240, 0.25), sink)
        flowgraph.lock()
        flowgraph.unlock()
        tap.sent = sink.nitems_read(0)
        tap.send(tone(10_240, 0.25), sink)
        tap.send(noise(10_240), sink)
        tap.send(tone(10_240, 0.25), sink)
        with pytest.raises(ValueError, match="pre and post"):
            sink.set_sample_rate(1e12)
        sink.set_trigger(None)
        tap.send(np.append(noise(10_240), tone(10_240, 0.25)), sink)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert [(event.sample, round(event.level)) for event in sink.events()] == [(10_240, 0), (51_200, 3)]
    assert sink.frame().spectra == 80
