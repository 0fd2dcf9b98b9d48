"""Files that are read and written: recordings of samples, sweep logs, captures and masks."""
