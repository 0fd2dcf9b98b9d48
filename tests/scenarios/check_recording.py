"""Checks what `record` has written against the samples that were fed."""

import json

import numpy as np
from check_cuts import are_same_samples
from support import as_floats

_DATATYPES = {"int16": "ci16_le", "int8": "ci8", "uint8": "cu8", "float32": "rf32_le", "float64": "rf32_le"}
_DTYPES = {"ci16_le": "<i2", "ci8": "i1", "cu8": "u1", "rf32_le": "<f4", "cf32_le": "<c8"}


def check_recording(bench, folder, record):
    """Checks the pairs of one value of the keyword, once that has been replaced or the stream has ended."""
    expected = _joined(_fed_runs(bench, record))
    found = _joined(_recorded_runs(folder, record["name"]))
    places = [[(*facts, len(samples)) for *facts, samples in runs] for runs in (found, expected)]
    bench.tally.expect("record", places[0] == places[1], f"it has {places[0]}, not {places[1]}")
    for (*facts, samples), (*_, fed) in zip(found, expected, strict=True):
        bench.tally.expect("record", are_same_samples(samples, fed), f"the samples of {facts} differ")


def _fed_runs(bench, record):
    """Each feed's type, rate, centre, first position and samples."""
    for stream in bench.records:
        for block in stream.blocks:
            first = max(block.position, block.settled_at)
            if block.settings.record == record and first < block.end:
                tuning = block.settings.sample_rate, block.settings.center_frequency
                yield (
                    _DATATYPES.get(block.sample_type, "cf32_le"),
                    *tuning,
                    first,
                    block.samples[first - block.position :],
                )


def _recorded_runs(folder, name):
    """The same of each SigMF capture, in the order of the pairs' numbers."""
    for path in sorted(folder.glob(f"{name}*.sigmf-meta"), key=lambda path: (len(path.name), path.name)):
        metadata = json.loads(path.read_text())
        datatype = metadata["global"]["core:datatype"]
        values = np.fromfile(path.with_suffix(".sigmf-data"), _DTYPES[datatype])
        samples = as_floats(values.reshape(-1, 2)) if values.dtype.kind in "iu" else values
        entries = metadata["captures"]
        parts = np.split(samples, [entry["core:sample_start"] for entry in entries[1:]])
        for entry, part in zip(entries, parts, strict=True):
            tuning = metadata["global"]["core:sample_rate"], entry["core:frequency"]
            yield datatype, *tuning, entry["core:global_index"], part


def _joined(runs):
    """Joins each run to the one before, if it goes on from that."""
    joined = []
    for *kind, first, samples in runs:
        *last_kind, last_first, last_samples = joined[-1] if joined else (0, ())
        if (kind, first) == (last_kind, last_first + len(last_samples)):
            joined[-1] = *kind, last_first, np.concatenate([last_samples, samples])
        else:
            joined.append((*kind, first, samples))
    return joined
