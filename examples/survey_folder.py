"""Surveys the recordings of a folder side by side on Dask, and prints their emitters as CSV. Needs pandas too.

    python3 survey_folder.py recordings --pattern "*.cu8" > emitters.csv

For a cluster of several machines, give `Client` its address. Each worker needs gr-afterglow, and the same paths.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd
from distributed import Client, Nanny, Scheduler, SpecCluster
from gnuradio import afterglow


def survey(path: Path) -> list[afterglow.Emission]:
    """The emissions of one recording. This runs on a worker, and its result comes back pickled."""
    with afterglow.open_recording(path) as recording:
        return recording.emissions()


def local_cluster(workers: int) -> SpecCluster:
    """A cluster of so many processes, which other machines cannot reach."""
    # Dask serves status pages even without a dashboard, and LocalCluster would offer them to the whole network.
    private = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = {"cls": Nanny, "options": private | {"nthreads": 1, "memory_limit": None}}
    return SpecCluster(scheduler={"cls": Scheduler, "options": private}, workers=dict.fromkeys(range(workers), worker))


def main() -> int:
    parser = argparse.ArgumentParser(description="Surveys the recordings of a folder, and prints their emitters.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pattern", default="*.sigmf-meta", help="of the recordings' names (default: %(default)s)")
    parser.add_argument("--workers", type=int, default=2, help="processes (default: %(default)s)")
    options = parser.parse_args()
    paths = sorted(options.folder.glob(options.pattern))
    if not paths:
        parser.error(f"{options.folder} holds no {options.pattern}")
    if options.workers < 1:
        parser.error("--workers must be at least 1")

    rows = []
    status = 0
    with local_cluster(options.workers) as cluster, Client(cluster) as client:
        for path, future in zip(paths, client.map(survey, paths), strict=True):
            try:
                emissions = future.result()
            except ValueError as error:  # one file that cannot be read must not cost the results of the others
                print(error, file=sys.stderr)
                status = 1
            else:
                rows += [(path, *emitter) for emitter in afterglow.measure.emitters(emissions)]

    table = pd.DataFrame(rows, columns=["recording", *afterglow.Emitter._fields])
    table.to_csv(sys.stdout, index=False)
    return status


if __name__ == "__main__":  # each worker imports this file too
    sys.exit(main())
