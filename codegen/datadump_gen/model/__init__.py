"""What a schema means. The front end builds these objects; every later stage only reads them."""

from .declarations import *  # noqa: F403
from .primitives import *  # noqa: F403
