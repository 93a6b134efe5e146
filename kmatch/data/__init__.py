"""Pairs of texts: from files, named data sets or lists. Nothing here imports TensorFlow."""

from kmatch.data.known_matches import KnownMatches, read_known_matches
from kmatch.data.loading import load
from kmatch.data.pairs import Pairs, Splits
from kmatch.data.reading import read
from kmatch.tables.record_text import record_text

__all__ = ["KnownMatches", "Pairs", "Splits", "load", "read", "read_known_matches", "record_text"]
