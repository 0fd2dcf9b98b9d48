"""Every command tells of an overdriven converter, whatever integers the recording holds."""

import json

import numpy as np
import pytest
from files import metadata, write

CLIPPED = 1100


def recorded(folder, datatype, captures=None):
    """A quiet recording, but for CLIPPED samples at a limit and as many that are one step short of it."""
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    dtype = np.dtype(f"{'>' if datatype.endswith('be') else '<'}{kind}{bits // 8}")
    low, high, step = np.iinfo(dtype).min, np.iinfo(dtype).max, 1 if bits < 32 else 256
    values = np.full((30_000, 2 if datatype[0] == "c" else 1), (low + high) // 2, dtype)
    places = np.random.default_rng(0).permutation(len(values))[: 2 * CLIPPED].reshape(4, -1)
    for rows, column, value in zip(places, (0, -1, 0, -1), (low, high, high - step, low + step), strict=True):
        values[rows, column] = value
    write(folder / "a.sigmf-data", values.tobytes())
    return write(folder / "a.sigmf-meta", metadata(*filter(None, [captures]), datatype=datatype))


@pytest.mark.parametrize("datatype", ["cu8", "ci8", "ci16_le", "ci16_be", "cu16_le", "ci32_le", "ri16_le", "ru8"])
def test_measure_counts_clipped_samples(command, tmp_path, datatype):
    status, out, notes = command("measure", recorded(tmp_path, datatype), "--json")
    assert (status, json.loads(out)["clipped_samples"]) == (0, CLIPPED) and "1,100 samples are clipped" in notes


def test_floats_have_no_limit(command, tmp_path):
    _, out, notes = command("measure", write(tmp_path / "a_1Msps.cf32", np.full(4096, 9, "<c8").tobytes()), "--json")
    assert json.loads(out)["clipped_samples"] == 0 and "clipped" not in notes


@pytest.mark.parametrize("words", ["measure", "measure --swap-iq", "watch --mask 0 --no-captures"])
def test_the_count_goes_on_over_retunes(command, tmp_path, words):
    captures = [{"core:sample_start": 10_000 * n, "core:frequency": 1e8 + 2e6 * n} for n in range(3)]
    assert "1,100 samples are clipped" in command(*words.split(), recorded(tmp_path, "cu8", captures))[2]


def test_render_warns(application, command, tmp_path):
    assert "1,100 samples are clipped" in command("render", recorded(tmp_path, "ci16_le"), "-o", "a.png")[2]
