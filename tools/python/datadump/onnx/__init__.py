"""A golden run from an ONNX model. It needs the extra `datadump[onnx]`: ONNX and ONNX Runtime."""

from datadump.onnx._dump import ModelDump, dump
from datadump.onnx._inputs import random_inputs

__all__ = ["ModelDump", "dump", "random_inputs"]
