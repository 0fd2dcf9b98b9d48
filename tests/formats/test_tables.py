"""Calibration tables as labs and network analysers write them."""

import json

import pytest
from gnuradio import afterglow
from pytest import approx
from support import tone

CURVE = ((100e6, 1), (600e6, 2))
TABLES = {
    "a date": "05-Mar-21,\nFrequency [Hz],Loss [dB]\n1.00E+08,1\n6.00E+08,2",
    "a certificate": "Model:,3115,\nRange,30,300\n,,\nFrequency (MHz),AF (linear),AF (dB)\n100,1.1,1\n600,1.3,2\nEND",
    "an uncertainty": "f (GHz);AF (dB/m);Uncertainty (dB)\n0,1;1;0,5\n0,6;2;0,5",
    "units on a line of their own": "Frequency,Index,Factor\nMHz,,dB\n100,1,1\n600,2,2",
    "bare Hz": "100000000 1\n600000000 2",
}
NETWORKS = {
    "a.s2p": "! a pad\n# MHZ S DB R 50\n100 -40 0 -6 0 -9 0 -40 0\n600 -40 0 -6 0 -9 0 -40 0\n100 1 0.5 20 0.3",
    "defaults.S2P": "0.1 0 0 0.5012 90 0.1 0 0 0\n0.6 0 0 0.5012 0 0.1 0 0 0",
    "a.ts": "[Version] 2.0\n# Hz S RI R 50\n[Number of Ports] 2\n[Two-Port Data Order] 12_21\n[Network Data]\n"
    "1e8 0 0 0 0 0.3 0.4015 0 0\n6e8 0 0 0 0 0.3 0.4015 0 0\n[End]",
}


def settings(**keywords):
    return afterglow.Analyzer(1e6, center_frequency=350e6, **keywords).settings


@pytest.fixture
def table(tmp_path):
    def write(text, name="a.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("form", TABLES)
def test_a_table_as_a_lab_writes_it(table, form):
    assert settings(correction=table(TABLES[form])).correction == CURVE


@pytest.mark.parametrize("name", NETWORKS)
def test_touchstone(table, name):
    points = settings(response=table(NETWORKS[name], name)).response
    assert points == (approx((100e6, -6), abs=0.01), approx((600e6, -6), abs=0.01))


@pytest.mark.parametrize(
    ("keyword", "text", "words"),
    [
        ("correction", "Frequency,AF\n30,12\n1000,24", "MHz"),
        ("correction", "MHz,Gain (dB)\n30,12\n1000,24", "--response"),
        ("correction", NETWORKS["a.s2p"], "--response"),
        ("response", "MHz,Loss (dB)\n30,1\n1000,2", "--correction"),
        ("response", "MHz,Zt (Ohm)\n30,1\n1000,2", "not in dB"),
        ("correction", "MHz,AF 1 m (dB),AF 3 m (dB)\n30,1,2\n1000,2,3", "any of 'AF 1 m .dB.', 'AF 3 m"),
        ("correction", "MHz,dB\n100,0\n200,1\n300,2\n150,9\n250,8\n350,7", "line 5: a second curve"),
        ("correction", "MHz,dB\n100,0\n100,5\n300,2\n300,7", "line 3: a second curve"),
    ],
)
def test_what_a_table_does_not_tell_is_asked_for(table, keyword, text, words):
    with pytest.raises(ValueError, match=words):
        settings(**{keyword: table(text)})


def test_tables_add_up_with_their_steps_and_a_colon_may_be_in_a_name(table):
    columns = table("MHz,Gain (dBi),AF (dB/m)\n100,5,10\n600,6,20", "at 12:00.csv")
    step = table("350M,0\n350M,3\n600M,3")
    assert settings(correction=[f"{columns}:af", step]).correction == ((1e8, 10), (35e7, 15), (35e7, 18), (6e8, 23))
    with pytest.raises(ValueError, match="come to 120"):
        settings(correction=[(0, 60)], response=[(0, -60)])


def test_the_flags_and_their_files_are_kept(command, table, tmp_path):
    tone(9000, 0.25, -20).tofile(tmp_path / "a_349.75M_1Msps.cf32")
    table("MHz,Gain (dB),Loss (dB)\n100,25,1\n600,25,2")
    line = "measure a_349.75M_1Msps.cf32 --correction a.csv:Loss --correction a.csv:Loss --response a.csv:Gain"
    report = json.loads(command(*line.split(), "--json")[1])
    assert report["corrected"] and report["peaks"][0]["level"] == approx(-42, abs=0.01)
    status, _, errors = command("survey", "a_349.75M_1Msps.cf32", "--response", "a.csv:Gain", "--csv", "a.csv")
    assert status == 1 and "must not name the file of --response" in errors
