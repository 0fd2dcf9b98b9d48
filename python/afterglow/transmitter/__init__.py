"""Measurements of a transmitter: its spurs, its margin under a mask, its phase noise and its CCDF."""
