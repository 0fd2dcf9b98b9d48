"""Draws speed against size from the files that analysis.py saves. Needs matplotlib.

Usage: plot.py OUT.png SIZES.json...
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

out, *paths = sys.argv[1:]
figure = Figure(figsize=(5.5 * len(paths), 3.6), layout="constrained")
for axes, path in zip(figure.subplots(1, len(paths), squeeze=False)[0], paths, strict=True):
    saved = json.loads(Path(path).read_text())
    sizes = list(saved["sizes"])
    on_card = "cuFFT" in saved["sizes"][sizes[0]]
    for name in saved["sizes"][sizes[0]]:
        rates = [saved["sizes"][size][name] / (1000 if on_card else 1) for size in sizes]
        axes.plot(sizes, rates, "o-", label=f"{name}, {'whole analysis' if name == 'afterglow' else 'FFT alone'}")
    axes.set(xlabel="FFT size", ylabel="GS/s, data on the card" if on_card else "MS/s", ylim=(0, None))
    axes.set_title(saved["device"], fontsize=9)
    axes.tick_params(labelsize=8)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize=8)
figure.savefig(out, dpi=100)
