"""Plants kernel bugs in models on a simulated device, and counts how often datadump names the right operator.

docs/accuracy.md describes the method. Only `models` needs ONNX and only `export` needs PyTorch, so the tests can run
the rest with NumPy alone.
"""
