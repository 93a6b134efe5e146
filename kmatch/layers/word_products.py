"""Multiplies frozen word vectors by kernels once a word, not once a token. Not for training."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from kmatch.layers.rows import take
from kmatch.layers.word_table import WordTable
from kmatch.match import Tensor

_COMMON_WORDS = 2048


class CommonProducts:
    """The products of the training text's commonest words with kernels that will not change.

    Attributes:
        rows: For each token id, its row in the `products`, or -1.
        products: One `[words, units]` table for each kernel.
    """

    def __init__(self, table: WordTable, kernels: Sequence[Tensor]) -> None:
        common = np.argsort(table.idf.numpy(), kind="stable")[:_COMMON_WORDS]
        common = common[: max(np.sum(table.idf.numpy() < 1), 1)]
        rows = np.full(len(table.idf.numpy()), -1, "int32")
        rows[common] = np.arange(len(common))
        vectors = table(ops.convert_to_tensor(common, "int32"))
        self.rows = keras.Variable(rows, dtype="int32", trainable=False)
        self.products = [
            keras.Variable(ops.matmul(vectors, kernel), trainable=False) for kernel in kernels
        ]


class DistinctWords:
    """The distinct words among some token ids.

    Args:
        table: Their vectors.
        ids: `[tokens]`.
        common: Products made beforehand, for the kernels that `times` will get, in that order.

    Attributes:
        index: Each token's row in what `times` returns.
        kernels: Those that `times` has had.
    """

    def __init__(self, table: WordTable, ids: Tensor, common: CommonProducts | None = None) -> None:
        distinct, self.index = ops.unique(ids, sorted=False, return_inverse=True)
        self.kernels: list[Tensor] = []
        self._common = common
        if common:
            rows = take(common.rows, distinct)
            self._rows, self._rare = ops.maximum(rows, 0), ops.nonzero(rows < 0)[0]
            distinct = take(distinct, self._rare)
        self._vectors = table(distinct)

    def times(self, kernel: Tensor) -> Tensor:
        """`[words, units]`: each distinct word's vector times a `[width, units]` kernel."""
        products = ops.matmul(self._vectors, kernel)
        if self._common:
            ready = take(self._common.products[len(self.kernels)], self._rows)
            products = ops.scatter_update(ready, self._rare[:, None], products)
        self.kernels.append(kernel)
        return products
