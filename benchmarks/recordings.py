"""`afterglow measure` on cached files against Analyzer alone, and its memory. Needs 4 GB in the temporary folder."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import ROOT, in_turn, noise, paired, ratio, report, timed

# isort: split
from gnuradio.afterglow import Analyzer
from gnuradio.afterglow.cli.main import main

SAMPLES = 200_000_000
PIECE = noise(10_000_000)
FLAGS = "--sample-rate", "200M", "--overlap", "0"


def written(path, samples):
    parts = PIECE.view(np.float32)
    data = (1000 * parts + 127.4).astype(np.uint8) if path.suffix == ".cu8" else (2**15 * parts).astype(np.int16)
    with path.open("wb") as file:
        for _ in range(samples // len(PIECE)):
            file.write(data)
    return path


def measure(path):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(["measure", str(path), *FLAGS]) == 0


def feed():
    with Analyzer(200e6, overlap=0) as analyzer:
        for _ in range(SAMPLES // len(PIECE)):
            analyzer.feed(PIECE)


def peak_memory(*arguments):
    """MiB, of the whole command in a process of its own."""
    source = "import sys; from gnuradio.afterglow.cli.main import main; assert not main(sys.argv[1:])"
    source += "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    line, variables = [sys.executable, "-c", source, *arguments, *FLAGS], {"PYTHONPATH": str(ROOT / "python")}
    return (
        int(subprocess.run(line, env=os.environ | variables, capture_output=True, check=True).stdout.split()[-1]) / 1024
    )


with tempfile.TemporaryDirectory() as folder:
    paths = [written(Path(folder, name), SAMPLES) for name in ("a.cu8", "a.cs16")]
    ours = {f"measure, {path.suffix[1:]}": timed(lambda path=path: measure(path), SAMPLES) for path in paths}
    figures = in_turn(ours | {"Analyzer.feed": timed(feed, SAMPLES)}, 31)
    report("MS/s", figures)
    for name in ours:
        ratio(f"{name} over Analyzer, median of rounds", paired(figures[name], figures["Analyzer.feed"]))

    paths[1].unlink()
    commands = {"measure": [], "render": ["-o", f"{folder}/a.png"], "watch": ["--mask", "0", "--directory", folder]}
    for samples in (SAMPLES, 10 * SAMPLES):
        path = written(paths[0], samples)
        figures = {name: [peak_memory(name, path, *flags)] for name, flags in commands.items()}
        report(f"Peak memory for {2 * samples / 1e9:g} GB, MiB", figures)
