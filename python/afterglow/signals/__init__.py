"""Inside one signal: plain numpy and scipy on its samples."""
