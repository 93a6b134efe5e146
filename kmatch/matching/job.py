"""What searching, linking and deduplicating share."""

from kmatch.errors import InputError


def check_threshold(threshold: float | None) -> None:
    """Refuses a threshold that is no probability."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold takes a probability from 0 to 1, not {threshold!r}.")


def rounded(probability: float) -> float:
    """A probability with no more digits than float32 holds."""
    return round(float(probability), 6)
