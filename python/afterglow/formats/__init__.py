"""Files that are read and written: IQ containers, captures and masks."""
