"""Says which devices a run uses, and sizes its batches for them."""

import contextlib
import os
import subprocess

import tensorflow as tf

from kmatch import console

# An encoder's own cap on tokens is reckoned to take up to this much of a GPU, with the weights.
_BYTES_PER_CAP = 6e9
_PATIENCE_SECONDS = 10


def announce(strategy: tf.distribute.Strategy) -> None:
    """Notes where training runs, and warns of a GPU that TensorFlow cannot use."""
    replicas = strategy.num_replicas_in_sync
    names = sorted(set(map(_name, tf.config.get_visible_devices("GPU"))))
    where = f"the GPU ({', '.join(names)})" if names else "the CPU"
    console.note(f"Training on {where}{f', in {replicas} replicas' if replicas > 1 else ''}.")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not (tf.config.list_physical_devices("GPU") or is_hidden) and (idle := _driver_gpus()):
        console.warn(
            f"This machine has a GPU ({idle[0]}) that TensorFlow cannot use. Install kmatch's gpu "
            "extra, which brings CUDA; TF_CPP_MIN_LOG_LEVEL=0 shows what TensorFlow lacks. "
            "CUDA_VISIBLE_DEVICES=-1 chooses the CPU with no warning."
        )


def memory_factor() -> int:
    """How many times an encoder's cap on tokens suits this machine's smallest GPU. A CPU has 1."""
    return max(int(min(_gpu_bytes(), default=0) // _BYTES_PER_CAP), 1)


def _gpu_bytes() -> list[int]:
    if not tf.config.get_visible_devices("GPU"):
        return []
    # TensorFlow 2's own functions tell how much memory is in use, but not how much there is.
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        return [d.memory_limit_bytes for d in session.list_devices() if d.device_type == "GPU"]


def _name(gpu: tf.config.PhysicalDevice) -> str:
    return tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name)


def _driver_gpus() -> list[str]:
    """The GPUs that NVIDIA's driver lists, if there is one."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=_PATIENCE_SECONDS
        ).stdout.splitlines()
    return []
