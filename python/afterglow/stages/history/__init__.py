"""The history stage: keeps the rows and the recent samples of a stream, and writes the history file."""
