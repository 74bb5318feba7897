"""The accuracy of `check_run` on ports of a language model. docs/accuracy.md has the method."""
