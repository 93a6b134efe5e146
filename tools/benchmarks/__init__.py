"""Measures speed and memory, for docs/speed.md."""
