"""Lower bounds on mutual information, from a critic's scores.

Each takes float32 scores of `matched` and of `mismatched` samples, `[samples, locations]`, and
`counted`, `[samples]`, which is 1 for a sample that counts and 0 otherwise. The bound is taken at
each location and averaged. With no sample that counts, it is zero.
"""

from keras import ops

from kmatch.match import Tensor


def donsker_varadhan(matched: Tensor, mismatched: Tensor, counted: Tensor) -> Tensor:
    """`mean(matched) - log mean(exp(mismatched))`."""
    return _mean(matched - (_log_sum_exp(mismatched, counted) - _log_count(counted, 0)), counted)


def jensen_shannon(matched: Tensor, mismatched: Tensor, counted: Tensor) -> Tensor:
    """`mean(-softplus(-matched)) - mean(softplus(mismatched))`, from `-log 4` up to zero."""
    return _mean(-ops.softplus(-matched) - ops.softplus(mismatched), counted)


def info_nce(matched: Tensor, mismatched: Tensor, counted: Tensor) -> Tensor:
    """Each matched score's log-softmax among the mismatched ones, plus the log of their number."""
    log_softmax = -ops.softplus(_log_sum_exp(mismatched, counted) - matched)
    return _mean(log_softmax + _log_count(counted, 1), counted)


BOUNDS = {"dv": donsker_varadhan, "jsd": jensen_shannon, "infonce": info_nce}


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return ops.sum(ops.mean(values, axis=1) * counted) / ops.maximum(ops.sum(counted), 1.0)


def _log_sum_exp(scores: Tensor, counted: Tensor) -> Tensor:
    return ops.logsumexp(ops.where(counted[:, None] > 0, scores, -1e4), axis=0, keepdims=True)


def _log_count(counted: Tensor, extra: int) -> Tensor:
    return ops.log(ops.maximum(ops.sum(counted) + extra, 1.0))
