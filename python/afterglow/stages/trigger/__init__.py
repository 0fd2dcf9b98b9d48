"""The trigger stage: from a limit test of every spectrum to events and captures."""
