"""ONNX Runtime, on one thread a call."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime

# Some builds ignore ORT_DISABLE_TELEMETRY, which importing kmatch sets, and report to Microsoft.
onnxruntime.disable_telemetry_events()

_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"


class Session:
    """One graph. It starts no threads, so it survives a fork, and threads may share it."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every shape that it meets.
        # An arena hands one thread's memory to the next, out of another core's cache.
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        # A graph can name files to read its weights from. With this, none can be found.
        options.add_session_config_entry(_WEIGHTS_FOLDER, os.devnull)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.outputs = [output.name for output in self._session.get_outputs()]
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, arrays: Mapping[str, Any]) -> list[np.ndarray]:
        """The graph's outputs. It takes what it needs from `arrays`."""
        return self._session.run(self.outputs, {name: arrays[name] for name in self._inputs})
