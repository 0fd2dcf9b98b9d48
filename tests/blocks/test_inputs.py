"""One sink with several inputs."""

import threading

import numpy as np
import pmt
import pytest
from gnuradio import afterglow, blocks, gr
from pytest import approx
from streams import tag
from support import analyse, flat, noise, tone


def connected(sink, streams, tags=()):
    flowgraph = gr.top_block()
    for number, samples in enumerate(streams):
        flowgraph.connect(
            blocks.vector_source_c(samples.tolist(), False, 1, tags if number == 0 else ()), (sink, number)
        )
    return flowgraph


def test_each_input_is_analysed_as_if_alone():
    streams = [noise(200_000, -30 - n, seed=n) for n in range(8)]
    settings = dict(sample_rate=1e6, overlap=0.5)
    sink = afterglow.sink_c(inputs=8, rewind=1, **settings)
    connected(sink, streams).run()
    for number, samples in enumerate(streams):
        np.testing.assert_allclose(sink.frame(input=number).average, analyse(samples, **settings).average, atol=1e-3)
        assert np.array_equal(sink.cut(0.1, 0.2, input=number).samples, samples[100_000:])
        assert sink.spectrogram(0, 0.2, 1, input=number).levels.max() == approx(
            sink.frame(number).max_hold.max(), abs=0.1
        )
    assert np.array_equal(sink.frame().average, sink.frame(0).average)


def test_tags_of_the_first_and_setters_reach_all_at_the_same_sample():
    samples = noise(1_500_000)
    tags = [tag(100_001, "rx_freq", pmt.from_double(5e6))]
    sink = afterglow.sink_c(1e6, inputs=3, follow_tags=True)
    flowgraph = connected(sink, [samples] * 3, tags)
    done = threading.Event()

    def change():
        while not done.wait(0.001) and sink.nitems_read(0) < 1_000_000:
            sink.set_window("hann" if sink.settings.window != "hann" else "hamming")

    flowgraph.start()
    thread = threading.Thread(target=change)
    thread.start()
    flowgraph.wait()
    done.set()
    thread.join()
    first, *others = (sink.frame(number) for number in range(3))
    assert first.settings.center_frequency == 5e6 and first.waterfall_times[-1] > 1
    for other in others:
        assert (other.settings, other.hop, other.spectra) == (first.settings, first.hop, first.spectra)
        np.testing.assert_array_equal(other.waterfall_times, first.waterfall_times)


def test_messages_and_files_say_which_input(tmp_path):
    quiet = noise(300_000, -60)
    loud = noise(300_000, -60)
    loud[200_000:210_000] += tone(10_000, 0.25, -20)
    stages = dict(detector=afterglow.EmissionDetector(), history_file=tmp_path / "night.afterglow")
    sink = afterglow.sink_c(1e6, inputs=2, **stages)
    sink.set_trigger(flat(-30, directory=tmp_path))
    flowgraph = connected(sink, [quiet, loud])
    stores = {port: blocks.message_debug() for port in ("trigger", "emission", "spectrum")}
    for port, store in stores.items():
        flowgraph.msg_connect(sink, port, store, "store")
    flowgraph.run()
    found = {
        port: [pmt.to_python(each.get_message(n)) for n in range(each.num_messages())] for port, each in stores.items()
    }
    assert [each["input"] for each in found["trigger"] + found["emission"]] == [1, 1]
    assert {about["input"] for about, _ in found["spectrum"]} == {0, 1}
    assert sink.events() == sink.emissions() == [] and sink.events(1)[0].path.parent == tmp_path / "input-1"
    for name, level in (("night", -75), ("night-input-1", -20)):
        with afterglow.open_history(tmp_path / f"{name}.afterglow") as history:
            assert history.spectrogram(0, 0.3, 1).levels.max() == approx(level, abs=4)


def test_what_is_refused():
    sink = afterglow.sink_c(1e6, inputs=2)
    for act, words in (
        (lambda: sink.frame(2), "input must be from 0 to 1"),
        (lambda: sink.events(-1), "input must be from 0 to 1"),
        (lambda: sink.set_inputs(3), "inputs must stay 2"),
        (lambda: sink.set_band((0, 1e7)), "reaches outside"),
        (lambda: afterglow.sink_c(1e6, inputs=9), "inputs must be a whole number from 1 to 8"),
        (lambda: afterglow.Analyzer(1e6, inputs=2), "inputs must be 1 for an Analyzer"),
    ):
        with pytest.raises(ValueError, match=words):
            act()
    assert sink.frame(1).settings == sink.settings
