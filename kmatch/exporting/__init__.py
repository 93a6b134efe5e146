"""Exports: a writer for each format, and the versions and metadata that they share."""
