"""The keyword `web` and its flags, and the page as one more viewer of the same service."""

import re
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.core import colours
from gnuradio.afterglow.web.front import site_in_link
from page_client import PageSocket, connect, fetch, serve_page
from pytest import approx
from relay import free_address
from support import ROOT, environment, hundred_bursts, noise, script, tone, wait_until


@pytest.mark.parametrize(
    ("given", "address"),
    [
        (True, "127.0.0.1:5591"),
        ("8000", "127.0.0.1:8000"),
        (":8000", "127.0.0.1:8000"),
        (" http://LocalHost:8000/ ", "127.0.0.1:8000"),
        ("*:8000", "*:8000"),
        ("[::1]:8000", "[::1]:8000"),
    ],
)
def test_it_is_on_loopback_unless_a_host_is_given(given, address):
    from gnuradio.afterglow.runtime.settings import SessionSettings

    assert SessionSettings(sample_rate=1, web=given).web.address == address


@pytest.mark.parametrize("web", ["roof", "https://roof:1", "127.0.0.1:65536", "tcp://127.0.0.1:5590", 5, ["a:1"]])
def test_a_bad_address_is_refused(web):
    with pytest.raises(ValueError, match=r"HOST:PORT|an address"):
        afterglow.Analyzer(1e6, web=web)


def test_aiohttp_is_imported_only_for_a_page_and_named_if_it_is_missing():
    said = script(f"""
        import sys
        from gnuradio import afterglow
        with afterglow.Analyzer(1e6, serve={free_address()!r}) as analyzer:
            assert "aiohttp" not in sys.modules
            sys.modules["aiohttp"] = None
            try:
                analyzer.set_web("127.0.0.1:0")
            except ValueError as error:
                print(error, analyzer.settings.web)
    """)
    assert re.fullmatch(r"the page needs aiohttp; install python3-aiohttp .* None\n", said)


def test_the_command_prints_the_link_and_serves_both_kinds_of_viewer():
    pytest.importorskip("aiohttp")
    address = free_address()
    command = sys.executable, "-m", "afterglow", "serve", "demo", "--listen", address
    variables = environment(AFTERGLOW_TOKEN="open & sesame")
    with subprocess.Popen([*command, "--web", "0"], env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stderr if "token" in line).split()[-1]
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=open%20%26%20sesame", link)
            with PageSocket(link) as page, afterglow.connect(address) as sensor:
                wait_until(lambda: page.receive() and page.update.traces and page.update.traces.spectra)
                assert page.update.settings == sensor.settings
                process.terminate()
                assert process.wait(60) in (0, 143, -15)
            assert process.stderr.read() == f"afterglow: serving on {address}\n"
        finally:
            process.kill()


def test_flags_of_the_page_need_the_page(command):
    status, _, error = command("serve", "demo", "--certificate", "mine.pem")
    assert status and "--certificate goes with --web only" in error


def test_a_refused_change_leaves_the_page_as_it_was(page, tmp_path):
    port = urlsplit(free_address()).port
    analyzer, link = page(web=f"127.0.0.1:{port}")
    (tmp_path / "bad.pem").write_text("no certificate")
    with socket.create_server(("127.0.0.1", 0)) as other:
        for web, cause in (
            (f"127.0.0.1:{other.getsockname()[1]}", "cannot listen on .* in use"),
            (afterglow.WebServer(str(port), tmp_path / "none.pem"), r"cannot read the certificate .*none\.pem"),
            (afterglow.WebServer(str(port), tmp_path / "bad.pem"), r"cannot use the certificate .*bad\.pem.* PEM"),
        ):
            with pytest.raises(ValueError, match=cause):
                analyzer.set_web(web)
            assert analyzer.settings.web.address == f"127.0.0.1:{port}"
            assert fetch(link).status == 200


def test_a_refused_change_keeps_a_port_that_the_system_chose(page, tmp_path):
    analyzer, link = page(web="127.0.0.1:0")
    with pytest.raises(ValueError, match="cannot read the certificate"):
        analyzer.set_web(afterglow.WebServer("127.0.0.1:0", tmp_path / "none.pem"))
    assert fetch(link).status == 200


def test_the_link_for_a_network_interface_has_its_address(page):
    _, link = page(web="lo:0")
    assert link.startswith("http://127.0.0.1:") and fetch(link).status == 200


@pytest.mark.parametrize(
    ("ip_address", "names", "certificate", "site"),
    [
        ("0.0.0.0", "roof.example other.example", "roof.pem", "https://roof.example:5591"),
        ("192.0.2.1", "roof.example", None, "http://roof.example:5591"),
        ("::", "roof.example:8443", "roof.pem", "https://roof.example:8443"),
        ("0.0.0.0", "lab.example:443", None, "https://lab.example"),
        ("127.0.0.1", "lab.example", None, "http://127.0.0.1:5591"),
        ("2001:db8::1", "", None, "http://[2001:db8::1]:5591"),
    ],
)
def test_the_link_on_a_network_has_the_first_name(ip_address, names, certificate, site):
    assert site_in_link(afterglow.WebServer("*:5591", certificate, names=names), ip_address, 5591) == site


def test_a_page_that_outlasts_its_server_gets_the_new_table_of_emitters(page):
    analyzer, link = page(250e3, detector=afterglow.EmissionDetector(), serve=free_address())
    with PageSocket(link) as viewer:
        version = viewer.ask("emitters", version=0)["version"]
    analyzer.set_web(None)
    analyzer.feed(hundred_bursts(1_000_000)[0])
    with PageSocket(serve_page(analyzer)) as viewer:
        assert viewer.ask("emitters", version=version).get("transmitters")


def test_either_kind_of_viewer_stays_while_the_other_comes_and_goes(page):
    threads = set(threading.enumerate())
    analyzer, link = page()
    with PageSocket(link) as viewer:
        analyzer.set_serve(free_address())
        with afterglow.connect(analyzer.settings.serve.address) as sensor:
            sensor.frame()
            assert viewer.ask("emitters", version=0)["version"]
            analyzer.set_web(None)
            with pytest.raises(ConnectionRefusedError):
                connect(link)
            link = serve_page(analyzer)
            analyzer.feed(noise(10_000))
            wait_until(lambda: sensor.frame().spectra)
            assert sensor.restarts == 0
    with PageSocket(link) as viewer:
        viewer.receive()
        analyzer.set_serve(None)
        assert viewer.ask("emitters", version=0)["version"]
    analyzer.close()
    wait_until(lambda: not {each.name for each in set(threading.enumerate()) - threads} & {"afterglow web"})


def test_a_stopped_sink_gives_its_address_to_the_next():
    pytest.importorskip("aiohttp")
    address = free_address().removeprefix("tcp://")
    first = afterglow.sink_c(1e6)
    link = serve_page(first, address)
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c(noise(5000)), first)
    graph.run()
    assert fetch(link).status == 200
    second = afterglow.sink_c(2e6, inputs=2)
    with PageSocket(serve_page(second, address), input=1) as viewer:
        viewer.receive()
        assert viewer.update.settings.sample_rate == 2e6
    second.set_web(None)


@pytest.mark.parametrize("settings", [{}, {"band": (1.1e6, 1.2e6)}, {"fft_size": 16384}, {"sweep": (1e6, 4e6)}])
def test_the_axis_gives_the_frames_frequencies(page, settings):
    analyzer, link = page(center_frequency=1e6, level_offset=-10, **settings)
    analyzer.feed(tone(50_000, 0.15))
    frame = analyzer.frame()
    with PageSocket(link) as viewer:
        axis = viewer.receive()[1]["axis"]
    assert axis["first"] + axis["step"] * np.arange(axis["bins"]) == approx(frame.frequencies, abs=1e-3)
    assert len(frame.frequencies[:: axis["bins_per_column"]]) == len(frame.column_frequencies)
    assert (axis["bandwidth"], axis["unit"]) == (frame.noise_bandwidth, "dBm")


def test_a_page_gets_the_newest_emissions_and_asks_for_older_ones(page):
    analyzer, link = page(250e3, detector=afterglow.EmissionDetector())
    analyzer.feed(np.append(hundred_bursts(1_000_000)[0], noise(250_000, -50)))
    emissions = analyzer.emissions()
    with PageSocket(link, backlog=10) as viewer:
        log = viewer.decoder.logs["emissions"]
        wait_until(lambda: viewer.receive() and log.records.count == len(emissions))
        assert log.records.table.tolist() == [list(each) for each in emissions[-10:]]
        older = viewer.ask("emissions", start=1, stop=2)["table"]
        assert sorted(older.tolist()) == [list(each) for each in emissions if each.stop >= 1 and each.start <= 2]
        table = viewer.ask("emitters", version=0)
        assert len(table["transmitters"]) == len(afterglow.measure.emitters(emissions)) >= 90
        assert viewer.ask("emitters", version=table["version"]) == {}


def test_the_pages_colours_are_the_windows():
    source = " ".join((ROOT / "python/afterglow/web/page/colours.js").read_text().split())
    dark = colours.DARK
    for names, stops in ((dark.density, colours.DENSITY_STOPS), (dark.waterfall, colours.WATERFALL_STOPS)):
        assert f'"{" ".join(name[1:] for name in names)}", [{", ".join(f"{stop:g}" for stop in stops)}]' in source
    traces = re.findall(r'(\w+): \{ label: "[\w ]+", colour: "(#\w+)"', source)
    assert len(traces) == 4 and dict(traces).items() <= dark.traces.items()
