"""Training on collections and their known matches: a first stage, a reranker and scorers."""
