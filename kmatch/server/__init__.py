"""HTTP: the review page, and what any of kmatch's servers needs."""
