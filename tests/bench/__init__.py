"""The benchmarks of speed and size. `tools/dev` runs each."""
