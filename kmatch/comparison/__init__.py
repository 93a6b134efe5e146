"""Trains several arms over several seeds, and says which differences are real."""
