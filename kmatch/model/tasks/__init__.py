"""A task owns all that depends on the kind of label. Importing one does not load TensorFlow."""

from collections.abc import Sequence

from kmatch.errors import InputError
from kmatch.model.tasks.classes import Classes
from kmatch.model.tasks.score import Score
from kmatch.model.tasks.task import Task

__all__ = ["Task", "task_for"]


def task_for(
    labels: Sequence[str] = (),
    positive_label: str | None = None,
    scale: Sequence[float] | None = None,
) -> Task:
    """The task that these describe, as `Splits`, a model's config and a report all hold them."""
    if scale is None:
        if not isinstance(labels, str | int) and not len(labels):
            raise InputError(
                "There are no labels. To predict scores, give their range: "
                "`Matcher(encoder, scale=data.scale)`, or `scale=(0, 5)`. For classes, name them."
            )
        return Classes(labels, positive_label)
    if isinstance(labels, int) or len(labels):
        raise InputError("Give labels for classes or a scale for scores, not both.")
    if positive_label is not None:
        raise InputError("--positive-label needs two classes, and the labels are scores.")
    return Score(scale)
