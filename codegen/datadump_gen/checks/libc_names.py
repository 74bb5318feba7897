"""The names in libc_names.yaml."""

from pathlib import Path

import yaml

_NAMES = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.BaseLoader)

ALWAYS = frozenset(_NAMES["always"].split())
ELSEWHERE = {name: header for header, names in _NAMES["elsewhere"].items() for name in names.split()}
HEADERS = frozenset(_NAMES["headers"].split())
