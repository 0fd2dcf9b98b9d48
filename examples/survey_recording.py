"""Surveys a recording, plots it with its emissions boxed, and makes tables of them. Needs Matplotlib and pandas.

    afterglow demo --scene packets --save packets.sigmf-meta
    python3 survey_recording.py packets.sigmf-meta

It writes survey.png and emissions.csv into the present folder. Each "# %%" begins a cell of a notebook.
"""

# %% Choose the recording. In a notebook, put its path here.
import sys

import pandas as pd
from gnuradio import afterglow
from matplotlib import pyplot

if len(sys.argv) != 2:
    sys.exit("usage: survey_recording.py RECORDING")
path = sys.argv[1]

# %% Survey it.
with afterglow.open_recording(path) as recording:
    emissions = recording.emissions()
    frame = recording.frame()
    spectrogram = recording.spectrogram(0, recording.duration)

# %% Plot its spectrum, and under that its spectrogram with a box around each emission.
figure, (upper, lower) = pyplot.subplots(2, figsize=(10, 8), height_ratios=(1, 2), sharex=True, layout="constrained")
frame.plot(ax=upper)
spectrogram.plot(ax=lower, emissions=emissions)
figure.savefig("survey.png")

# %% Make a table with a row for each emission. Times are seconds, frequencies Hz and levels dB.
table = pd.DataFrame(emissions, columns=afterglow.Emission._fields)
table["duration"] = table["stop"] - table["start"]
table["bandwidth"] = table["high"] - table["low"]
table.to_csv("emissions.csv", index=False)

# %% Make one with a row for each emitter: the emissions of like frequency and width.
emitters = pd.DataFrame(afterglow.measure.emitters(emissions), columns=afterglow.Emitter._fields)
print(emitters.round(3).to_string(index=False))
