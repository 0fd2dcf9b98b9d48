"""From samples to spectra and their results: of one band, of a sweep, or of ready-made spectra."""
