"""Reads the table by which a SentencePiece model normalises text."""

import numpy as np

_BYTES = np.arange(1, 256, dtype=np.uint32)
_ENDS_A_KEY, _IS_VALUE = 1 << 8, 1 << 31


def read_folds(compiled: bytes, longest: int) -> dict[str, str]:
    """What each string of up to `longest` bytes becomes.

    `compiled` has the size of a double-array trie, that trie, and then the replacements, each ended
    by a zero byte. The trie is walked a level at a time.
    """
    size = int.from_bytes(compiled[:4], "little")
    units = np.frombuffer(compiled, "<u4", size // 4, offset=4)
    replacements = compiled[4 + size :]
    offsets = (units >> 10) << ((units & 1 << 9) >> 6)
    folds = {}
    keys, bases = np.zeros((1, 0), np.uint8), offsets[:1]
    for _ in range(longest):
        children = bases[:, None] ^ _BYTES
        parents, labels = np.nonzero(units[children] & (_IS_VALUE | 0xFF) == _BYTES)
        nodes = children[parents, labels]
        keys = np.column_stack([keys[parents], _BYTES[labels].astype(np.uint8)])
        bases = nodes ^ offsets[nodes]
        ends = units[nodes] & _ENDS_A_KEY > 0
        for key, start in zip(keys[ends], (units[bases[ends]] ^ _IS_VALUE).tolist(), strict=True):
            fold = replacements[start : replacements.index(0, start)]
            folds[key.tobytes().decode()] = fold.decode()
    return folds
