"""The sinks behind a radio in a user's flowgraph: its clock, and click to tune."""

import numpy as np
import pmt
import pytest
from gnuradio import afterglow, blocks, gr
from streams import rx_time, tag
from support import script

RATE = 1e6


def skipped(stamps, retune=False, source=pmt.PMT_F):
    """The samples that count as lost, given an `rx_time` at each (sample, seconds). `retune` adds a new frequency."""
    tags = [rx_time(sample, int(seconds), seconds % 1) for sample, seconds in stamps]
    tags += [tag(sample, "rx_freq", pmt.from_double(1e8 + retune * sample)) for sample, _ in stamps]
    for each in tags:
        each.srcid = source
    flowgraph = gr.top_block()
    sink = afterglow.sink_c(RATE, overlap=0, follow_tags=True)
    flowgraph.connect(blocks.vector_source_c(np.zeros(stamps[-1][0] + 5000).tolist(), tags=tags), sink)
    flowgraph.run()
    return sink.frame().skipped_samples


def rtl_sdr_time(sample, lost=0):
    """Each whole buffer counts twice, and the part of one that has been read counts once."""
    buffers, part = divmod(sample + lost, 131_072)
    return sample, (2 * 131_072 * buffers + part) / RATE


def test_an_rtl_sdrs_clock_is_no_loss(caplog):
    assert skipped([rtl_sdr_time(sample) for sample in (0, 50_000, 250_000)], retune=True) == 0
    assert skipped([rtl_sdr_time(0), rtl_sdr_time(131_072), rtl_sdr_time(262_144, lost=15 * 131_072)]) == 0
    assert caplog.text.count("clock runs too fast") == 2


@pytest.mark.parametrize(("lost", "retune"), [(7, False), (9000, False), (3000, True), (100_000_000, False)])
def test_a_true_jump_is_a_gap_even_if_the_clock_knows_no_date(lost, retune):
    assert skipped([(0, 2.5), (10_000, 2.5 + (10_000 + lost) / RATE)], retune) == lost


def test_uhds_source_is_believed_even_if_it_lost_just_half():
    assert skipped([(0, 2.5), (10_000, 2.52)], source=pmt.intern("usrp_source1")) == 10_000


def test_a_clock_that_learns_the_date_has_lost_nothing():
    assert skipped([(0, 2.5), (10_000, 1_800_000_000), (20_000, 1_800_000_000.25)]) == 240_000


SOAPY = """
        from gnuradio import afterglow, gr, soapy
        from pytest import approx
        from support import wait_until

        def radio(arguments):
            source = soapy.source("driver=standin," + arguments, "fc32", 1, "", "", [""], [""])
            source.set_sample_rate(0, 1e6)
            source.set_frequency(0, 100e6)
            return source
"""


@pytest.mark.parametrize(("like", "lost_each"), [("rtlsdr", 0), ("uhd", 3 * 32768)])
def test_overflows_of_soapys_source(stand_in_radio, like, lost_each):
    source = f"""{SOAPY}
        flowgraph, sink = gr.top_block(), afterglow.sink_c(1e6, overlap=0, follow_tags=True)
        flowgraph.connect(radio("like={like},overflow=1,lose=3,buffer=32768,unplug=1.2"), sink)
        flowgraph.start()
        wait_until(lambda: sink.frame().spectra > 30 * 32)
        flowgraph.stop()
        flowgraph.wait()
        assert sink.frame().skipped_samples == {lost_each}
    """
    script(source, **stand_in_radio)


def test_a_double_click_tunes_soapys_source_and_the_sinks_own_axis(stand_in_radio):
    source = f"""{SOAPY}
        import pmt
        from gnuradio import blocks
        from PyQt5.QtCore import Qt
        from PyQt5.QtTest import QTest
        from PyQt5.QtWidgets import QApplication
        from screen import at

        application = QApplication([])
        flowgraph, source, sink = gr.top_block(), radio(""), afterglow.qt_sink_c(1e6, center_frequency=100e6)
        flowgraph.connect(source, sink)
        flowgraph.msg_connect(sink, "cmd", source, "cmd")
        flowgraph.msg_connect(sink, "freq", sink, "freq")
        flowgraph.msg_connect(sink, "freq", store := blocks.message_debug(), "store")
        (widget := sink.widget()).show()
        flowgraph.start()

        def shows_the_carrier_at(place):
            frame = widget.state.frame
            if frame and frame.spectra and (peak := frame.live.argmax()) == approx(place, abs=5):
                return frame.frequencies[peak] == approx(100.25e6, abs=1e3)

        wait_until(lambda: shows_the_carrier_at(768), step=application.processEvents)
        QTest.mouseDClick(widget.spectrum, Qt.MouseButton.LeftButton, pos=at(widget.spectrum, 0.75))
        wait_until(lambda: shows_the_carrier_at(512), step=application.processEvents)
        flowgraph.stop()
        flowgraph.wait()
        pair = store.get_message(0)  # as GNU Radio's Qt sinks read it
        assert not pmt.is_dict(pair) and pmt.to_double(pmt.cdr(pair)) == approx(source.get_frequency(0), abs=1)
    """
    script(source, **stand_in_radio)
