"""Pairs of texts: from files, named data sets or lists. Nothing here imports TensorFlow."""

from kmatch.data.pairs import Pairs, Splits

__all__ = ["Pairs", "Splits"]
