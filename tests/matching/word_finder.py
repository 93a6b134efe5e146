"""Stands in for a model, with no TensorFlow: a probability is the cosine of word counts."""

import re
import zlib

import numpy as np

from kmatch.matching import finder

WIDTH = 254


class WordFinder:
    depth, columns, scored = 5, None, 0

    def __init__(self, salt=""):
        self.salt = salt

    def encode(self, texts):
        vectors = np.zeros((len(texts), WIDTH), "float32")
        for row, text in enumerate(texts):
            for word in re.findall(r"\w+", text.lower()):
                vectors[row, zlib.crc32(f"{word}{self.salt}".encode()) % WIDTH] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def probabilities(self, found, job):
        WordFinder.scored += len(found.rows)
        first = self.encode([found.texts1[row] for row in found.rows])
        second = self.encode([found.texts2[column] for column in found.columns])
        return (first * second).sum(1)

    def threshold(self, job):
        return 0.5

    def save(self, folder):
        (folder / "salt").write_text(self.salt)


def install(set_attribute):
    set_attribute(finder, "trained_columns", lambda model: None)
    set_attribute(finder, "open_finder", lambda model, texts: WordFinder())
    set_attribute(finder, "load_finder", lambda folder: WordFinder((folder / "salt").read_text()))
