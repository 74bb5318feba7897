"""An ONNX model as the reference for a run. It needs the extra `datadump[onnx]`: ONNX and ONNX Runtime."""

from datadump.onnx._check import check
from datadump.onnx._dump import ModelDump, dump
from datadump.onnx._inputs import random_inputs

__all__ = ["ModelDump", "check", "dump", "random_inputs"]
