"""The same measure for `datadump.torch`: bugs planted in PyTorch's CPU kernels, under real models."""
