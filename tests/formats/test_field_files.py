"""Public files of other tools, against values from parsers that were written apart from ours."""

import json

import model
import numpy as np
import pytest
from gnuradio.afterglow.formats.sample_format import SampleFormat
from reading import read
from support import ROOT

FOLDER = ROOT.parent / "shared" / "field-files"
if not FOLDER.is_dir():
    pytest.skip("there are no field files", allow_module_level=True)

EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
REFUSED = {"vita49-pcap": "a packet capture", "rtl_power-csv": "a sweep log"}
STAND_INS = sorted(path.name for path in (FOLDER / "stand-ins").iterdir())


def assert_refused(path, words):
    for flags in ({}, {"format": SampleFormat.named("cu8"), "sample_rate": 1e6}):
        with pytest.raises(ValueError, match=words) as error:
            read(path, **flags)
        assert "--format" not in str(error.value)


def average(samples):
    """In dBFS, of 1024 points from the lowest frequency up."""
    return model.analyse(samples, 1e6, 0.75).average


@pytest.mark.parametrize("name", EXPECTED)
def test_a_public_file_gives_its_true_values_or_is_refused_by_name(name):
    expected = EXPECTED[name]
    flags = {}
    if expected["kind"] in REFUSED:
        return assert_refused(FOLDER / name, REFUSED[expected["kind"]])
    if expected["sample_rate"] is None:
        with pytest.raises(ValueError, match=r"nothing tells its .*sample rate"):
            read(FOLDER / name)
        flags["sample_rate"] = 1e6
    if "datatype" in expected:
        flags["format"] = SampleFormat.named(expected["datatype"])
    recording, samples = read(FOLDER / name, **flags)
    assert (len(samples), recording.sample_rate) == (expected["samples"], expected["sample_rate"] or 1e6)
    assert recording.tunings[0].center == (expected["center_frequency"] or 0)
    if "mean_power_db" in expected:
        power = np.mean(abs(samples.astype(complex)) ** 2)
        assert 10 * np.log10(power) == pytest.approx(expected["mean_power_db"], abs=1e-4)
    peak = expected["average_peak"]
    if peak:
        levels = average(samples)
        assert levels.max() == pytest.approx(peak["db"], abs=0.01)
        assert levels[512 + round(1024 * peak["offset_cycles_per_sample"])] == pytest.approx(peak["db"], abs=0.01)


@pytest.mark.parametrize("name", STAND_INS)
def test_a_stand_in_holds_its_tone(name):
    if name.endswith(".csv"):
        return assert_refused(FOLDER / "stand-ins" / name, "a sweep log")
    recording, samples = read(FOLDER / "stand-ins" / name)
    assert (len(samples), recording.sample_rate) == (8192, 2e6)
    assert recording.tunings[0].center == (0 if name.startswith("doorbell") else 433.92e6)
    levels = average(samples)
    assert (levels.argmax(), levels.max()) == (512 + 128, pytest.approx(-20, abs=0.01))
