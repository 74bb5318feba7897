"""Generates C++ codecs, C headers, fixtures and documents from YAML schemas of binary formats."""

from .diagnostics import SchemaError
from .frontend import load_schema, load_schemas

__version__ = "0.1.0"
__all__ = ["SchemaError", "load_schema", "load_schemas"]
