"""Metrics, calibration, baselines, reports and explanations, on NumPy arrays alone."""
