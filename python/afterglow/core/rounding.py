"""Rounding of whole numbers."""


def divide_up(count: int, divisor: int) -> int:
    """Divides and rounds up. No float is involved, so it stays exact for a sample's number in a long stream."""
    return -(-count // divisor)
