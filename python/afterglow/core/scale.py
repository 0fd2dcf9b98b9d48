"""The level scales that are chosen automatically."""

DIVISION_STEPS = (1.0, 2.0, 5.0, 10.0, 15.0, 20.0)  # dB per division, which give round labels
PLOT_NOISE_PERCENTILE = 2  # of a trace's bins, which a plot takes for noise; the few below may be notches of any depth
