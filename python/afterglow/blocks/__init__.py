"""The GNU Radio blocks."""
