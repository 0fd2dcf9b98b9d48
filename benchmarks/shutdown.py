"""Ends commands and flowgraphs by signals at random moments, one process at a time, and counts the faults. Linux only.

Usage: shutdown.py [RUNS [CASE ...]]    RUNS of each case, 30 by default

A case whose name ends in "stock" has GNU Radio's own sink in place of ours, so its faults are GNU Radio's.
"""

import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import yaml
from harness import ROOT, noise

BLOCKS = f"{ROOT}/grc:{ROOT}/python/afterglow/fosphor/alias"
ENVIRONMENT = os.environ | {"PYTHONPATH": f"{ROOT}/python", "GRC_BLOCKS_PATH": BLOCKS, "PYTHONFAULTHANDLER": "1"}
SIGNALS = signal.SIGINT, signal.SIGTERM
HANG_SECONDS = 30
SAMPLES = noise(2**17)
SAMPLES[50_000:54_000] += 0.5 * np.hanning(4000)

# Each case has the latest moment for its signal, in seconds. About half of that is start-up.
COMMANDS = {
    "watch": (1.6, "watch - --mask -25 --holdoff 0 --post 200ms"),
    "measure": (1.4, "measure -"),
    "render": (1.0, "render - -o picture.png"),
    "render-file": (1.8, "render ../samples.cf32 -o picture.png"),
    "view": (2.0, "view ../samples.cf32 --loop"),
    "demo": (2.0, "demo --picture picture.png"),
}
# Then the example, the block that takes the place of its analyser, and whether it has a Qt window.
FLOWGRAPHS = {
    "qt": (3.0, "catch_interference", None, True),
    "qt-two-sinks": (2.6, "click_to_tune", None, True),
    "qt-stock": (2.2, "catch_interference", "qtgui_freq_sink_x", True),
    "no-qt": (1.4, "no_display", None, False),
    "no-qt-captures": (3.0, "catch_interference", "afterglow_sink", False),
    "no-qt-fosphor": (2.2, "catch_interference", "fosphor_glfw_sink_c", False),
    "no-qt-stock": (1.2, "catch_interference", "blocks_null_sink", False),
}


def command_line(case, folder):
    if case in COMMANDS:
        arguments = f"{COMMANDS[case][1]} --format cf32 --sample-rate 2M" if case != "demo" else COMMANDS[case][1]
        return [sys.executable, "-m", "gnuradio.afterglow", *arguments.split()]
    _, example, sink, has_qt = FLOWGRAPHS[case]
    flowgraph = yaml.safe_load((ROOT / "examples" / f"{example}.grc").read_text())
    blocks = {block["name"]: block for block in flowgraph["blocks"]}
    if sink:
        blocks["analyser"]["id"] = sink
    if sink and not sink.startswith("afterglow"):
        blocks["analyser"]["parameters"] = {}
        flowgraph["connections"] = [link for link in flowgraph["connections"] if link[0] != "analyser"]
        flowgraph["blocks"].remove(blocks["printer"])
    if sink and not has_qt:
        flowgraph["options"]["parameters"].update(generate_options="no_gui", run_options="run")
        blocks["limit"]["id"] = "variable"
    (folder / "saved.grc").write_text(yaml.safe_dump(flowgraph))
    subprocess.run(["grcc", "-o", folder, folder / "saved.grc"], env=ENVIRONMENT, check=True, capture_output=True)
    return [sys.executable, folder / f"{example}.py"]


def feed(pipe):
    """As a radio would, for ever."""
    with contextlib.suppress(OSError), pipe:
        while True:
            pipe.write(SAMPLES.tobytes())
            time.sleep(len(SAMPLES) / 2e6)


def wait_into(process, seconds):
    """The time that it waits for a core does not count, so that a busy machine sees the same moments."""
    began, statistics = time.monotonic(), Path(f"/proc/{process.pid}/schedstat")
    while process.poll() is None and time.monotonic() - began - int(statistics.read_text().split()[1]) / 1e9 < seconds:
        time.sleep(0.005)


def interrupt(line, folder, latest, dice):
    """Gives what was sent, the status (None after a hang), stdout and stderr."""
    moment, numbers = latest * dice.random() ** 0.5, dice.choices(SIGNALS, k=dice.choice((1, 2)))
    pause = 10 ** dice.uniform(-3, -0.3)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        streams = dict(stdin=subprocess.PIPE, stdout=out, stderr=errors)
        process = subprocess.Popen(line, cwd=folder, env=ENVIRONMENT | {"TMPDIR": str(folder)}, **streams)
        threading.Thread(target=feed, args=(process.stdin,), daemon=True).start()
        wait_into(process, moment)
        for number in numbers:
            process.send_signal(number)
            time.sleep(pause)
        try:
            status = process.wait(HANG_SECONDS)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGABRT)  # for every thread's traceback
            status, _ = None, process.wait()
        out.seek(0), errors.seek(0)
        sent = f"{' and '.join(number.name for number in numbers)} at {moment:.2f} s, {pause:.3f} s apart"
        return sent, status, out.read(), errors.read()


def faults(case, folder, status, out, errors):
    if status is None:
        yield "runs on after an early Ctrl-C" if "KeyboardInterrupt" in errors and "work" in errors else "hang"
    elif status < 0 and -status not in SIGNALS:
        yield f"crash ({signal.Signals(-status).name})"
    elif "Traceback" in errors or "Fatal Python error" in errors:
        # Python itself reports a Ctrl-C that comes before a flowgraph has set its handler.
        if case in COMMANDS or -status not in SIGNALS or "sig_handler" in errors or "atexit" in errors:
            yield "traceback"
    elif status == 1 and "too few" not in errors and "it is empty" not in errors:
        yield "false error"
    if any(folder.rglob("*.part")):
        yield "temporary file"
    data, metadata = ({path.stem for path in folder.rglob(f"*.sigmf-{kind}")} for kind in ("data", "meta"))
    if data != metadata:
        yield "half a capture"
    if case == "watch" and (metadata or status == 0):
        printed = {Path(path).stem for line in out.splitlines() if (path := json.loads(line)["path"])}
        if printed != metadata or "events: " not in errors:
            yield "captures or totals untold"
    has_result = out if case == "measure" else (folder / "picture.png").exists()
    if status == 0 and case in ("measure", "render", "render-file", "demo") and not has_result:
        yield "status 0 with no result"


def main(runs="30", *cases):
    for number in SIGNALS:  # a shell's background job ignores SIGINT, and its children would too
        signal.signal(number, signal.default_int_handler)
    total = 0
    for case in cases or (*COMMANDS, *FLOWGRAPHS):
        found, statuses, dice = collections.Counter(), collections.Counter(), random.Random(case)
        with tempfile.TemporaryDirectory() as top:
            np.tile(SAMPLES, 8).tofile(f"{top}/samples.cf32")
            line, latest = command_line(case, Path(top)), (COMMANDS | FLOWGRAPHS)[case][0]
            for _ in range(int(runs)):
                with tempfile.TemporaryDirectory(dir=top) as folder:
                    sent, status, out, errors = interrupt(line, folder, latest, dice)
                    statuses[status] += 1
                    if kinds := list(faults(case, Path(folder), status, out, errors)):
                        found.update(kinds)
                        print(f"\n== {case}, {sent}, status {status}: {', '.join(kinds)}\n{errors}", file=sys.stderr)
        print(f"{case:<12} faults: {dict(found) or 'none'}; statuses: {dict(statuses)}", flush=True)
        total += found.total() * (not case.endswith("stock"))
    return int(total > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
