"""What `plot()` of a frame, a spectrogram and a cut draws, and reports. Only this folder imports Matplotlib.

The axes' data are in Hz, seconds and dB, whatever unit their labels show, so that users can draw on them.
"""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "matplotlib":
        raise
    raise ModuleNotFoundError(
        "plot() needs the package matplotlib: python3-matplotlib in Debian, and matplotlib in conda-forge and PyPI",
        name="matplotlib",
    ) from None
