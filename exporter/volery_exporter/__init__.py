"""Checkpoint to checked ONNX bundle. Needs the `train` extra."""
