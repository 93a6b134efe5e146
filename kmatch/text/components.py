"""Narrows a table of vectors."""

import numpy as np

from kmatch.errors import InputError


def principal_components(
    vectors: np.ndarray, width: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each vector, centred, along the `width` axes in which the vectors vary most."""
    if width > (own := vectors.shape[1]):
        raise InputError(f"vector_width is {width}, but the vectors have only {own} numbers.")
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    weighted = centred.T if weights is None else centred.T * weights
    axes = np.linalg.eigh(weighted @ centred)[1][:, : -width - 1 : -1]
    # An axis's sign is arbitrary, and would differ between builds of LAPACK.
    return centred @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(width)]))
