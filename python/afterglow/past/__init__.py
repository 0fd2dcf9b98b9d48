"""The past: one interface for questions about it, the stores that answer them, and rows in memory and in a file."""
