"""Runs kmatch's ONNX exports on raw strings, with NumPy and ONNX Runtime alone."""

from kmatch import __version__ as __version__
from kmatch.errors import InputError, KmatchWarning
from kmatch.inference.model import Answer, Model, load

__all__ = ["Answer", "InputError", "KmatchWarning", "Model", "load"]
