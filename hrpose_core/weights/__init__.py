"""The bundled weights, their file format, and where other weights are found."""
