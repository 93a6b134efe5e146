"""Pairs of texts: from files, named data sets or lists. Nothing here imports TensorFlow."""

from kmatch.data.loading import load
from kmatch.data.pairs import Pairs, Splits
from kmatch.data.reading import read

__all__ = ["Pairs", "Splits", "load", "read"]
