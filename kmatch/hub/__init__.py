"""Reads pretrained models in Hugging Face's format, from its hub or from a folder."""
