"""Seeded property tests: the Python codec and the generated C++ and C agree on valid messages and on damaged ones."""

import shutil
from collections import Counter

from datadump_gen.codec import pieces, writer
from datadump_gen.fixtures.samples import Sampler
from helpers import codecs

MUTATIONS = 1200
PARSER_ERRORS = 17


def test_cpp_reads_and_rewrites_random_valid_messages_byte_for_byte(build, all_schemas):
    for message in codecs.messages_of(all_schemas):
        blobs = codecs.random_messages(message)
        assert len(set(blobs)) > 2 or message.name == "Marker"  # which is three constants
        assert codecs.ask_cpp(build, message, blobs) == [f"ok {blob.hex()}" for blob in blobs], message.name


def test_fixtures_are_written_as_the_encoder_writes(all_schemas):
    for message in codecs.messages_of(all_schemas):
        for value in (Sampler("random", seed).struct(message) for seed in range(10)):
            assert pieces.write(pieces.build_message(message, value)) == writer.write(message, value), message.name


def test_all_say_the_same_of_fixtures_and_mutated_messages(build, all_schemas, tmp_path):
    questions = codecs.questions(all_schemas, MUTATIONS)
    sanitized = ["clang", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    c_codec = codecs.build_c_codec(all_schemas, tmp_path, *(sanitized if shutil.which("clang") else ["cc"]))
    answers = codecs.ask([build / "tests/codegen/cpp-codec"], questions), codecs.ask([c_codec], questions)
    for (message, blob), cpp, c in zip(questions, *answers, strict=True):
        assert codecs.ask_python(message, blob) == cpp, f"{message.name} {blob.hex()}"
        assert c == codecs.without_reason(cpp), f"{message.name} {blob.hex()}"
    verdicts = Counter(answer.split()[0] for answer in answers[0])
    assert len(verdicts) == 1 + PARSER_ERRORS, f"'ok' and each kind of error should occur: {verdicts}"
