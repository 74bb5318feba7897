"""The accuracy of `check_run` on other kinds of model and work. docs/accuracy.md has the method."""
