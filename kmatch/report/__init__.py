"""Shows figures as pages, charts and terminal output. Nothing here imports TensorFlow."""
