"""Searching one table: retrieve, then rerank."""
