"""A sensor and its viewers, over ZeroMQ. docs/contributing/protocol.md describes what travels."""
