"""Reads dumps back with the Python codec, which shares no code with the C++ that wrote them."""

import functools
from pathlib import Path

import numpy as np

from datadump_gen import decode, load_schema

SCHEMA = Path(__file__).resolve().parents[2] / "schema" / "tensor_file.yaml"


@functools.cache
def schema():
    return load_schema(SCHEMA)


def only(directory, pattern):
    [path] = directory.glob(pattern)
    return path


def read_descriptors(path):
    """Each descriptor of a tensor file, inputs first, with its bytes under "data"."""
    file = decode(schema(), path.read_bytes())
    payload = bytes.fromhex(file["payload"])
    descriptors = [*file["head"].get("inputs", []), *file["head"].get("outputs", [])]
    for descriptor in descriptors:
        size = descriptor["region"]["size"]
        descriptor["data"], payload = payload[:size], payload[size:]
    assert not payload
    return descriptors


def read_arrays(path):
    return [
        np.frombuffer(each["data"], each["data_type"].replace("boolean", "bool")).reshape(each["shape"])
        for each in read_descriptors(path)
    ]
