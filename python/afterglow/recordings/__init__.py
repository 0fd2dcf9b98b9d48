"""Reading and writing IQ files."""
