"""A sensor and its viewers, over ZeroMQ. docs/protocol.md describes what travels."""
