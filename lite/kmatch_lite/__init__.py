"""Runs kmatch's ONNX exports on raw strings, with NumPy and ONNX Runtime alone."""

# Imports in this package are relative, because kmatch ships the same files under its own name.
from .errors import InputError, KmatchWarning
from .model import Answer, Model, load

__version__ = "0.2.0"
__all__ = ["Answer", "InputError", "KmatchWarning", "Model", "load"]
