"""Triggers, on the host: from the device's verdicts to events and captures."""
