"""The past reaches a viewer with the levels that it was measured with."""

import math
from dataclasses import replace

import numpy as np
import pytest
from assembled import SessionAnalyzer, sensor_and_link
from gnuradio import afterglow
from gnuradio.afterglow.core.waterfall import Waterfall
from gnuradio.afterglow.remote import rows
from gnuradio.afterglow.remote.decoder import Decoder
from gnuradio.afterglow.remote.encoder import Encoder
from gnuradio.afterglow.remote.messages import Packer, Unpacker
from gnuradio.afterglow.remote.row_encoder import all_rows
from gnuradio.afterglow.remote.snapshot import Snapshot, status_of
from pytest import approx
from support import noise, tone, wait_until


def arrived(message):
    return Unpacker().unpack(Packer().pack(message))


def feed_with_offsets(analyzer, *offsets):
    """0.1 s of a tone at -20 dBFS for each."""
    for offset in offsets:
        analyzer.set_level_offset(offset)
        analyzer.feed(tone(100_000, 0.25, -20) + noise(100_000, -60))
        analyzer.frame()


def test_rows_and_spectrograms_keep_their_offsets(serve):
    analyzer, address = serve()
    feed_with_offsets(analyzer, -30, 0, 250)
    with afterglow.connect(address, 1e8) as sensor:
        own = analyzer.frame().waterfall
        assert own[[0, -1]].max(axis=1) == approx([-50, 230], abs=0.1)
        wait_until(lambda: sensor.frame().waterfall.shape == own.shape)
        assert np.abs(sensor.frame().waterfall - own).max() <= 0.5
        got, own = (each.spectrogram(0, 0.4, 40) for each in (sensor, analyzer))
        assert np.abs(got.levels - own.levels).max() <= 0.5
        assert np.array_equal(got.seen, own.seen) and not own.seen.all()


@pytest.mark.parametrize("most", [1, 6, math.inf])
def test_rows_of_different_offsets_do_not_merge(most):
    with SessionAnalyzer(1e6) as analyzer:
        feed_with_offsets(analyzer, -30, 0, 10)
        waterfall = analyzer.session.update().waterfall
    got = rows.spliced(Waterfall(), arrived(all_rows(waterfall, most))["rows"], 10)
    assert [group.levels.max() + group.level_offset for group in got.groups] == approx([-50, -20, -10], abs=0.5)


def test_rows_that_name_no_offset_have_the_present_one():
    with SessionAnalyzer(1e6) as analyzer:
        feed_with_offsets(analyzer, 7)
        update = analyzer.session.update()
    picture = arrived(Encoder().whole_picture(Snapshot(update, status_of(update)), math.inf, None))
    for group in picture["rows"]["splices"][0]["groups"]:
        del group["level_offset"]
    assert {group.level_offset for group in Decoder().update(picture).waterfall.groups} == {7}


def test_the_traces_of_a_stretch_may_lie_under_the_present_floor():
    with SessionAnalyzer(1e6) as analyzer:
        feed_with_offsets(analyzer, 0)
        update = analyzer.session.update()
    update = replace(update, settings=replace(update.settings, level_offset=150))
    got = Decoder().update(arrived(Encoder().whole_picture(Snapshot(update, status_of(update)), math.inf, None)))
    assert np.abs(got.traces.levels - update.traces.levels).max() < 0.05


@pytest.mark.parametrize("is_real", [False, True])
def test_a_viewer_knows_whether_the_samples_are_real(serve, is_real):
    analyzer, address = serve()
    samples = tone(20_000, 0.25, -20)
    analyzer.feed(samples.real if is_real else samples)
    with sensor_and_link(address) as (sensor, link):
        assert sensor.frame().spectra
        assert link.update.is_real is is_real
