"""A released import path. The generator itself imports `model`."""

from .declarations import *  # noqa: F403
from .primitives import *  # noqa: F403
