"""Recording: while the keyword `record` is set, every sample goes to a SigMF pair."""
