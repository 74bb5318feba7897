"""What `check` finds in PyTorch's own kernels for the CPU. docs/accuracy.md has the findings."""
