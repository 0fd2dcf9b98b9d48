"""The generators that scripts/generate.py runs."""
