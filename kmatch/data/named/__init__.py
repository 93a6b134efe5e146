"""The data sets that load by name. Importing this package loads neither TensorFlow nor TFDS."""

NAMES = ("mrpc", "news", "quora", "rte", "scitail", "sick", "snli", "wikiqa", "wnli")
