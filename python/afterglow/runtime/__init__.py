"""Runs the analysis of a stream, whoever feeds it. It knows neither GNU Radio nor Qt."""
