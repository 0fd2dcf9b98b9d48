"""Results over a span that is seen a part at a time, or that comes as ready-made spectra. Plain numpy."""
