"""Debian's Chromium, with no GPU, as a user of the page. It can reach nothing but loopback."""

import base64
import io
import shutil
from typing import NamedTuple

import numpy as np
from matplotlib.image import imread
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from support import wait_until


class Screen(NamedTuple):
    width: int  # pixels of CSS
    height: int
    ratio: float = 1  # the device's pixels for each of those
    has_touch: bool = False


DESKTOP = Screen(1280, 800)
PHONE = Screen(390, 760, 3, True)
PHONE_ON_ITS_SIDE = Screen(760, 340, 3, True)
LARGE = Screen(3840, 2160)

_FLAGS = (
    "--headless=new",
    "--no-sandbox",  # which needs privileges that a container lacks
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--force-color-profile=srgb",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-sync",
    "--disable-features=AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints",
    "--no-first-run",
    "--no-pings",
)


def _pixels_of(png):
    return np.rint(255 * imread(io.BytesIO(png))[..., :3]).astype(int)


class Browser:
    """One Chromium, with one tab. `command` sends one of its DevTools' commands, and `run` a script."""

    def __init__(self):
        options = webdriver.ChromeOptions()
        options.ignore_local_proxy_environment_variables()
        options.accept_insecure_certs = True  # which the tests make themselves
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in _FLAGS:
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.command = self.driver.execute_cdp_cmd
        self.run = self.driver.execute_script
        self.screen = DESKTOP

    def close(self):
        self.driver.quit()

    def leave(self):
        """Closes the page and forgets its cookie. Returns the errors that its scripts have had."""
        self.driver.get("about:blank")
        self.command("Network.clearBrowserCookies", {})
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]

    def resize(self, screen):
        self.screen = screen
        metrics = dict(width=screen.width, height=screen.height, deviceScaleFactor=screen.ratio)
        self.command("Emulation.setDeviceMetricsOverride", metrics | {"mobile": screen.has_touch})
        self.command("Emulation.setTouchEmulationEnabled", {"enabled": screen.has_touch})

    def open(self, link, screen=DESKTOP):
        """Returns once the page shows a picture."""
        self.resize(screen)
        self.driver.get("about:blank")
        self.driver.get(link)
        wait_until(lambda: "RBW" in self.text("#status"))

    def text(self, selector):
        return "".join(self.texts(selector))

    def texts(self, selector):
        """The text of each such element, with plain minus signs."""
        texts = self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)
        return [text.replace("\N{MINUS SIGN}", "-") for text in texts]

    def box(self, selector):
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)

    def point(self, selector, x=0.5, y=0.5):
        """The place at those shares of an element's width and height."""
        box = self.box(selector)
        return {"x": box["left"] + x * box["width"], "y": box["top"] + y * box["height"]}

    def screenshot(self):
        """The screen as a PNG file."""
        return base64.b64decode(self.command("Page.captureScreenshot", {"optimizeForSpeed": True})["data"])

    def pixels(self, selector):
        """What the screen shows of an element, as (lines, pixels, RGB) from 0 to 255."""
        box = self.box(selector)
        left, right, top, bottom = (round(self.screen.ratio * box[edge]) for edge in ("left", "right", "top", "bottom"))
        return _pixels_of(self.screenshot())[top:bottom, left:right]

    def canvas(self, selector):
        """A canvas' own pixels, before the screen scales them."""
        address = self.run("return document.querySelector(arguments[0]).toDataURL()", selector)
        return _pixels_of(base64.b64decode(address.partition(",")[2]))

    # What a user does. Places are as `point` gives them.

    def hover(self, place):
        self.command("Input.dispatchMouseEvent", {"type": "mouseMoved", **place})

    def wheel(self, place, pixels):
        self.command("Input.dispatchMouseEvent", {"type": "mouseWheel", "deltaX": 0, "deltaY": pixels, **place})

    def click(self, place):
        self.drag(place, place)

    def drag(self, start, end):
        if self.screen.has_touch:
            return self.touch([start], [end])
        for kind, place in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.command("Input.dispatchMouseEvent", {"type": kind, "button": "left", "clickCount": 1, **place})

    def touch(self, starts, ends):
        """Puts fingers down, moves them, and lifts them."""
        for kind, places in (("touchStart", starts), ("touchMove", ends), ("touchEnd", [])):
            fingers = [place | {"id": number} for number, place in enumerate(places)]
            self.command("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
