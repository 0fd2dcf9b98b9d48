"""The history stage: the whole run as rows that merge with age, in memory and in a file."""
