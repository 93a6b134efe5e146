"""The `onnx` format: the graphs and the text rules that kmatch-lite runs."""
