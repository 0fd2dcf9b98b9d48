"""The past: rows that merge with age, in memory and in a file, and spectrograms and cuts of it."""
