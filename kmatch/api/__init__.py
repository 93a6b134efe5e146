"""The Python twins of the commands. They import TensorFlow only for a model that needs it."""
