"""The page in Chromium: what its pixels and its texts show, and what a user can do there."""

import re
import shutil
import threading
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core import colours
from gnuradio.afterglow.remote.host import Host
from pytest import approx
from relay import Relay, free_address
from support import hundred_bursts, noise, tone, wait_until

pytest.importorskip("selenium")
from browser import DESKTOP, LARGE, PHONE, PHONE_ON_ITS_SIDE, Browser

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")

RATE = 250e3
CENTER = 433e6
SCREENS = pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
COLOUR_ERROR = 0.8  # dB: half of a row's step, and half a shade
NOISE = 0.25  # dB, by which noise may move a reading from the level that was sent


@pytest.fixture(scope="module")
def chromium():
    started = Browser()
    yield started
    started.close()


@pytest.fixture
def browser(page, chromium):  # after `page`, so that it leaves before the sensor does
    yield chromium
    assert chromium.leave() == []


def colour_table(names, stops):
    channels = np.array([list(bytes.fromhex(name[1:])) for name in names]).T
    return np.array([np.interp(np.linspace(0, 1, 256), stops, channel) for channel in channels]).T


def shades_of(pixels, names, stops):
    """Each pixel's place among a map's colours, from 0 to 1."""
    distinct, places = np.unique(pixels @ [2**16, 2**8, 1], return_inverse=True)
    channels = distinct[:, None] >> np.array([16, 8, 0]) & 255
    distances = np.linalg.norm(channels[:, None] - colour_table(names, stops), axis=2)
    return distances.argmin(axis=1)[places].reshape(pixels.shape[:2]) / 255


def levels_of(pixels):
    """The dB that each of a waterfall's pixels shows on the usual scale."""
    return 100 * shades_of(pixels, colours.DARK.waterfall, colours.WATERFALL_STOPS) - 100


def waterfall_levels(browser):
    return levels_of(browser.pixels("#waterfall"))


def highest_near(levels, x, y, reach=0.004):
    """The highest of the levels around those shares of the width and the height."""
    height, width = levels.shape
    lines = slice(max(0, round((y - 3 * reach) * height)), round((y + 3 * reach) * height))
    return levels[lines, round((x - reach) * width) : round((x + reach) * width)].max()


def readings(browser):
    """The marker's Hz, and its dB on each trace from the highest."""
    frequency, *levels = (float(re.search(r"-?[\d.]+", text)[0]) for text in browser.texts("#marker span"))
    return frequency * 1e6, *levels


def address(browser):
    """The numbers in the address, by their names."""
    fields = parse_qs(urlsplit(browser.driver.current_url).fragment)
    return {name: [float(part) for part in value.split(",")] for name, (value,) in fields.items() if name != "traces"}


def through(relay, link):
    return link.replace(urlsplit(link).netloc, urlsplit(relay.address).netloc)


def relay_to(link, *terms):
    return Relay(f"tcp://{urlsplit(link).netloc}", *terms)


def with_tone(seconds, hertz, level, seed=0):
    count = round(seconds * RATE)
    return noise(count, -50, seed) + tone(count, hertz / RATE, level)


@SCREENS
@pytest.mark.parametrize("is_poor", [False, True], ids=["direct", "150 kbit/s with cuts"])
def test_a_hundred_bursts_show_and_the_marker_agrees_with_the_frame(page, browser, screen, is_poor):
    samples, bins, levels = hundred_bursts(round(8 * RATE))
    ages = 8 - (np.arange(1, 101) * len(samples) // 102 + 700) / RATE
    analyzer, link = page(RATE, center_frequency=CENTER, waterfall_span=10)

    def shown():
        seen = waterfall_levels(browser)
        return [highest_near(seen, (place + 0.5) / 1024, age / 10) for place, age in zip(bins, ages, strict=True)]

    with relay_to(link, *((150e3, 0.05) if is_poor else ())) as relay:
        browser.open(through(relay, link) + "#traces=live,average,peak,max_hold", screen)
        for step, piece in enumerate(np.array_split(samples, 200)):
            analyzer.feed(piece)
            time.sleep(0.02 if is_poor else 0.002)
            if is_poor and step in (40, 130):
                relay.cut(0.3, silently=step == 130 and screen is DESKTOP)
        wait_until(lambda: shown() == approx(levels, abs=COLOUR_ERROR))

        frame = analyzer.frame()
        strongest = frame.max_hold.argmax()
        expected = [getattr(frame, name)[strongest] for name in ("max_hold", "peak", "average", "live")]
        wait_until(lambda: readings(browser)[1:] == approx(expected, abs=0.1))
        assert readings(browser)[0] == approx(frame.frequencies[strongest], abs=RATE / 1024 / 2)
        assert "Restarted" not in browser.text("#status")


def test_rows_that_come_bit_by_bit_make_the_frames_waterfall(page, browser):
    analyzer, link = page(RATE, center_frequency=CENTER, fft_size=256, waterfall_span=4)
    browser.open(link)
    for piece in np.array_split(hundred_bursts(round(3 * RATE))[0], 60):
        analyzer.feed(piece)
        time.sleep(0.01)
    frame = analyzer.frame()
    row_seconds = frame.waterfall_times[1] - frame.waterfall_times[0]

    def error():
        """The most dB by which a pixel differs from the highest of the rows whose middles lie in its line."""
        levels = levels_of(browser.canvas("#rows"))
        height, width = levels.shape
        lines = np.floor(np.ceil(3 * height / 4) - (frame.waterfall_times + row_seconds / 2) * height / 4).astype(int)
        expected = np.full((height, 256), -100.0)
        np.maximum.at(expected, lines.clip(0), frame.waterfall)
        middles = ((np.arange(256) + 0.5) / 256.5 * width).astype(int)  # the axis ends half a bin after them
        return abs(levels[:, middles] - expected)[2:].max()  # without the unfinished row

    wait_until(lambda: error() < COLOUR_ERROR)


def test_the_density_shows_each_level_for_its_share_of_the_time(page, browser):
    analyzer, link = page(RATE, center_frequency=CENTER, persistence=100)
    analyzer.feed(np.concatenate([with_tone(1.9, 62_500, -35), with_tone(0.1, 62_500, -15)]))
    browser.open(link + "#traces=&band=433060000,433065000")

    def shades():
        seen = shades_of(browser.pixels("#spectrum"), colours.DARK.density, colours.DENSITY_STOPS)
        return [highest_near(seen, 0.5, -level / 100, 0.008) for level in (-35, -15, -5)]

    # The colours run from 0.2 for one of the 1950 spectra to 1 for all, by the logarithm.
    expected = [1 + 0.8 * np.log2(share) / 11 for share in (0.95, 0.05)]
    wait_until(lambda: shades() == approx([*expected, 0], abs=0.07))


@SCREENS
def test_zooming_and_panning_go_into_the_address_and_a_link_shows_the_same(page, browser, screen):
    analyzer, link = page(RATE, center_frequency=CENTER)
    analyzer.feed(with_tone(1, 62_500, -30) + tone(round(RATE), -0.25, -10))
    browser.open(link, screen)
    assert "token" not in browser.driver.current_url and browser.run("return document.cookie") == ""
    wait_until(lambda: readings(browser) == approx((CENTER - 62_500, -10, -10), abs=NOISE))

    def at(x):
        return browser.point("#spectrum", x)

    if screen.has_touch:
        browser.touch([at(0.7), at(0.8)], [at(0.55), at(0.95)])
    else:
        browser.wheel(at(0.75), -600)
    wait_until(lambda: address(browser).get("band") == approx([CENTER + 15_625, CENTER + 78_125], abs=1000))
    wait_until(lambda: readings(browser) == approx((CENTER + 62_500, -30, -30), abs=NOISE))
    browser.drag(at(0.75), at(0.5))
    wait_until(lambda: address(browser)["band"] == approx([CENTER + 31_250, CENTER + 93_750], abs=1000))
    browser.drag(browser.point("#level-axis", y=0.5), browser.point("#level-axis", y=0.3))
    wait_until(lambda: address(browser).get("levels") == approx([-120, -20], abs=1))
    browser.click(at(0.2))
    wait_until(lambda: address(browser).get("marker") == approx([CENTER + 43_750], abs=3000))

    def seen():
        return [browser.texts(f"{part} span") for part in ("#marker", "#frequency-axis", "#level-axis")]

    before = seen()
    browser.open(browser.driver.current_url, screen)  # which has only the cookie to go by
    wait_until(lambda: seen() == before)
    browser.click(browser.point("#whole"))
    wait_until(lambda: address(browser) == {})


@pytest.mark.parametrize("fragment", ["band=2,1&levels=a,b&time=NaN&seconds=-1&marker=1e400", "band=0,1&seconds=1e-30"])
def test_nonsense_in_the_address_does_no_harm(page, browser, fragment):
    analyzer, link = page(RATE, center_frequency=CENTER)
    analyzer.feed(with_tone(0.2, 62_500, -30))
    browser.open(f"{link}#{fragment}")
    wait_until(lambda: readings(browser) == approx((CENTER + 62_500, -30, -30), abs=NOISE))


def test_the_past_and_the_cursor(page, browser):
    analyzer, link = page(RATE, center_frequency=CENTER, fft_size=256, waterfall_span=2, level_offset=-10)
    analyzer.feed(np.concatenate([with_tone(2, -62_500, -20), with_tone(6, 62_500, -40)]))
    browser.open(link)
    wait_until(lambda: readings(browser)[0] == CENTER + 62_500)
    for _ in range(4):
        browser.drag(browser.point("#waterfall", y=0.9), browser.point("#waterfall", y=0.275))
    wait_until(lambda: address(browser).get("time") == approx([3], abs=0.05))
    wait_until(lambda: readings(browser)[:2] == approx((CENTER - 62_500, -30), abs=NOISE))

    def shown():
        levels = waterfall_levels(browser)
        return [highest_near(levels, x, y) > -60 for x in (0.25, 0.75) for y in (0.25, 0.75)]

    wait_until(lambda: shown() == [False, True, True, False])
    browser.hover(browser.point("#waterfall", 64.5 / 256, 0.75))
    wait_until(lambda: re.match(r"432\.937\d MHz\W+-30 dBm", browser.text("#cursor-text")))
    browser.hover(browser.point("#spectrum", 192.5 / 256))
    wait_until(lambda: re.match(r"433\.0625 MHz\W+-(49\.\d|50\.0) dBm", browser.text("#cursor-text")))

    browser.click(browser.point("#live"))
    wait_until(lambda: readings(browser)[0] == CENTER + 62_500 and address(browser) == {})
    browser.click(browser.point("#history", x=0.001))
    wait_until(lambda: address(browser).get("time") == approx([2], abs=0.05))


def test_a_pause_keeps_the_picture_with_its_density(page, browser):
    analyzer, link = page(RATE, center_frequency=CENTER, waterfall_span=1)
    analyzer.feed(with_tone(1, 62_500, -30))
    browser.open(link + "#band=433060000,433065000")

    def has_density():
        seen = shades_of(browser.pixels("#spectrum"), colours.DARK.density, colours.DENSITY_STOPS)
        return seen[round(0.8 * len(seen)), :100].mean() > 0.4  # at the level of the noise

    wait_until(has_density)
    browser.click(browser.point("#live"))
    wait_until(lambda: address(browser).get("time") == approx([1], abs=0.01))
    analyzer.feed(with_tone(3, 62_500, -10))
    wait_until(lambda: browser.run("return document.getElementById('history').valueAsNumber") < 0.1)
    assert readings(browser)[1] == approx(-30, abs=NOISE) and has_density()


def test_the_traces_follow_a_level_offset_while_no_samples_come(page, browser):
    analyzer, link = page(RATE, center_frequency=CENTER, level_offset=-10)
    analyzer.feed(with_tone(0.2, 62_500, -10))
    browser.open(link + "#traces=live")

    def top_level():
        is_trace = (browser.canvas("#traces") > 250).all(axis=2).any(axis=1)  # for each line; the trace is white
        return -100 * is_trace.argmax() / len(is_trace)

    wait_until(lambda: top_level() == approx(-20, abs=2))
    analyzer.set_level_offset(-40)
    wait_until(lambda: readings(browser)[1] == approx(-50, abs=NOISE))
    wait_until(lambda: top_level() == approx(-50, abs=2), 20)


def test_a_moment_has_the_digits_that_tell_it_from_the_next_pixel(page, browser):
    browser.open(page()[1])
    script = "return import('./text.js').then(({ momentText }) => momentText(...arguments))"
    texts = [browser.run(script, 1.012345, 1.7e9, resolution) for resolution in (1, 0.1, 1e-3, 1e-5, 1e-9)]
    assert texts == [f"2023-11-14 22:13:21{digits} UTC" for digits in ("", ".0", ".012", ".01234", ".012345")]


def test_a_sweep(page, browser):
    analyzer, link = page(RATE, sweep=(100e6, 101.5e6), center_frequency=100.1e6)
    for _ in range(3):
        for step in range(8):
            analyzer.set_center_frequency(100.1e6 + step * 187.5e3)
            analyzer.feed(with_tone(0.1, 31_250, -25 if step == 5 else -90, step))
    frame = analyzer.frame()
    browser.open(link)
    wait_until(lambda: readings(browser)[1] == approx(frame.peak.max(), abs=0.1))
    assert readings(browser)[0] == approx(101_068_750, abs=250) and browser.text("#title") == "100 MHz to 101.5 MHz"
    wait_until(lambda: highest_near(waterfall_levels(browser), 1.06875 / 1.5, 0.2) == approx(-25, abs=1.5))


def test_emissions_are_boxed_and_a_row_of_the_table_goes_to_its_emitter(page, browser):
    samples = noise(round(4 * RATE), -50)
    for start in range(125_000, 800_000, 125_000):
        samples[start : start + 25_000] += tone(25_000, 0.25, -30)
    analyzer, link = page(RATE, center_frequency=CENTER, detector=afterglow.EmissionDetector(), rewind=5)
    analyzer.feed(samples)
    browser.open(link)

    def box_count():
        pixels = browser.pixels("#waterfall")[2:-2, 2:-2]
        shades = shades_of(pixels, colours.DARK.waterfall, colours.WATERFALL_STOPS)
        nearest = colour_table(colours.DARK.waterfall, colours.WATERFALL_STOPS)[np.rint(255 * shades).astype(int)]
        is_box = (abs(pixels - nearest) > 30).any(axis=(1, 2))  # for each line, since no level has a box's colour
        return np.count_nonzero(np.diff(is_box.astype(int)) > 0)

    wait_until(lambda: box_count() == 6)
    browser.click(browser.point("#show-emitters"))
    wait_until(lambda: "carrier" in browser.texts("#emitters td"))
    cells = dict(zip(browser.texts("#emitters th"), browser.texts("#emitters td"), strict=True))
    assert cells.items() >= {"Frequency": "433.0625 MHz", "Signal": "carrier", "Count": "6", "Period": "500 ms"}.items()
    browser.click(browser.point("#emitters td"))
    wait_until(lambda: address(browser).get("time") == approx([3.55], abs=0.05))
    assert np.mean(address(browser)["band"]) == approx(CENTER + 62_500, abs=200)
    wait_until(lambda: "Loading" not in browser.text("#status") and box_count() == 2)


def test_a_row_of_the_table_can_be_clicked_while_its_figures_change(page, browser):
    second = noise(round(RATE), -50)
    second[125_000:150_000] += tone(25_000, 0.25, -30)
    analyzer, link = page(RATE, center_frequency=CENTER, detector=afterglow.EmissionDetector())

    def count():
        return dict(zip(browser.texts("#emitters th"), browser.texts("#emitters td"), strict=False)).get("Count")

    analyzer.feed(np.tile(second, 2))
    browser.open(link + "#emitters=1")
    wait_until(lambda: count() == "2")
    button = {"button": "left", "clickCount": 1, **browser.point("#emitters td")}
    browser.command("Input.dispatchMouseEvent", {"type": "mousePressed", **button})
    analyzer.feed(second)
    wait_until(lambda: count() == "3")
    assert browser.run("return document.activeElement.tagName") == "TR"  # so that Enter works too
    browser.command("Input.dispatchMouseEvent", {"type": "mouseReleased", **button})
    wait_until(lambda: "time" in address(browser))


def test_a_question_that_is_given_up_while_the_link_mends_is_closed_at_the_sensor(page, browser):
    browser.open(page()[1])
    browser.run("""
        return import("./link.js").then(async ({ Link }) => {
            const send = WebSocket.prototype.send;
            window.doneNumbers = [];
            WebSocket.prototype.send = function (text) {
                const { kind, number } = JSON.parse(text);
                send.call(this, text);
                if (kind === "ask") this.close();  // with no goodbye, as when a link breaks
                if (kind === "done") doneNumbers.push(number);
            };
            let link;
            await new Promise((onPicture) => {
                link = new Link(0, onPicture);
                link.open();
            });
            const asking = new AbortController();
            link.ask("emitters", { version: 0 }, asking.signal).catch(() => {});
            link.open();
            asking.abort();
        })
    """)
    wait_until(lambda: browser.run("return doneNumbers") == [1], 20)


def test_it_says_when_the_link_is_down_and_follows_a_sensor_that_restarts(page, browser, monkeypatch):
    web = free_address().removeprefix("tcp://")
    monkeypatch.setenv("AFTERGLOW_TOKEN", "the same")
    analyzer, link = page(RATE, web, center_frequency=CENTER)
    analyzer.feed(with_tone(3, 62_500, -30))
    browser.open(link + "#time=2")
    analyzer.close()
    wait_until(lambda: "link to the sensor is down" in browser.text("#notice"))
    analyzer, _ = page(RATE, web, center_frequency=CENTER)
    analyzer.feed(with_tone(0.2, -62_500, -20))
    wait_until(lambda: readings(browser)[:2] == approx((CENTER - 62_500, -20), abs=NOISE))
    assert "Restarted" in browser.text("#status") and not browser.text("#notice")
    analyzer.close()
    monkeypatch.delenv("AFTERGLOW_TOKEN")
    page(RATE, web)
    wait_until(lambda: "needs its token" in browser.text("#notice"))


def test_a_hidden_tab_costs_the_sensor_nothing_and_catches_up(page, browser):
    def is_sampling():
        return any(thread.name == "afterglow sampler" for thread in threading.enumerate())

    analyzer, link = page(RATE, center_frequency=CENTER)
    browser.open(link)
    assert is_sampling()
    tab = browser.driver.current_window_handle
    browser.driver.switch_to.new_window("tab")
    try:
        wait_until(lambda: not is_sampling(), 30)
        analyzer.feed(np.concatenate([with_tone(1, 62_500, -30), noise(round(RATE), -50)]))
    finally:
        browser.driver.close()
        browser.driver.switch_to.window(tab)
    wait_until(lambda: highest_near(waterfall_levels(browser), 0.75, 0.3) == approx(-30, abs=COLOUR_ERROR))


def test_the_sensors_texts_stay_text(page, browser, monkeypatch):
    markup = '<img src=x onerror="document.title=1"> NaN "Infinity" &amp; é'
    update = Host.update
    monkeypatch.setattr(Host, "update", lambda *terms: replace(update(*terms), problem=markup, remark=markup))
    browser.open(page()[1])
    assert browser.text("#notice") == markup and markup in browser.text("#status") and not browser.texts("img")
    is_refused = "try { document.body.innerHTML = '<b>' } catch { return true }"
    assert browser.run(is_refused) and "TrustedHTML" in browser.driver.get_log("browser")[-1]["message"]


def test_https(page, browser, certificate):
    analyzer, link = page(RATE, afterglow.WebServer("127.0.0.1:0", *certificate), center_frequency=CENTER)
    analyzer.feed(with_tone(0.2, 62_500, -30))
    browser.open(link)
    wait_until(lambda: readings(browser)[1] == approx(-30, abs=NOISE))


def test_it_fits_every_screen(page, browser):
    analyzer, link = page(RATE, center_frequency=CENTER, detector=afterglow.EmissionDetector())
    analyzer.feed(with_tone(1, 62_500, -30))
    browser.open(link + "#emitters=1")
    wait_until(lambda: browser.texts("#emitters th"))
    for screen in (PHONE, PHONE_ON_ITS_SIDE, LARGE, DESKTOP):
        browser.resize(screen)
        browser.screenshot()
        boxes = browser.run("""
            const parts = document.querySelectorAll("button, input, #status, #emitters, .plot, #frequency-axis span");
            return [...parts].map((part) => part.getBoundingClientRect().toJSON());
        """)
        for box in boxes:
            assert 0 <= box["left"] < box["right"] <= screen.width and 0 <= box["top"] < box["bottom"] <= screen.height
        for plot in map(browser.box, ("#spectrum", "#waterfall")):
            assert plot["width"] > 0.4 * screen.width and plot["height"] > 0.22 * screen.height
