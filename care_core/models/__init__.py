"""Trained models: their training, the file `adapter.safetensors`, its predictions, and its ONNX export."""
