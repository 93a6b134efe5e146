"""The training run and its folder."""
