"""Who gets the page, what else they can get, and what poor clients can do to the sensor. All on loopback."""

import hmac
import logging
import re
import select
import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from gnuradio import afterglow
from gnuradio.afterglow.remote import service, viewer
from gnuradio.afterglow.web import limits
from gnuradio.afterglow.web.answers import PageAnswers
from page_client import (
    BINARY,
    CLOSE,
    PING,
    PONG,
    TEXT,
    UPGRADE,
    PageSocket,
    connect,
    fetch,
    frame,
    request_bytes,
    response_of,
)
from relay import free_address
from support import ROOT, damaged, noise, succeed, wait_until

FILES = {path.name: path.read_text("utf-8") for path in (ROOT / "python/afterglow/web/page").iterdir()}
TARGETS = ["/", "/main.js", "/socket", "/nothing"]


@pytest.fixture
def link(page):
    return page()[1]


def token_of(link):
    return link.partition("?token=")[2]


def cookie_of(link):
    return fetch(link).headers["Set-Cookie"].partition(";")[0]


def assert_serves(analyzer, link):
    analyzer.feed(noise(10_000))
    with PageSocket(link) as viewer:
        wait_until(lambda: viewer.receive() and viewer.update.traces.spectra == analyzer.frame().spectra)


def wait_until_closed(peer):
    with suppress(ConnectionError):
        while peer.recv(2**16):
            pass


# The token.


def test_every_request_needs_the_token(page, link):
    others = page()[1]
    assert len(token_of(link)) >= 22 and token_of(link) != token_of(others)
    wrong_tokens = ["", token_of(link)[:-1], token_of(link) + "x", token_of(others), "%ff%00%C3%A9"]
    wrong_cookies = [cookie_of(others), f"afterglow={token_of(link)}", "afterglow=", "\xff=\xfe"]
    for target in TARGETS:
        responses = [fetch(link, target, method) for method in ("GET", "POST", "OPTIONS")]
        responses += [fetch(link, target, **UPGRADE)]
        responses += [fetch(link, f"{target}?token={token}", **UPGRADE) for token in wrong_tokens]
        responses += [fetch(link, target, Cookie=cookie, **UPGRADE) for cookie in wrong_cookies]
        assert {(each.status, "token" in each.text, each.headers["Set-Cookie"]) for each in responses} == {
            (403, True, None)
        }


def test_the_token_moves_to_a_cookie_that_scripts_and_other_sites_cannot_use(link):
    cookie, *attributes = fetch(link).headers["Set-Cookie"].split("; ")
    assert attributes == ["HttpOnly", "SameSite=Strict"] and token_of(link) not in cookie
    assert fetch(link, "/main.js", Cookie=f'other={{"a b": [1]}}; {cookie}; last').text == FILES["main.js"]
    assert fetch(link, "/socket", Cookie=cookie, **UPGRADE).status == 101
    assert fetch(link, **{"X-Forwarded-Proto": "https"}).headers["Set-Cookie"].endswith("; Secure")
    assert not fetch(link, Host="127.0.0.1:1").headers["Set-Cookie"].startswith(cookie.partition("=")[0])


def test_the_token_and_the_cookie_are_compared_in_constant_time(link, monkeypatch):
    cookie = cookie_of(link)
    monkeypatch.setattr(hmac, "compare_digest", lambda *_: False)
    assert fetch(link).status == fetch(link, "/", Cookie=cookie).status == 403


def test_the_token_is_in_no_log(page, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    analyzer, link = page()
    target = f"/?token={token_of(link)}"
    for data in (
        request_bytes(link, target),
        f"GET {target} HTTP/9\r\n\r\n".encode(),
        f"G@T {target} \0\r\n\r\n".encode(),
    ):
        with connect(link) as peer:
            peer.sendall(data)
            wait_until_closed(peer)
    assert_serves(analyzer, link)
    assert token_of(link) not in caplog.text + "".join(capfd.readouterr()) + repr(analyzer.settings)


# Host and Origin.


def test_the_host_is_checked(page):
    _, link = page(web=afterglow.WebServer("127.0.0.1:0", names="Lab.example:8443"))
    for host in ("localhost:9000", "127.0.0.1", "[::1]:5591", socket.gethostname(), "lab.example:8443", "LAB.example"):
        assert fetch(link, Host=host).status == 200, host
    for host in ("other.example", "127.0.0.1.other.example", "localhost@other.example", "localhost:1;a=b", "\xe9"):
        response = fetch(link, Host=host)
        assert response.status == 403 and "--web-name" in response.text, host
    assert fetch(link, Host=None).status in (400, 403)


def test_the_origin_is_checked(page):
    _, link = page(web=afterglow.WebServer("127.0.0.1:0", names=["lab.example"]))
    own = f"http://{urlsplit(link).netloc}"
    headers = UPGRADE | {"Cookie": cookie_of(link)}
    for origin in (own, "https://lab.example"):
        assert fetch(link, "/socket", Origin=origin, **headers).status == 101
    for origin in ("null", "http://other.example", "http://127.0.0.1:1", "https://lab.example:1", f"{own}.example"):
        assert {fetch(link, target, Origin=origin, **headers).status for target in TARGETS} == {403}, origin
        assert fetch(link, Origin=origin).status == 403


@pytest.mark.parametrize(("port", "ours", "other"), [(443, "https", "http"), (80, "http", "https")])
def test_an_origin_has_no_default_port(page, port, ours, other):
    _, link = page(web=afterglow.WebServer("127.0.0.1:0", names=[f"lab.example:{port}"]))
    headers = UPGRADE | {"Cookie": cookie_of(link)}
    assert fetch(link, "/socket", Origin=f"{ours}://lab.example", **headers).status == 101
    assert fetch(link, "/socket", Origin=f"{other}://lab.example", **headers).status == 403
    # A proxy may write the port into the Host.
    assert fetch(link, "/socket", Host=f"localhost:{port}", Origin=f"{ours}://localhost", **headers).status == 101


def test_a_page_over_plain_http_is_another_site_than_the_same_host_over_https(page):
    _, link = page(web=afterglow.WebServer("127.0.0.1:0", names=["lab.example"]))
    headers = UPGRADE | {"Cookie": cookie_of(link), "X-Forwarded-Proto": "https"}
    for host in ("lab.example", urlsplit(link).netloc):
        assert fetch(link, "/socket", Host=host, Origin="https://lab.example", **headers).status == 101
        assert fetch(link, "/socket", Host=host, Origin="http://lab.example", **headers).status == 403


# HTTPS.


@pytest.mark.parametrize("is_one_file", [False, True])
def test_a_certificate_gives_https_and_nothing_else(page, certificate, tmp_path, is_one_file):
    both = tmp_path / "both.pem"
    both.write_text("".join(path.read_text() for path in certificate))
    _, link = page(web=afterglow.WebServer("127.0.0.1:0", *([both] if is_one_file else certificate)))
    assert link.startswith("https://127.0.0.1:")
    with pytest.raises(ConnectionError):
        fetch(link)
    trust = ssl.create_default_context(cafile=certificate[0])
    with trust.wrap_socket(connect(link), server_hostname="127.0.0.1") as peer:
        peer.sendall(request_bytes(link, f"/?token={token_of(link)}"))
        response = response_of(peer)
    assert response.text == FILES["index.html"] and response.headers["Set-Cookie"].endswith("; Secure")


def test_a_key_with_a_password_is_refused_and_never_asked_about(page, certificate, tmp_path):
    locked = tmp_path / "locked.pem"
    succeed("openssl", "pkey", "-in", certificate[1], "-aes128", "-passout", "pass:secret", "-out", locked)
    with pytest.raises(ValueError, match="its key has a password"):
        page(web=afterglow.WebServer("127.0.0.1:0", certificate[0], locked))


# What is served.


def test_it_serves_its_own_files_and_nothing_else(link):
    cookie = cookie_of(link)
    for name, text in FILES.items():
        response = fetch(link, "/" + name.replace("index.html", ""), Cookie=cookie)
        policy = response.headers["Content-Security-Policy"]
        assert response.text == text and response.headers["X-Content-Type-Options"] == "nosniff"
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert set(re.findall(r" ([^ ;]+)", policy.replace("; ", ";"))) == {"'none'", "'self'", "'script'"}
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)", text), name
    for target in ("/../site.py", "/%2e%2e/site.py", "/..%2fsite.py", "/site.py", "/page/", f"/{ROOT}/LICENSE", "/<b>"):
        response = fetch(link, target, Cookie=cookie)
        assert (response.status, response.text) == (404, "There is nothing at this address."), target
    assert {fetch(link, "/", method, Cookie=cookie).status for method in ("POST", "PUT", "DELETE")} == {405}


@pytest.mark.parametrize(
    "name", ["configure", "clear", "reset", "tune", "cut", "describe", "hold", "release", "_raster"]
)
def test_a_page_only_looks_even_where_other_viewers_have_control(page, name):
    analyzer, link = page(rewind=1, serve=afterglow.Server(free_address(), allow_control=True))
    with PageSocket(link) as viewer:
        assert viewer.receive()[1]["allow_control"] is False
        with pytest.raises(PermissionError, match="a question must be one that a sensor knows"):
            viewer.ask(name, changes={"level_offset": 3})
    assert analyzer.settings.level_offset == 0


# Poor clients.


def test_pages_and_other_viewers_count_against_one_limit(page, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.remote.service.MAX_VIEWERS", 2)
    monkeypatch.setattr("gnuradio.afterglow.remote.service._SILENT_SECONDS", 600)
    analyzer, link = page(serve=free_address())
    with afterglow.connect(analyzer.settings.serve.address) as sensor, PageSocket(link) as first:
        sensor.frame()
        first.receive()
        with PageSocket(link) as second, pytest.raises(PermissionError, match="this sensor has 2 viewers already"):
            second.receive()


def test_sockets_that_never_say_hello_make_way(page, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.remote.service.MAX_CONNECTIONS", 4)
    monkeypatch.setattr("gnuradio.afterglow.remote.service.MAX_VIEWERS", 2)
    analyzer, link = page()
    with ExitStack() as stack:
        mute = [stack.enter_context(PageSocket(link, greets=False)) for _ in range(6)]
        wait_until_closed(mute[0].peer)
        assert_serves(analyzer, link)


def test_of_too_many_unfinished_requests_the_oldest_is_refused(page, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 600)
    analyzer, link = page()
    with ExitStack() as stack:
        waiting = [stack.enter_context(connect(link)) for _ in range(limits.MAX_WAITING)]
        assert_serves(analyzer, link)
        refusal = response_of(waiting[0])
        assert (refusal.status, refusal.text) == (503, "At most 64 connections may be waiting.")
        waiting[1].sendall(request_bytes(link, "/"))
        assert response_of(waiting[1]).status == 403


def test_new_connections_wait_their_turn_while_open_pages_go_on(page, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTION_BURST", 1)
    monkeypatch.setattr(limits, "CONNECTION_RATE", 1e-6)
    _, link = page()
    with PageSocket(link) as viewer:
        assert fetch(link).status == 200  # which overdraws the allowance
        with connect(link) as peer:
            peer.sendall(request_bytes(link, "/"))
            assert viewer.ask("emitters", version=0)["version"]
            assert not select.select([peer], [], [], 0.3)[0]


def test_a_slow_request_is_refused(link, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.5)
    with connect(link) as peer:
        peer.sendall(b"GET / HTTP/1.1\r\nHost: 127.")
        refusal = response_of(peer)
    assert (refusal.status, refusal.text) == (408, "A request may take at most 0.5 s.")


def test_a_long_request_is_refused(link):
    with connect(link) as peer:
        peer.sendall(request_bytes(link, "/", **{f"Padding-{n}": "x" * 4000 for n in range(17)}))
        refusal = response_of(peer)
    assert (refusal.status, refusal.text) == (413, "A request may have at most 65,536 bytes.")


def test_damaged_requests_and_frames_end_only_their_own_connection(page, caplog):
    analyzer, link = page()
    for data in damaged(request_bytes(link, f"/socket?token={token_of(link)}", **UPGRADE), 60):
        with connect(link) as peer:
            peer.sendall(data)
            peer.shutdown(socket.SHUT_WR)
            wait_until_closed(peer)
    for data in damaged(frame(TEXT, b'{"afterglow":1,"kind":"ack","packets":0}'), 40):
        with PageSocket(link) as viewer:
            viewer.peer.sendall(data)
    for data, cause in ((b"\x80\x04K\x01.", "damaged"), (b"[" * 4000, "damaged"), (b'{"afterglow":2}', "version 1")):
        with PageSocket(link, greets=False) as viewer, pytest.raises(PermissionError, match=cause):
            viewer.peer.sendall(frame(BINARY, data))
            viewer.receive()
    with PageSocket(link, greets=False) as viewer:
        viewer.peer.sendall(frame(TEXT, bytes(5000)))
        kind, reason = viewer.next_frame()
        assert (kind, int.from_bytes(reason[:2], "big")) == (CLOSE, 1009)  # which says that a message is too big
    assert_serves(analyzer, link)
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_a_ping_is_answered_and_a_flood_is_dropped(page):
    analyzer, link = page()
    with PageSocket(link, greets=False) as viewer:
        viewer.peer.sendall(frame(PING, b"there?"))
        assert viewer.next_frame() == (PONG, b"there?")
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                viewer.peer.sendall(frame(PING, b"") * 10_000)
    assert_serves(analyzer, link)


def test_the_analysis_and_other_pages_do_not_wait_for_pages_that_read_nothing(page):
    analyzer, link = page(fft_size=16384, rewind=1)
    with ExitStack() as stack:
        for _ in range(8):
            dead = stack.enter_context(PageSocket(link))
            arguments = dict(start=0, stop=1, scale=[0, 10], cells=2**30, quick=True)
            dead.send(kind="ask", number=1, name="stretch", arguments=arguments, **{"from": 0})
        for seed in range(20):
            analyzer.feed(noise(100_000, seed=seed))
        assert_serves(analyzer, link)


@pytest.fixture
def slow_answers(monkeypatch, page):
    """Makes the question `emissions` take `stop` seconds of the service's clock, and lists each one's `start`."""
    clock = SimpleNamespace(now=time.monotonic(), thread_time=time.thread_time, sleep=time.sleep)
    clock.monotonic = lambda: clock.now
    clock.answered = []
    clock.may_answer = threading.Event()

    def emissions(_, start, stop):
        clock.may_answer.wait(60)
        clock.answered.append(start)
        clock.now += stop

    monkeypatch.setattr(service, "time", clock)
    monkeypatch.setattr(service, "_SILENT_SECONDS", 1e6)
    monkeypatch.setattr(service, "_FORGET_SECONDS", 1e6)
    monkeypatch.setattr(viewer, "_STALLED_SECONDS", 1e6)
    monkeypatch.setattr(PageAnswers, "emissions", emissions)
    yield clock
    clock.monotonic = time.monotonic  # or the service would linger for ever
    clock.may_answer.set()


def ask_without_waiting(link, count, **arguments):
    """A page that has so many questions open at the sensor."""
    asker = PageSocket(link)
    for number in range(1, count + 1):
        asker.send(kind="ask", number=number, name="emissions", arguments=arguments, **{"from": 0})
    return asker


def test_a_page_that_asks_much_waits_for_one_that_asks_little(slow_answers, page, monkeypatch):
    asked = []
    ask = viewer.Viewer.ask
    monkeypatch.setattr(viewer.Viewer, "ask", lambda *arguments: asked.append(ask(*arguments)))
    _, link = page()
    with ask_without_waiting(link, 8, start="much", stop=0.1):
        wait_until(lambda: len(asked) == 8)
        with ask_without_waiting(link, 1, start="little", stop=0.1):
            wait_until(lambda: len(asked) == 9)
            slow_answers.may_answer.set()
            wait_until(lambda: len(slow_answers.answered) == 9)
    assert slow_answers.answered.index("little") <= 1


def test_a_page_gets_its_share_of_the_time_and_others_are_answered_meanwhile(slow_answers, page):
    answered = slow_answers.answered
    slow_answers.may_answer.set()
    _, link = page()
    with ask_without_waiting(link, 8, start="much", stop=10):
        wait_until(lambda: len(answered) >= 2)  # 20 s of work make a load of 0.49
        for count in (3, 4):
            with ask_without_waiting(link, 1, start="little", stop=0):
                wait_until(lambda count=count: len(answered) >= count)
        assert answered == ["much", "much", "little", "little"]
        slow_answers.now += 7
        wait_until(lambda: len(answered) == 5)


def test_a_busy_server_rests_for_three_quarters_of_the_time(monkeypatch):
    """On clocks of the test's own, on which each turn of the event loop works for 10 ms."""
    clock = {"wall": 1000.0, "work": 0.0}
    fake = {
        "monotonic": lambda: clock["wall"],
        "thread_time": lambda: clock["work"],
        "sleep": lambda seconds: clock.update(wall=clock["wall"] + seconds),
    }
    monkeypatch.setattr(limits, "time", type("Clocks", (), fake))
    with limits.RationedSelector() as selector:
        for _ in range(1000):
            clock.update(wall=clock["wall"] + 0.01, work=clock["work"] + 0.01)
            selector.select(0)
    assert clock["work"] / (clock["wall"] - 1000) == pytest.approx(0.25, abs=0.01)
