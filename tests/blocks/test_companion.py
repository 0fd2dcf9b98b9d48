"""The blocks as Companion sees them. Flowgraphs are run, since grcc leaves out unknown blocks without a word."""

import dataclasses
import sys

import pytest
import yaml
from gnuradio.afterglow.runtime.settings import SessionSettings
from relay import free_address
from support import GRCC, ROOT, recording, run, script, succeed

pytestmark = pytest.mark.usefixtures("home")

EXAMPLE = ROOT / "examples" / "rare_bursts.grc"


def compile_flowgraph(path, folder):
    return run(GRCC, "-o", folder, path, GRC_BLOCKS_PATH=ROOT / "grc", HOME=folder)


def play(path, folder, checks, arguments=""):
    assert compile_flowgraph(path, folder).returncode == 0
    script(
        f"""
        from PyQt5.QtWidgets import QApplication
        from pytest import approx
        from support import wait_until
        application = QApplication([])
        from {path.stem} import {path.stem} as Flowgraph
        flowgraph = Flowgraph({arguments})
        sink = flowgraph.analyser
        display = sink.widget().spectrum
        flowgraph.start()
        flowgraph.show()
        def until(condition):
            wait_until(lambda: display.frame and condition(display.frame), step=application.processEvents)
        {checks}
        assert display.isVisible()
        flowgraph.close()
        """,
        cwd=folder,
        XDG_CONFIG_HOME=folder,
    )


def edited(folder, **parameters):
    flowgraph = yaml.safe_load(EXAMPLE.read_text())
    next(block for block in flowgraph["blocks"] if block["name"] == "analyser")["parameters"].update(parameters)
    (folder / EXAMPLE.name).write_text(yaml.safe_dump(flowgraph))
    return folder / EXAMPLE.name


@pytest.mark.parametrize("path", sorted((ROOT / "grc").iterdir()), ids=lambda path: path.name)
def test_every_setting_is_a_parameter_with_a_callback_and_its_default(path):
    block = yaml.safe_load(path.read_text())
    defaults = {parameter["id"]: parameter.get("default") for parameter in block["parameters"]}
    for field in dataclasses.fields(SessionSettings):
        if field.name in (
            "trigger",
            "history_file",
            "detector",
            "correction",
            "response",
            "serve",
            "web",
            "inputs",
        ):  # of several, or fixed
            continue
        code = "${record} or None" if field.name == "record" else f"${{{field.name}}}"  # an empty field is no path
        assert f"{field.name}={code}" in block["templates"]["make"]
        assert f"set_{field.name}({code})" in block["templates"]["callbacks"]
        if field.name != "sample_rate":
            assert eval(defaults[field.name] or "None") == field.default


def test_rare_bursts(tmp_path):
    checks = """
        until(lambda frame: frame.max_hold[307] > -15 and frame.max_hold[640] == approx(-26.02, abs=0.1))
        flowgraph.set_persistence(7)
        until(lambda frame: frame.settings.persistence == 7)
    """
    play(EXAMPLE, tmp_path, checks)


@pytest.mark.parametrize("bits", [16, 8])
def test_integer_types(tmp_path, bits):
    flowgraph = yaml.safe_load(edited(tmp_path, type=f"sc{bits}").read_text())
    (tmp_path / "full").write_bytes(b"\xff\x7f" * 4096)
    parameters = {"file": str(tmp_path / "full"), "type": "short" if bits == 16 else "byte", "vlen": "2"}
    source = {"name": "source", "id": "blocks_file_source", "parameters": parameters, "states": {}}
    kept = [block for block in flowgraph["blocks"] if block["name"] == "analyser" or "variable" in block["id"]]
    flowgraph |= {"blocks": [*kept, source], "connections": [["source", "0", "analyser", "0"]]}
    path = tmp_path / EXAMPLE.name
    path.write_text(yaml.safe_dump(flowgraph))
    play(path, tmp_path, "until(lambda _: 'samples clipped' in sink.widget().status.warnings)")


def test_audio_rate(tmp_path):
    checks = """
        until(lambda frame: frame.spectra > 20)
        assert abs(display.frame.frequencies[display.frame.average.argmax()]) == approx(1000, abs=12)
        assert set(display.traces) == {"live", "max_hold"}
    """
    play(ROOT / "examples" / "audio_rate.grc", tmp_path, checks)


def test_click_to_tune(tmp_path):
    checks = """
        from PyQt5.QtCore import QPoint, Qt
        from PyQt5.QtTest import QTest
        until(lambda frame: frame.spectra)
        place = QPoint(display.plot.left() + int(0.625 * display.plot.width()), display.plot.center().y())
        QTest.mouseDClick(display, Qt.MouseButton.LeftButton, pos=place)
        until(lambda _: flowgraph.channel.frame().live.max() > -45)
        assert flowgraph.channel.settings.center_frequency == approx(250e3, abs=5e3)
    """
    play(ROOT / "examples" / "click_to_tune.grc", tmp_path, checks)


def test_catch_interference(tmp_path):
    checks = """
        status = sink.widget().status
        until(lambda _: "captured" in status.facts and " 0 captured" not in status.facts)
        event = sink.events()[0]
        assert (event.time, event.frequency) == (approx(1.498, abs=0.001), approx(99.6e6, abs=2e3))
        assert event.path.parent.samefile("captures")
        flowgraph.set_limit(-20)
        assert sink.settings.trigger.mask[0] == (99e6, -20) and sink.settings.trigger.max_captures == 100
    """
    play(ROOT / "examples" / "catch_interference.grc", tmp_path, checks)


def test_list_emissions(tmp_path):
    checks = """
        until(lambda frame: frame.active_emissions and sink.widget().emitter_list.model().rowCount() == 2)
        assert sink.emissions()[0][4:6] == (approx(99.6e6, abs=2e3), approx(-31, abs=1))
        assert display.frame.active_emissions[0].frequency == approx(100.25e6, abs=2e3)
    """
    play(ROOT / "examples" / "list_emissions.grc", tmp_path, checks)
    checks = """
        flowgraph.set_persistence(7)
        assert vars(sink.settings.detector) == dict(false_alarms=1, gap=7, min_snr=3)
    """
    play(edited(tmp_path, detector="True", gap="persistence", min_snr="3"), tmp_path, checks)


def test_decode_bursts(tmp_path):
    assert compile_flowgraph(ROOT / "examples" / "decode_bursts.grc", tmp_path).returncode == 0
    source = """
        import pmt
        from gnuradio import blocks
        from PyQt5.QtWidgets import QApplication
        from support import wait_until
        application = QApplication([])
        from decode_bursts import decode_bursts
        flowgraph = decode_bursts()
        assert flowgraph.to_stream.min_output_buffer(0) > 2 * flowgraph.samp_rate  # a burst may last for a second
        store = blocks.message_debug()
        flowgraph.msg_connect(flowgraph.to_pdu, "pdus", store, "store")
        flowgraph.start()
        wait_until(lambda: store.num_messages() >= 15)
        flowgraph.stop()
        flowgraph.wait()
        packets = [bytes(pmt.to_python(store.get_message(number))[1]) for number in range(15)]
        assert packets == [b"Hello from a hopper"] * 15, packets
        assert len({round(each.frequency, -4) for each in flowgraph.analyser.emissions()}) == 5
    """
    script(source, cwd=tmp_path)


def test_compare_inputs(tmp_path):
    checks = """
        until(lambda frame: frame.spectra > 20 and sink.widget().state.other_inputs())
        assert [text for text, _ in display.legend] == ["■ Before", "― After"]
        assert sink.frame(0).average[20] - sink.frame(1).average[20] > 40 and sink.frame(1).noise_bandwidth <= 5e3
    """
    play(ROOT / "examples" / "compare_inputs.grc", tmp_path, checks)


def test_a_band_and_a_correction(tmp_path):
    path = tmp_path / "Bob's cable.csv"
    path.write_text("99M,1\n101M,3")
    checks = "flowgraph.set_persistence(7); settings = sink.settings; until(lambda frame: frame.spectra)"
    checks += "; assert (settings.band, settings.correction[1]) == ((1e8, 1e8 + 7e4), (101e6, 3))"
    checks += "; assert sink.widget().state.config.bare"
    play(
        edited(tmp_path, band="(1e8, 1e8 + 1e4 * persistence)", correction_file=str(path), bare="True"),
        tmp_path,
        checks,
    )


def test_sweep(tmp_path):
    checks = """
        from gnuradio.afterglow import measure
        until(lambda frame: len(frame.waterfall) > 1)
        *carriers, other = measure.peaks(display.frame, 4)
        assert [each.level for each in carriers] == approx([-20, -30.5, -40], abs=0.1) and other.level < -75
    """
    play(ROOT / "examples" / "sweep.grc", tmp_path, checks)


def test_ready_made_spectra(tmp_path):
    flowgraph = yaml.safe_load(edited(tmp_path, type="spectra", fft_size="100", spectrum_rate="50").read_text())
    source = {"name": "source", "id": "blocks_vector_source_x", "states": {}}
    source["parameters"] = {"type": "float", "vlen": "100", "vector": "[-50] * 99 + [-20]", "repeat": "True"}
    kept = [block for block in flowgraph["blocks"] if block["name"] == "analyser" or "variable" in block["id"]]
    flowgraph |= {"blocks": [*kept, source], "connections": [["source", "0", "analyser", "0"]]}
    path = tmp_path / EXAMPLE.name
    path.write_text(yaml.safe_dump(flowgraph))
    play(path, tmp_path, "until(lambda frame: frame.average[-1] == approx(-20, abs=0.01))")


def test_qa_transmitter(tmp_path):
    succeed(sys.executable, ROOT / "examples" / "qa_transmitter.py", cwd=tmp_path)


def test_the_window_opens_with_room_for_the_plots_and_a_recording_is_made(tmp_path):
    checks = """
        until(lambda frame: frame.spectra)
        largest = 0.9 * flowgraph.screen().availableSize().height()
        assert sink.widget().height() == 640 or flowgraph.height() == approx(largest, abs=1)
        sink.set_record(None)
    """
    play(edited(tmp_path, record="take.sigmf-meta"), tmp_path, checks)
    assert (tmp_path / "take.sigmf-data").stat().st_size


def test_what_needs_samples_is_hidden_for_spectra_and_the_tabs_are_few():
    parameters = yaml.safe_load((ROOT / "grc" / "afterglow_qt_sink.block.yml").read_text())["parameters"]
    hiding = {each["id"] for each in parameters if "type != 'spectra'" in each.get("hide", "")}
    assert {"band", "overlap", "rewind", "record", "remove_dc", "detector", "gap"} <= hiding
    assert len({each.get("category") for each in parameters}) <= 5


def test_rewind_and_a_history_file(tmp_path):
    checks = "until(lambda frame: frame.spectra > 999); assert len(sink.cut(0, 0.01).samples)"
    checks += "; flowgraph.set_persistence(7); file = sink.settings.history_file"
    checks += (
        "; assert (sink.settings.rewind, file.interval, file.max_bytes, file.path.exists()) == (35, 7, None, True)"
    )
    parameters = dict(rewind="5 * persistence", history_interval="persistence")
    play(edited(tmp_path, history_file=str(tmp_path / "Bob's night.afterglow"), **parameters), tmp_path, checks)


def test_history_memory_and_automatic_tags(tmp_path):
    checks = "flowgraph.set_persistence(7)"
    checks += "; assert (sink.settings.history_memory, sink.settings.follow_tags) == (7 * 2**24, 'auto')"
    play(edited(tmp_path, history_memory="persistence * 2**24"), tmp_path, checks)


def test_the_other_triggers(tmp_path):
    mask = tmp_path / "Bob's mask.csv"
    mask.write_text("99M;-60,5\n101M;-60,5")
    checks = "assert sink.settings.trigger == __import__('gnuradio').afterglow.MaskTrigger(mask, post=2)"
    checks = f"mask = [(99e6, -60.5), (101e6, -60.5)]; {checks}; assert display.state.triggering.single_shot"
    parameters = dict(trigger="mask_file", mask_file=str(mask), post="persistence", single_shot="True")
    play(edited(tmp_path, **parameters), tmp_path, checks)
    checks = "flowgraph.set_persistence(7); assert sink.settings.trigger.duration == 7"
    play(edited(tmp_path, trigger="density", duration="persistence"), tmp_path, checks)


def test_a_variable_may_have_the_name_of_a_triggers_setting(tmp_path):
    path = edited(tmp_path, trigger="density", duration="duration")
    flowgraph = yaml.safe_load(path.read_text())
    flowgraph["blocks"].append({"name": "duration", "id": "variable", "parameters": {"value": "2"}, "states": {}})
    path.write_text(yaml.safe_dump(flowgraph))
    play(path, tmp_path, "flowgraph.set_duration(7); assert sink.settings.trigger.duration == 7")


def test_a_saved_view(tmp_path):
    view = tmp_path / "Bob's view.json"
    view.write_text('{"format": "gr-afterglow view", "version": 1, "db_per_div": 4, "colours": "cividis"}')
    checks = "assert (sink.settings.db_per_div, display.viewport.colours) == (4, 'cividis')"
    play(edited(tmp_path, view=str(view)), tmp_path, checks)


def test_no_display(tmp_path):
    assert compile_flowgraph(ROOT / "examples" / "no_display.grc", tmp_path).returncode == 0
    assert succeed(sys.executable, tmp_path / "no_display.py").count("center_frequency") >= 2


def test_analyse_array():
    assert succeed(sys.executable, ROOT / "examples" / "analyse_array.py") == "-20.0 dBFS at 101.25 MHz, 0.70 s in\n"


def test_a_real_recording(tmp_path):
    checks = """
        until(lambda frame: frame.spectra == 256)
        assert (display.frame.max_hold[72], display.frame.average[72]) == approx((-0.0296, -16.183), abs=0.01)
    """
    arguments = repr(str(recording("g001_433.92M_250k.cu8")))
    play(ROOT / "tests" / "blocks" / "play_cu8.grc", tmp_path, checks, arguments)


def test_a_title_stays_text(tmp_path):
    title = """<b>Bob's "70 cm" 100%s</b> \\n é"""
    play(edited(tmp_path, title=title), tmp_path, f"assert display.state.title == {title!r}")


@pytest.mark.parametrize("parameters", [{"fft_size": "1000"}, {"overlap": "75"}, {"window": "'triangle'"}], ids=str)
def test_a_bad_value_is_caught_before_the_run(tmp_path, parameters):
    result = compile_flowgraph(edited(tmp_path, **parameters), tmp_path)
    assert result.returncode and "Assertion" in result.stdout + result.stderr


def test_serving(tmp_path):
    address = free_address()
    checks = f"""
        from gnuradio import afterglow
        with afterglow.connect({address!r}) as sensor:
            sensor.set_level_offset(3)
            assert sink.settings.level_offset == 3 and sensor.frame().spectra
    """
    play(edited(tmp_path, serve=address, allow_control="True"), tmp_path, checks)


def test_serving_a_page(tmp_path):
    pytest.importorskip("aiohttp")
    address = free_address().removeprefix("tcp://")
    checks = f"""
        from page_client import fetch
        assert "token" in fetch("http://{address}", "/", Host="lab.example").text
    """
    play(edited(tmp_path, web=address, web_names="lab.example, other.example"), tmp_path, checks)
