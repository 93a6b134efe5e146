"""Whole collections: finding candidates, and searching, linking and deduplicating with a model."""
