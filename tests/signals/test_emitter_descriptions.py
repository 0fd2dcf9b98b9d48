"""Descriptions where users meet them: `afterglow describe`, a survey, the window's table, and a viewer."""

import json
import subprocess

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow import Description, Emission, Emitter
from gnuradio.afterglow.core.commands import Reset
from gnuradio.afterglow.core.emission import table_of
from gnuradio.afterglow.remote.link import Link
from gnuradio.afterglow.remote.past import SensorPast
from gnuradio.afterglow.stages.detector.descriptions import EmitterDescriptions, agreed
from gnuradio.afterglow.ui.qt import QApplication
from modulated import held, noise, shaped, swept
from pytest import approx
from support import AFTERGLOW, ROOT, environment, recording, wait_until

RATE = 250e3
CENTER = 433.92e6
RAW = "air_433.92M_250k.cf32"
TEXTS = ["2FSK, 5 kBd, ±7.5 kHz", "", "QPSK, 10 kBd"]


def scene():
    """One second: FSK packets at -60 kHz, bursts of noise at +20 kHz, and weaker QPSK packets at +70 kHz."""
    rng = np.random.default_rng(0)
    samples = 0.002 * noise(rng, int(RATE))
    for start in (0.05, 0.35, 0.65):
        bursts = {
            -60e3: 0.1 * swept(held(2 * rng.integers(2, size=300) - 1, 50) * 7.5e3 / RATE),
            20e3: 0.03 * shaped(noise(rng, 500), 25, 0.2)[0],
            70e3: 0.05 * shaped(1j ** rng.integers(4, size=500), 25, 0.35)[0],
        }
        for index, (frequency, burst) in enumerate(bursts.items()):
            first = int((start + 0.08 * index) * RATE)
            samples[first : first + len(burst)] += burst * swept(np.full(len(burst), frequency / RATE))
    return samples


@pytest.fixture
def air(command):
    scene().tofile(RAW)


def test_describe_takes_the_strongest_emission_or_a_box(command, air):
    status, output, remarks = command("describe", RAW)
    assert status == 0 and output.startswith(f"{TEXTS[0]}, at 433.8") and "strongest emission" in remarks
    said = json.loads(command("describe", RAW, "--json")[1])
    assert Description(**said) == (
        "2FSK",
        approx(5e3, rel=1e-3),
        approx(7.5e3, rel=0.03),
        approx(CENTER - 60e3, abs=200),
    )
    assert command("describe", RAW, "--band", "433.97M", "434.02M")[1].startswith(TEXTS[2])
    assert command("describe", RAW, "--start", 0.2, "--duration", "0.1")[1].startswith(TEXTS[2])
    assert command("describe", RAW, "--start", 0.8, "--duration", 0.1, "--band", "433.9M", "434.04M")[1].startswith(
        "QPSK"
    )


def test_describe_says_unknown_and_refuses_what_it_cannot_cut(command, air):
    assert command("describe", RAW, "--start", 0.9)[:2] == (0, "unknown\n")
    assert json.loads(command("describe", RAW, "--start", 0.9, "--json")[1]) == Description()._asdict()
    assert command("describe", RAW, "--duration", "100us")[:2] == (0, "unknown\n")
    refused = [("--band", "1M", "2M"), ("--band", "434M", "433.9M"), ("--start", 2)]
    for flags, cause in zip(refused, ("absolute", "low", "--start"), strict=True):
        status, output, remarks = command("describe", RAW, *flags)
        assert status and not output and cause in remarks.splitlines()[-1]
    assert "no samples" in command("describe", ROOT / "tests" / "stored" / "history-2.afterglow")[2]


def test_describe_takes_a_saved_cut_however_short_or_full(command, air):
    for duration in ("20ms", "60ms"):
        command("cut", RAW, "--start", 0.05, "--duration", duration, "--band", "433.845M", "433.875M", "-o", duration)
        assert command("describe", f"{duration}.sigmf-meta")[1].startswith("2FSK, 5 kBd")
    rng = np.random.default_rng(0)
    full = shaped(1j ** rng.integers(4, size=50_000), 1.5, 0.35)[0] + 0.1
    (0.1 * full + 0.002 * noise(rng, len(full))).astype(np.complex64).tofile(RAW)
    assert command("describe", RAW)[1].startswith("QPSK, 167 kBd")


def test_describe_passes_over_a_dc_spike(command):
    (scene() + np.complex64(0.3)).tofile(RAW)
    assert command("describe", RAW)[1].startswith(TEXTS[0])


def test_a_real_packet_reads_as_its_data_sheet_has_it(command):
    output = command("describe", recording("homematic.complex32s"), "--sample-rate", "1M")[1]
    assert output.startswith("2FSK, 10 kBd, ±19 kHz, at ")


def test_a_survey_describes_each_emitter_of_a_file_and_of_a_pipe(command, air):
    heading, *rows = command("survey", RAW)[1].splitlines()
    assert [row[heading.index("Signal") :] for row in rows] == TEXTS
    survey = json.loads(command("survey", RAW, "--json")[1])
    assert [emitter["modulation"] for emitter in survey["emitters"]] == ["2FSK", None, "QPSK"]

    stored = json.loads((ROOT / "tests" / "stored" / "survey-1-described.json").read_text())
    assert survey["version"] == stored["version"]
    assert [list(emitter) for emitter in survey["emitters"]] == [list(emitter) for emitter in stored["emitters"]]
    assert (
        command("survey", RAW, "--known", ROOT / "tests" / "stored" / "survey-1-described.json")[1] == "No emissions\n"
    )

    # Its samples come once, and the terminal here has no ± sign.
    piped = [*AFTERGLOW, "survey", "-", "--format", "cf32", "--sample-rate", "250k"]
    samples = np.concatenate([scene(), 0.002 * noise(np.random.default_rng(1), int(5 * RATE))])
    done = subprocess.run(
        piped, input=samples.tobytes(), capture_output=True, env=environment(PYTHONIOENCODING="ascii")
    )
    heading, *rows = done.stdout.decode().splitlines()
    assert [row[heading.index("Signal") :] for row in rows] == [text.replace("±", "?") for text in TEXTS]


def test_a_survey_describes_only_so_many_and_then_each_emitters_best(command, air, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.cli.survey_descriptions._MAX_DESCRIPTIONS", 2)
    emitters = json.loads(command("survey", RAW, "--json")[1])["emitters"]
    assert [emitter["modulation"] for emitter in emitters] == ["2FSK", None, "QPSK"]
    monkeypatch.setattr("gnuradio.afterglow.cli.survey_descriptions._MAX_DESCRIPTIONS", 0)
    assert "Signal" not in command("survey", RAW)[1]


def test_an_emitter_is_not_described_as_its_stronger_neighbour(command):
    rng = np.random.default_rng(0)
    count = 60_000
    weak = 0.02 * shaped(2.0 * rng.integers(2, size=count // 25) - 1, 25, 0.3)[0][:count]
    strong = 0.1 * shaped(1j ** rng.integers(4, size=count // 50), 50, 0.3)[0][:count]
    both = np.pad(weak * swept(np.full(count, 30e3 / RATE)), count)
    both += np.pad(strong * swept(np.full(count, 45e3 / RATE)), (4 * count // 5, 6 * count // 5))
    (both + 0.002 * noise(rng, 3 * count)).astype(np.complex64).tofile(RAW)
    emitters = json.loads(command("survey", RAW, "--json")[1])["emitters"]
    assert [emitter["modulation"] for emitter in emitters] == ["BPSK", "QPSK"]


def signal_column(widget):
    model = widget.emitter_list.model()
    return [model.index(row, model.headings.index("Signal")).data() for row in range(model.rowCount())]


def test_the_windows_table_has_them_until_a_reset(bench):
    shown = bench(sample_rate=RATE, center_frequency=CENTER, rewind=2, detector=afterglow.EmissionDetector())

    def step():
        shown.widget.refresh()
        QApplication.processEvents()

    texts = [text or "unknown" for text in TEXTS]
    shown.play(scene())
    wait_until(lambda: signal_column(shown.widget) == texts, step=step)
    shown.session.apply(Reset())
    wait_until(lambda: not signal_column(shown.widget), step=step)
    shown.play(scene().conj())  # other signals now
    wait_until(lambda: signal_column(shown.widget) == texts[::-1], step=step)


@pytest.mark.parametrize(("rewind", "text"), [(2, "unknown"), (0, "")])
def test_the_windows_table_says_unknown_only_of_what_was_examined(bench, rewind, text):
    shown = bench(sample_rate=RATE, center_frequency=CENTER, rewind=rewind, detector=afterglow.EmissionDetector())
    rng = np.random.default_rng(0)
    hiss = np.convolve(noise(rng, 30_000), np.hanning(40) / 20, "same")
    shown.play((np.pad(0.1 * hiss, 60_000) + 0.002 * noise(rng, 150_000)).astype(np.complex64))
    wait_until(lambda: signal_column(shown.widget) == [text], step=shown.settle)


@pytest.mark.parametrize("rewind", [2, 0])
def test_a_sensor_describes_for_its_viewers_if_it_has_samples(serve, rewind):
    analyzer, address = serve(RATE, center_frequency=CENTER, rewind=rewind, detector=afterglow.EmissionDetector())
    analyzer.feed(scene())
    first, *_ = analyzer.emissions()
    link = Link(address, None, None, None, 0, 60).open()
    try:
        link.wait_for(lambda: link.update)
        said = SensorPast(link).describer(first)()
        assert (said and said[:2]) == (("2FSK", approx(5e3, rel=1e-3)) if rewind else None)
        link.describes = False  # as for a sensor of an earlier release, which would refuse the question
        assert SensorPast(link).describer(first)() is None
    finally:
        link.close()


def emission(start, snr, frequency=1e6, length=0.02):
    return Emission(start, start + length, frequency - 5e3, frequency + 5e3, frequency, -30, snr)


def test_a_few_of_each_emitters_best_emissions_are_chosen():
    descriptions = EmitterDescriptions()
    many = [emission(start, snr=10 + start / 200) for start in range(1000)]
    other = emission(0, 12, frequency=2e6)
    table = table_of([*many, other, emission(0, 1, frequency=3e6)])
    assert list(descriptions.choose(table)) == [many[-1], other, many[-2], many[-3]]
    assert not list(descriptions.choose(table))
    assert list(descriptions.choose(table_of([emission(2000, 17), emission(2001, 25)]))) == [emission(2001, 25)]

    descriptions.note(other, Description("OOK", 2000, None, 2e6))
    assert descriptions.of(Emitter(2.001e6, 11e3, 1, 0.02, None, None, -30)).modulation == "OOK"
    assert descriptions.of(Emitter(2e6, 10e3, 1, 60, None, None, -30)) == Description()  # a link under those bursts
    assert descriptions.of(Emitter(1e6, 10e3, 1, 0.02, None, None, -30)) == Description()


def test_a_long_emission_is_described_in_parts():
    parts = list(EmitterDescriptions().choose(table_of([emission(0, 20, length=30)])))
    assert [(part.start, part.stop) for part in parts] == [(0, 10), (10, 20), (20, 30)]


def test_the_parts_of_a_long_emission_are_all_chosen_though_the_choosing_is_broken_off():
    descriptions = EmitterDescriptions()
    list(descriptions.choose(table_of([emission(start, 10, length=1) for start in range(3)])))
    table = table_of([emission(10, 20, length=30)])
    assert [next(descriptions.choose(table)).start for _ in range(3)] == [10, 20, 30]
    assert not list(descriptions.choose(table))


@pytest.mark.parametrize("silence", [2, 10])
def test_a_voice_that_begins_with_silence_is_described_again_as_it_goes_on(silence):
    descriptions = EmitterDescriptions()
    count = 0
    for now in np.arange(0.5, 60, 0.5):
        for part in descriptions.choose(table_of([emission(0, 20, length=now)])):
            deviation = 3000 if (part.start + part.stop) / 2 > silence else 80
            descriptions.note(part, Description("FM", None, deviation, 1e6))
            count += 1
    assert descriptions.of(Emitter(1e6, 10e3, 1, 60, None, None, -30)).deviation == 3000
    assert count < 25


def test_what_descriptions_agree_on():
    fsk = Description("2FSK", 9600, 4800, 1e6)
    carrier = Description("carrier", frequency=1e6)
    unknown = Description()
    assert agreed([]) == agreed([unknown]) == agreed([carrier, unknown]) == unknown
    assert agreed([fsk, fsk._replace(modulation="4FSK")]) == unknown
    assert agreed([carrier, carrier]) == carrier
    assert agreed([carrier, unknown, fsk]) == agreed([fsk, fsk._replace(symbol_rate=4800), fsk]) == fsk
    assert agreed([fsk, fsk._replace(symbol_rate=1200)]) == fsk._replace(symbol_rate=None)
    assert agreed([Description("FM", None, deviation, 1e6) for deviation in (500, None, 2500)]).deviation == 2500
