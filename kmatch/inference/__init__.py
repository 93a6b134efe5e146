"""Runs ONNX exports on raw strings, with NumPy and ONNX Runtime alone."""
