"""The accuracy of `compare` on a language model that generates and trains. docs/accuracy.md has the method."""
