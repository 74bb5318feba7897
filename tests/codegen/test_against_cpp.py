"""Seeded property tests: the Python codec and the generated C++ agree on valid messages and on damaged ones."""

import json
import random
from collections import Counter

import pytest

from datadump_gen import MessageError, decode, encode, layout, make_fixtures
from datadump_gen.codec.text import describe
from datadump_gen.fixtures.samples import Sampler
from support.cpp_codec import ask_cpp, mutated

SAMPLES = 40
MUTATIONS = 1200


@pytest.fixture(scope="session")
def messages(all_schemas):
    return [message for schema in all_schemas for message in layout.messages(schema)]


def without_skipped_tags(description):
    """The C++ value of a run has no place for the unknown tags that it skips."""
    if isinstance(description, list):
        return [without_skipped_tags(item) for item in description]
    if not isinstance(description, dict):
        return description
    kept = {key: value for key, value in description.items() if not (key == "unknown" and isinstance(value, list))}
    return {key: without_skipped_tags(value) for key, value in kept.items()}


def ask_python(message, blob):
    try:
        description = json.loads(json.dumps(decode(message.schema, blob, message.name)))
    except MessageError as error:
        return f"{error.kind} {error}"
    assert decode(message.schema, encode(message.schema, description, message.name), message.name) == description
    return f"ok {encode(message.schema, without_skipped_tags(description), message.name).hex()}"


def random_messages(message):
    values = (Sampler("random", seed).struct(message) for seed in range(SAMPLES))
    return [encode(message.schema, describe(message, value), message.name) for value in values]


def test_cpp_reads_and_rewrites_random_valid_messages_byte_for_byte(build, messages):
    for message in messages:
        blobs = random_messages(message)
        assert len(set(blobs)) > 2 or message.name == "Marker"  # which is three constants
        assert ask_cpp(build, message, blobs) == [f"ok {blob.hex()}" for blob in blobs], message.name


def test_both_codecs_say_the_same_of_mutated_messages(build, messages):
    verdicts = Counter()
    for message in messages:
        chance = random.Random(message.name)
        fixtures = [fixture.data for fixture in make_fixtures(message.schema, message.name).fixtures]
        seeds = random_messages(message) + fixtures
        blobs = fixtures + [mutated(chance.choice(seeds), chance) for _ in range(MUTATIONS)]
        for blob, cpp in zip(blobs, ask_cpp(build, message, blobs), strict=True):
            assert ask_python(message, blob) == cpp, f"{message.name} {blob.hex()}"
            verdicts[cpp.split()[0]] += 1
    assert len(verdicts) == 16, f"'ok' and each of the parser's 15 kinds of error should occur: {verdicts}"
