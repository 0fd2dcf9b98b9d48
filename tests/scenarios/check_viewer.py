"""Checks that a viewer agrees with the analyser that serves it, to the accuracy of docs/reference/sensor.md."""

import numpy as np
from check_cuts import are_same_samples
from drivers import eventually
from gnuradio.afterglow.frame import frame_of
from page_client import PageSocket
from rules import NOTHING

_TRACES = ("live", "peak", "average", "max_hold", "min_hold")


def check_viewer_frame(bench, frame):
    agrees = eventually(lambda: not _differences(bench.viewer.frame(), frame))
    bench.tally.expect("viewer-frame", agrees, _differences(bench.viewer.frame(), frame))


def check_page_frame(bench, frame):
    def differences():
        axis = page.axis
        frequencies = axis["first"] + axis["step"] * np.arange(axis["bins"])
        if frequencies.shape != frame.frequencies.shape or not np.allclose(frequencies, frame.frequencies, 0, 1e-3):
            return f"its axis is {axis}"
        return _differences(frame_of(page.update), frame)

    with PageSocket(bench.page_link) as page:
        agrees = eventually(lambda: page.receive() and not differences())
        bench.tally.expect("page-frame", agrees, differences())
        page.send(kind="bye")


def _differences(remote, frame):
    if remote.spectra != frame.spectra or not np.array_equal(remote.frequencies, frame.frequencies):
        return f"{remote.spectra} spectra at {remote.frequencies}, not {frame.spectra} at {frame.frequencies}"
    errors = {name: _error(getattr(remote, name), getattr(frame, name)) for name in _TRACES}
    return {name: error for name, error in errors.items() if error > 0.0501}


def check_viewer_spectrogram(bench, picture, *arguments, **keywords):
    remote = bench.viewer.spectrogram(*arguments, **keywords)
    is_same = np.array_equal(remote.seen, picture.seen)
    is_same = is_same and np.allclose(remote.frequencies, picture.frequencies, 0, 1e-3)
    is_same = is_same and np.allclose(remote.times, picture.times, 0, 1e-9)
    bench.tally.expect("viewer-past", is_same, "its spectrogram has other cells")
    error = _error(remote.levels, picture.levels) if is_same else 0
    bench.tally.expect("viewer-past", error <= 0.501, f"its spectrogram is off by {error:.2f} dB")


def check_viewer_cut(bench, cut, *arguments):
    try:
        remote = bench.viewer.cut(*arguments)
    except ValueError as error:
        bench.tally.expect("viewer-past", not cut, f"its cut is refused: {error}")
        return
    names = ("time", "sample_rate", "center_frequency")
    is_same = cut and all(getattr(remote, name) == getattr(cut, name) for name in names)
    bench.tally.expect(
        "viewer-past", is_same and are_same_samples(remote.samples, cut.samples), f"{remote} is not {cut}"
    )


def check_viewer_records(bench):
    """Expects every record since the last reset, also from before the viewer came."""
    received = bench.viewer_records

    def missing():
        received.update(event._replace(path=None) for event in bench.viewer.events())
        received.update(bench.viewer.emissions())
        return _without_paths(*bench.records[bench.stream]) - received

    if _without_paths(*bench.records[bench.stream]):
        has_all = eventually(lambda: not missing())
        bench.tally.expect("viewer-records", has_all, f"it lacks {missing()}")


def _without_paths(events, emissions):
    return {event._replace(path=None) for event in events} | set(emissions)


def _error(levels, expected):
    return float(abs(np.maximum(levels, NOTHING) - np.maximum(expected, NOTHING)).max())
