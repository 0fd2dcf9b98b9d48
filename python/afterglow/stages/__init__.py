"""Stages: what follows the stream beside the traces, and finds or keeps things. Each is one folder."""
