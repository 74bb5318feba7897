"""The fuzzers of the generated codecs and of the readers."""
