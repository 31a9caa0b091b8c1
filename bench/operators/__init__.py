"""A sweep of single operators, timed beside ONNX Runtime."""
