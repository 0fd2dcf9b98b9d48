"""The time and the memory in which `afterglow survey` accounts for a day's history file.

The peer is Python's sqlite3, which only reads the same emissions into a list. Each runs in a process of its own.
"""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, in_turn, paired, ratio, report

sys.path.insert(0, str(ROOT / "tests" / "helpers"))
from night import trains, write_night

DAY = 86400
EMITTERS = 40
PEER = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('SELECT * FROM emissions').fetchall()"
# Linux counts a parent's memory in its child's peak, so a small process starts the one that is measured.
METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"""


def usage(*arguments):
    """The CPU seconds and the peak MiB of Python with these arguments."""
    command = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT / "python")})
    return tuple(map(float, output.split()))


def main():
    with tempfile.TemporaryDirectory() as folder:
        for count in (250_000, 1_000_000, 4_000_000):
            path = Path(folder, f"{count}.afterglow")
            write_night(path, trains(DAY, count, EMITTERS), [(0, DAY)])
            survey = functools.partial(usage, "-m", "afterglow", "survey", path, "--occupancy", "1h")
            contenders = {"sqlite3": functools.partial(usage, "-c", PEER, path), "survey --occupancy 1h": survey}
            if count <= 1_000_000:
                contenders["the same with --json"] = functools.partial(survey, "--json")
            figures = in_turn(contenders, rounds=int(sys.argv[1]) if sys.argv[1:] else 3, warm_up=False)
            seconds, memory = ({name: [each[n] for each in figures[name]] for name in figures} for n in (0, 1))
            report(f"{count:,} emissions of {EMITTERS} emitters: CPU seconds", seconds)
            ratio("survey's time over sqlite3's", paired(seconds["survey --occupancy 1h"], seconds["sqlite3"]))
            report("peak MiB", memory)


if __name__ == "__main__":
    main()
