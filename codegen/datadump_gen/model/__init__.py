"""What a schema means. The front end builds these objects; every later stage only reads them."""

from . import flatbuffers, protobuf, types  # noqa: F401  (released as attributes of this package)
from .declarations import *  # noqa: F403
from .primitives import *  # noqa: F403
