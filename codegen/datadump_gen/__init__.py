"""Generates C++ and C codecs, fixtures and documents from YAML schemas of binary formats."""

from .breaking import Change, Impact, compare
from .codec import DescriptionError, MessageError, decode, encode
from .diagnostics import SchemaError, UsageError
from .fixtures import Fixture, make_fixtures
from .frontend import load_schema, load_schemas

__version__ = "0.1.0"
__all__ = [
    "Change",
    "DescriptionError",
    "Fixture",
    "Impact",
    "MessageError",
    "SchemaError",
    "UsageError",
    "compare",
    "decode",
    "encode",
    "load_schema",
    "load_schemas",
    "make_fixtures",
]
