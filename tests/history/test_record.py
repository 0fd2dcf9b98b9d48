"""The keyword `record`: what its files hold, and what a slow disk, a full one and a kill do to them."""

import json
import signal
import sys
import textwrap
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.core.commands import Configure
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.formats.growing_pair import GrowingPair
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.stages.record import disk_queue, recorder
from gnuradio.afterglow.stages.record import stage as record_stage
from support import noise, quantised, run

SAMPLES = noise(30_000, -20)


def data_of(path):
    return path.with_suffix(".sigmf-data").read_bytes()


def captures_of(path):
    """Each capture's place in the file, its place in the stream and its centre."""
    captures = json.loads(path.with_suffix(".sigmf-meta").read_text())["captures"]
    return [(each["core:sample_start"], each["core:global_index"], each["core:frequency"]) for each in captures]


def play(samples, *sinks):
    flowgraph = gr.top_block()
    for sink in sinks:
        flowgraph.connect(blocks.vector_source_c(samples.tolist()), sink)
    flowgraph.run()
    return flowgraph


@pytest.mark.parametrize(
    ("samples", "datatype"),
    [
        (SAMPLES, "cf32_le"),
        (SAMPLES.real.copy(), "rf32_le"),
        (quantised(SAMPLES, np.int16), "ci16_le"),
        (quantised(SAMPLES, np.int8), "ci8"),
        (quantised(SAMPLES, np.uint8), "cu8"),
    ],
)
def test_samples_keep_their_type_and_read_back_alike(tmp_path, samples, datatype):
    path = tmp_path / "take.sigmf-meta"
    with afterglow.Analyzer(1e6, center_frequency=1e8, record=path) as analyzer:
        for piece in np.split(samples.copy(), [1, 9000]):
            analyzer.feed(piece)
            piece[:] = 0
        frame = analyzer.frame()
    assert data_of(path) == samples.tobytes() and captures_of(path) == [(0, 0, 1e8)]
    assert json.loads(path.read_text())["global"]["core:datatype"] == datatype
    with afterglow.open_recording(path) as recording:
        np.testing.assert_allclose(recording.frame().average, frame.average, atol=0.01)


def test_the_setter_records_from_the_next_sample_and_ends_with_a_valid_pair(tmp_path):
    sigmf = pytest.importorskip("sigmf")
    path = tmp_path / "take.sigmf-meta"
    with afterglow.Analyzer(1e6, center_frequency=1e8, rewind=1) as analyzer:
        analyzer.feed(SAMPLES[:5000])
        analyzer.set_record(path)
        analyzer.feed(SAMPLES[5000:8000])
        analyzer.set_center_frequency(2e8)
        analyzer.feed(SAMPLES[8000:9000])
        analyzer.reset()
        analyzer.feed(SAMPLES[9000:9500])
        analyzer.set_record(None)
        assert data_of(path) == SAMPLES[5000:9500].tobytes()
        analyzer.feed(SAMPLES)
    assert captures_of(path) == [(0, 5000, 1e8), (3000, 8000, 2e8), (4000, 0, 2e8)]
    read = sigmf.fromfile(str(path))
    read.validate()
    np.testing.assert_array_equal(read.read_samples(), SAMPLES[5000:9500])


@pytest.mark.parametrize("name", ["take.sigmf-meta", "take.sigmf-data", "take.sigmf-data.gz"])
def test_it_never_replaces_or_hides_a_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="never replaces"):
        afterglow.Analyzer(1e6, record=tmp_path / "take")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(name, "mine")]


def test_another_rate_a_name_that_was_taken_meanwhile_or_too_many_captures_go_on_in_a_new_pair(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_CAPTURES", 2)
    with afterglow.Analyzer(1e6, record=tmp_path / "take") as analyzer:
        (tmp_path / "take.sigmf-data").write_text("mine")
        analyzer.feed(SAMPLES[:10])
        analyzer.set_sample_rate(2e6)
        for center in (1, 2, 3):
            analyzer.set_center_frequency(center)
            analyzer.feed(SAMPLES[:10])
    assert data_of(tmp_path / "take") == b"mine"
    pairs = [captures_of(tmp_path / f"take_{number}") for number in (2, 3, 4)]
    assert pairs == [[(0, 0, 0)], [(0, 10, 1), (10, 20, 2)], [(0, 30, 3)]]


def test_no_sample_makes_no_file_and_spectra_are_refused(tmp_path):
    afterglow.Analyzer(1e6, record=tmp_path / "take").close()
    with pytest.raises(ValueError, match="record needs samples"):
        afterglow.sink_vf(1e6, spectrum_rate=10, record=tmp_path / "take")
    assert not list(tmp_path.iterdir())


def test_each_input_has_a_pair_which_goes_on_when_the_flowgraph_runs_again(tmp_path):
    sink = afterglow.sink_c(1e6, inputs=2, record=tmp_path / "take.sigmf-meta")
    for _ in range(2):
        play(SAMPLES, (sink, 0), (sink, 1)).disconnect_all()
    for name in ("take", "take-input-1"):
        assert data_of(tmp_path / name) == 2 * SAMPLES.tobytes()
        assert captures_of(tmp_path / name) == [(0, 0, 0), (30_000, 30_000, 0)]


@pytest.fixture
def slow_disk(monkeypatch):
    """An event, until which the disk takes nothing. Two blocks of 10,000 floats can wait for it."""
    is_free = threading.Event()
    append = GrowingPair.append
    monkeypatch.setattr(GrowingPair, "append", lambda *arguments: is_free.wait() and append(*arguments))
    monkeypatch.setattr(disk_queue, "MAX_QUEUED_BYTES", 170_000)
    yield is_free
    is_free.set()


def feed(session, samples):
    while len(samples):
        samples = samples[session.feed(SampleBlock(samples)) :]
    return session.update()


@pytest.mark.parametrize("on_overload", ["wait", "skip"])
def test_a_slow_disk_holds_no_live_stream_up_and_its_loss_is_counted(tmp_path, slow_disk, caplog, on_overload):
    path = tmp_path / "take"
    session = Session(SessionSettings(sample_rate=1e9, record=path, on_overload=on_overload), real_time=True).open()
    session.start()
    for _ in range(5):
        update = feed(session, SAMPLES[:10_000])
    assert update.position == 50_000 and session.record_report().lost_samples == 30_000
    slow_disk.set()
    session.drain_recording()
    feed(session, SAMPLES[:10_000])
    session.stop()
    assert captures_of(path) == [(0, 0, 0), (20_000, 50_000, 0)] and data_of(path) == 3 * SAMPLES[:10_000].tobytes()
    assert caplog.text.count("cannot keep up") == 1


@pytest.mark.parametrize(("real_time", "sample_rate"), [(False, 1e9), (True, 10)])
def test_a_source_that_can_wait_for_the_disk_loses_nothing(tmp_path, slow_disk, real_time, sample_rate):
    session = Session(SessionSettings(sample_rate=sample_rate, record=tmp_path / "take"), real_time).open()
    session.start()
    threading.Timer(0.3, slow_disk.set).start()
    for _ in range(5):
        feed(session, SAMPLES[:10_000])
    session.stop()
    assert data_of(tmp_path / "take") == 5 * SAMPLES[:10_000].tobytes()


@pytest.mark.parametrize(("pause", "sample_rate"), [("start", 1e4), ("restart", 1e4), ("valve", 1e3)])
def test_a_file_that_has_paused_still_waits_for_the_disk(tmp_path, slow_disk, monkeypatch, pause, sample_rate):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(record_stage, "time", SimpleNamespace(monotonic=lambda: clock.now))
    waits = []
    has_room = disk_queue.DiskQueue.has_room
    monkeypatch.setattr(disk_queue.DiskQueue, "has_room", lambda *given: waits.append(given[2]) or has_room(*given))
    slow_disk.set()
    session = Session(SessionSettings(sample_rate=sample_rate, record=tmp_path / "take"), real_time=True).open()
    session.start()
    feed(session, SAMPLES[: 0 if pause == "start" else 10_000])
    if pause == "restart":
        session.stop()
        session.start()
    clock.now += 3600
    for _ in range(2):
        feed(session, SAMPLES[:10_000])
    session.stop()
    assert waits[-1] > 0


def test_with_rewind_it_begins_with_the_kept_samples_and_their_retune(tmp_path):
    session = Session(SessionSettings(sample_rate=1e6, rewind=0.015)).open()
    pairs = quantised(SAMPLES, np.int16)
    feed(session, pairs[:10_000])
    session.apply(Configure({"center_frequency": 5}))
    feed(session, pairs[10_000:20_000])
    session.apply(Configure({"record": tmp_path / "take"}, with_rewind=True))
    feed(session, pairs[20_000:])
    session.stop()
    assert data_of(tmp_path / "take") == pairs[5000:].tobytes()
    assert captures_of(tmp_path / "take") == [(0, 5000, 0), (5000, 10_000, 5)]


def program(body):
    head = "import os, resource, time, numpy as np\nfrom gnuradio import afterglow\nfrom support import noise\n"
    return sys.executable, "-c", head + textwrap.dedent(body)


def test_the_file_opens_after_a_kill(tmp_path):
    body = """
        analyzer = afterglow.Analyzer(1e6, center_frequency=1e8, record="take")
        for center in (1e8, 2e8):
            analyzer.set_center_frequency(center)
            analyzer.feed(noise(30_000, -20))
        while not (os.path.exists("take.sigmf-data") and os.path.getsize("take.sigmf-data") == 480_000):
            time.sleep(0.01)
        os.kill(os.getpid(), 9)
    """
    assert run(*program(body), cwd=tmp_path).returncode == -signal.SIGKILL
    with afterglow.open_recording(tmp_path / "take.sigmf-meta") as recording:
        cut = recording.cut(0.03, 0.06)
    assert cut.center_frequency == 2e8 and cut.samples.tobytes() == SAMPLES.tobytes()


@pytest.mark.parametrize(("block", "limit"), [(30_000, 100_003), (1, 2000)], ids=["data", "metadata"])
def test_a_file_that_cannot_grow_ends_the_recording_whole_and_the_analysis_goes_on(tmp_path, block, limit):
    body = f"""
        with afterglow.Analyzer(1e6, record="take") as analyzer:
            analyzer.set_record(None)
            analyzer.feed(noise(5000))  # the kernels are built before there is a limit
            analyzer.frame()
            analyzer.set_record("take")
            resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, -1))
            for center in range(1, 30):
                analyzer.set_center_frequency(center)
                analyzer.feed(noise(30_000, -20)[:{block}])
            analyzer.set_record(None)
            resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
            analyzer.feed(noise(5000))
            print(analyzer.frame().spectra > 0)
    """
    result = run(*program(body), cwd=tmp_path)
    assert result.stdout == "True\n" and result.stderr.count("the recording has stopped, because the file is") == 1
    count = len(captures_of(tmp_path / "take"))
    expected = SAMPLES[:12_500] if block > 1 else np.repeat(SAMPLES[0], count)
    assert data_of(tmp_path / "take") == expected.tobytes() and count < 29


def test_the_flag(command, tmp_path):
    quantised(SAMPLES, np.uint8).tofile(source := tmp_path / "air_100M_1000k.cu8")
    arguments = "watch", source, "--mask", "0", "--no-captures", "--record", "take.sigmf-meta"
    status, _, errors = command(*arguments)
    assert status == 0 and "recorded 0.0 s, 60 kB as take.sigmf-meta" in errors
    status, _, errors = command(*arguments, "--force")
    assert status == 1 and "never replaces" in errors and data_of(tmp_path / "take") == source.read_bytes()
    assert "--record is for a pipe" in command("view", source, "--record", "other")[2]
