"""The frames a second that the page draws in Chromium with no GPU, and the processor time that each takes.
Also what a flood of requests on loopback costs the analysis.

Usage: page.py [desktop] [phone] [4K] [flood]    all by default
"""

import subprocess
import sys
import time
from contextlib import closing, contextmanager

import psutil
from harness import ROOT, in_turn, noise, paired, ratio, report

# isort: split
from gnuradio import afterglow

sys.path.append(str(ROOT / "tests" / "helpers"))
from browser import DESKTOP, LARGE, PHONE, Browser
from relay import free_address
from support import environment

SCREENS = {"desktop": DESKTOP, "phone": PHONE, "4K": LARGE}
ROUNDS = 5
SECONDS = 4
SETTLING = 8  # seconds, in which the rate fits itself to the link and the waterfall fills

# A frame is counted when the traces are painted, which happens only if they or the view have changed.
COUNT_FRAMES = """
    const context = document.getElementById("traces").getContext("2d");
    const clearRect = context.clearRect.bind(context);
    window.frames_drawn = 0;
    context.clearRect = (...terms) => (window.frames_drawn++, clearRect(...terms));
"""
# Turns the wheel to and fro at each frame of the screen, so that everything has to be painted anew each time.
KEEP_ZOOMING = """
    const plot = document.getElementById("spectrum");
    let turns = 0;
    (function turn() {
        const deltaY = turns++ % 40 < 20 ? -10 : 10;
        plot.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: innerWidth / 2, cancelable: true }));
        requestAnimationFrame(turn);
    })();
"""
# Sixteen clients without the token, each of which asks again as soon as it has been refused.
FLOOD = """if True:
    import socket, sys, threading
    def ask():
        while True:
            with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as peer:
                peer.sendall(b"GET / HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n")
                peer.recv(4096)
    for _ in range(16):
        threading.Thread(target=ask, daemon=True).start()
    print(flush=True)
    sys.stdin.read()
"""


@contextmanager
def sensor():
    """The demo with its emissions, in a process of its own. Gives the link."""
    command = sys.executable, "-m", "afterglow", "serve", "demo", "--emissions", "--listen", free_address()
    with subprocess.Popen([*command, "--web", "0"], env=environment(), stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stderr if "token=" in line).split()[-1]
        finally:
            process.terminate()


def measure(browser, title):
    processes = psutil.Process(browser.driver.service.process.pid).children(recursive=True)

    def counts():
        frames, milliseconds = browser.run("return [window.frames_drawn, performance.now()]")
        return frames, milliseconds / 1000, sum(sum(each.cpu_times()[:2]) for each in processes if each.is_running())

    figures = {"frames/s": [], "ms of all Chromium's processes for each": []}
    rates, costs = figures.values()
    for _ in range(ROUNDS):
        before = counts()
        time.sleep(SECONDS)
        frames, seconds, worked = (after - first for after, first in zip(counts(), before, strict=True))
        rates.append(frames / seconds)
        costs.append(1000 * worked / max(1, frames))
    report(title, figures)


def frames(screens):
    with sensor() as link, closing(Browser()) as browser:
        for name in screens:
            browser.open(link, SCREENS[name])
            browser.run(COUNT_FRAMES)
            time.sleep(SETTLING)
            measure(browser, f"{name}, live; the sensor sends 30 pictures a second")
            browser.run(KEEP_ZOOMING)
            measure(browser, f"{name}, while zooming")


def flood():
    port = free_address().rpartition(":")[2]
    samples = noise(2**20)

    def speed():
        began = time.perf_counter()
        fed = 0
        while time.perf_counter() < began + 2:
            analyzer.feed(samples)
            fed += len(samples)
        return fed / (time.perf_counter() - began) / 1e6

    def flooded_speed():
        with subprocess.Popen(
            [sys.executable, "-c", FLOOD, port], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as clients:
            clients.stdout.readline()
            time.sleep(1)  # in which they use up the connections that may come at once
            return speed()

    with afterglow.Analyzer(20e6, web=port) as analyzer:
        figures = in_turn({"alone": speed, "in a flood": flooded_speed}, 9)
    report("MS/s of an Analyzer that runs flat out", figures)
    ratio("speed that is kept", paired(figures["in a flood"], figures["alone"]))


if __name__ == "__main__":
    parts = sys.argv[1:] or [*SCREENS, "flood"]
    if set(parts) & set(SCREENS):
        frames([name for name in parts if name in SCREENS])
    if "flood" in parts:
        flood()
