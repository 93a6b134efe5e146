"""Metrics, calibration, baselines and explanations: numbers only, on NumPy arrays."""
