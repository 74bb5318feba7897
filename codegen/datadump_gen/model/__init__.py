"""What a schema means. The front end builds these objects; every later stage only reads them."""

from .declarations import *  # noqa: F403
from .flatbuffers import *  # noqa: F403
from .protobuf import *  # noqa: F403
from .types import *  # noqa: F403
