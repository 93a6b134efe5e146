"""Pairs of texts: from files, named data sets or lists. Nothing here imports TensorFlow."""

from kmatch.data.loading import load
from kmatch.data.pairs import Pairs, Splits
from kmatch.data.reading import read
from kmatch.data.records import record_text

__all__ = ["Pairs", "Splits", "load", "read", "record_text"]
