"""Measures accuracy, for docs/results.md and docs/claims.md."""
