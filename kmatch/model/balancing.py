"""Sets the weight of an objective's term from its gradient, beside the task's.

`weight = min(share * |d task / d vectors| / |d term / d vectors|, largest)`

The gradients are taken at the encoder's output, as in VQGAN (Esser et al. 2021), so they cost no
second pass through the encoder. Nothing is kept between steps, so there is nothing to resume, and
each replica weighs its own rows.
"""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from kmatch.match import Match, Tensor
from kmatch.objectives import Objective


def log_name(term: str) -> str:
    """What a term's weight is logged as."""
    return f"weight_{term}"


def balanced_weights(
    tape: tf.GradientTape, match: Match, task: Tensor, terms: Mapping[str, tuple[Objective, Tensor]]
) -> dict[str, Tensor]:
    """The weight of each of `terms`, which a persistent `tape` has recorded along with `task`."""
    vectors = [side.vector for side in match.sides]
    vectors += [] if match.pooled is None else [match.pooled]
    task_norm = _gradient_norm(tape, task, vectors)
    weights = {}
    for name, (objective, term) in terms.items():
        allowed = objective.gradient_share * task_norm
        norm, largest = _gradient_norm(tape, term, vectors), objective.largest_weight
        # A batch with no labels has no gradient to stay below, and is there for the objectives.
        is_too_strong = (allowed > 0) & (largest * norm > allowed)
        weights[name] = tf.where(is_too_strong, tf.math.divide_no_nan(allowed, norm), largest)
    return weights


def _gradient_norm(tape: tf.GradientTape, loss: Tensor, vectors: Sequence[Tensor]) -> Tensor:
    found = [each for each in tape.gradient(loss, vectors) if each is not None]
    gradients = [tf.cast(tf.convert_to_tensor(each), tf.float32) for each in found]
    return tf.linalg.global_norm(gradients) if gradients else tf.constant(0.0)
