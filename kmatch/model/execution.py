"""How a model runs: with XLA, or on packed tokens."""

import tensorflow as tf


def xla_and_packing(jit_compile: bool | str) -> tuple[bool, bool]:
    """Whether to use XLA, which suits a GPU, and whether to pack tokens, which suits a CPU."""
    has_gpu = bool(tf.config.get_visible_devices("GPU"))
    xla = has_gpu if jit_compile == "auto" else bool(jit_compile)
    return xla, not (xla or has_gpu)
