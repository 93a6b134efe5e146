"""HTTP: `kmatch serve`, the review page, and what both need."""
