"""A change that is refused changes nothing: no setting, no file, no lock and no socket."""

import re
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
from gnuradio import afterglow
from relay import free_address
from support import ROOT


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) == 0


@pytest.fixture
def busy_address():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield f"tcp://127.0.0.1:{holder.getsockname()[1]}"


def test_a_closed_analyzer_neither_serves_nor_makes_a_file(tmp_path):
    analyzer = afterglow.Analyzer(1e6)
    analyzer.close()
    address = free_address()
    for keyword, value in (("serve", address), ("history_file", tmp_path / "a.afterglow")):
        with pytest.raises(ValueError, match="closed"):
            getattr(analyzer, f"set_{keyword}")(value)
        assert getattr(analyzer.settings, keyword) is None
    assert not is_listening(address) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("make", "inputs"), [(afterglow.Analyzer, 1), (afterglow.sink_c, 1), (afterglow.sink_c, 3)])
def test_a_constructor_that_fails_on_its_address_leaves_no_file_and_no_lock(tmp_path, busy_address, make, inputs):
    with pytest.raises(ValueError, match=re.escape(busy_address)) as failure:  # which keeps the half-made object alive
        make(1e6, inputs=inputs, history_file=tmp_path / "a.afterglow", serve=busy_address)
    assert failure and not list(tmp_path.iterdir())


def test_it_leaves_an_old_file_as_it_was(tmp_path, busy_address):
    stored = ROOT / "tests" / "stored" / "history-1.afterglow"
    path = Path(shutil.copy(stored, tmp_path))
    with pytest.raises(ValueError, match=re.escape(busy_address)):
        afterglow.Analyzer(1e6, history_file=path, serve=busy_address)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == stored.read_bytes()


@pytest.mark.parametrize("taken", ["a.afterglow", "a-input-1.afterglow", "a-input-2.afterglow"])
def test_a_setter_that_fails_on_one_input_changes_none(tmp_path, taken):
    (tmp_path / taken).write_text("notes\n" * 50)
    sink = afterglow.sink_c(1e6, inputs=3)
    with pytest.raises(ValueError, match="not a history file"):
        sink.set_history_file(tmp_path / "a.afterglow")
    assert [sink.frame(number).settings.history_file for number in range(3)] == [None] * 3
    assert list(tmp_path.iterdir()) == [tmp_path / taken]


def test_a_refused_file_leaves_the_old_one_being_written(tmp_path):
    path = tmp_path / "a.afterglow"
    with afterglow.Analyzer(64e3, fft_size=64, overlap=0, history_file=path) as analyzer:
        with pytest.raises(ValueError, match="folder does not exist"):
            analyzer.set_history_file(tmp_path / "missing" / "b.afterglow")
        analyzer.feed(np.zeros(64_000))
    assert afterglow.open_history(path).stop == 1


def test_a_refused_address_leaves_the_viewers_connected(serve, busy_address):
    analyzer, address = serve()
    with afterglow.connect(address) as sensor:
        with pytest.raises(ValueError, match=re.escape(busy_address)):
            analyzer.set_serve(busy_address)
        analyzer.feed(np.full(10_000, 0.1))
        assert sensor.spectrogram(0, 0.01, 1).seen.all() and sensor.restarts == 0
