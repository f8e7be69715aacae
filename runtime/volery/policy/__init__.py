"""Trained networks as they fly: the bundle and its ONNX sessions."""
