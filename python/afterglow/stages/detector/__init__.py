"""The emission detector: finds, measures and lists every signal, with no threshold to set."""
