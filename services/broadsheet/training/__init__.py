"""Offline: the torch models, the training loop and the export to ONNX."""
