"""Real models as golden cases, with ONNX Runtime's outputs as the expected values."""
