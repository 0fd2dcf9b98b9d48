"""A recording as a past to look at."""

from dataclasses import replace

import pytest
from files import retuned
from gnuradio.afterglow.formats.metadata import Flags
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.sources.recording import Recording
from gnuradio.afterglow.sources.recording_past import RecordingPast
from pytest import approx
from support import wait_until

SETTINGS = SessionSettings(sample_rate=2e6, center_frequency=1e8)


def test_samples_of_a_radio_that_settles_are_not_offered(tmp_path):
    past = RecordingPast(Recording(retuned(tmp_path), Flags()), 0, 40_000, replace(SETTINGS, settle_time=0.002))
    assert past.cut(0, 0.01).center_frequency == 1e8
    assert past.cut(0.012, 0.02).center_frequency == 2e8
    with pytest.raises(ValueError, match=r"from 0\.012 to 0\.02 s"):
        past.cut(0.011, 0.02)


@pytest.mark.parametrize("stop", [0.005, 0.01])
def test_an_offset_and_a_correction_that_are_set_later_hold_for_all_of_it(tmp_path, stop):
    past = RecordingPast(Recording(retuned(tmp_path), Flags()), 0, 20_000, SETTINGS)
    past.open()
    wait_until(lambda: past.analysed_to() == 0.01)
    later = replace(SETTINGS, level_offset=-30, correction=[(99e6, 7), (101e6, 7)])
    *_, stretch = past.stretches(0, stop, later)
    past.close()
    assert frame_of(stretch.update).max_hold.max() == approx(-10 - 30 + 7, abs=0.05)
    assert frame_of(stretch.update).waterfall.max() == approx(-10 - 30 + 7, abs=0.5)
