"""What a worker does with a job's model: predictions and ONNX."""
