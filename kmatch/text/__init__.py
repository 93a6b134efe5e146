"""The rules that turn text into words, and word vectors. Nothing here imports TensorFlow."""
