"""Other people's ONNX models: opening their files, and what their outputs mean."""
