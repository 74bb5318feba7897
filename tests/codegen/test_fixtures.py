"""What the fixtures cover. generated_code_test.cpp holds the C++ parsers to their manifests."""

import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from datadump_gen import SchemaError, decode, encode, layout, load_schema, load_schemas, make_fixtures
from datadump_gen.codec.parser import violations
from datadump_gen.fixtures.values import expected_values


def failures(schema, message=None):
    return {(each.error, each.path) for each in make_fixtures(schema, message).fixtures if not each.valid}


def test_dump_info_has_a_fixture_for_each_kind_of_rule_at_each_level(dump_info):
    op, tensor = "ops[1]", "ops[1].inputs[1]"
    found = failures(dump_info)
    assert len(found) >= 60
    assert found >= {
        ("truncated", ""), ("wrong_constant", "magic"), ("missing_tag", "model"), ("duplicate_tag", "dump_path"),
        ("missing_tag", "ops"), ("empty", "model_name"), ("trailing_bytes", "model"), ("overrun", "model.extra"),
        ("count_too_large", "ops"), ("truncated", op), ("overrun", op), ("out_of_range", f"{op}.task_id"),
        ("out_of_range", f"{op}.is_multi_op"), ("empty", f"{op}.name"), ("overrun", f"{op}.original_names[1]"),
        ("unknown_enum", f"{tensor}.address_type"), ("check_failed", f"{tensor}.region"),
        ("truncated", f"{tensor}.shape[1]"), ("refused_tag", f"{tensor}.original_name"),
        ("overrun", f"{tensor}.frame[1].value"), ("duplicate_tag", "ops[1].outputs[1].shape"),
    }  # fmt: skip


def test_no_rule_of_the_product_is_left_uncovered(product_schemas):
    for schema in load_schemas(product_schemas):
        for message in layout.messages(schema):
            assert make_fixtures(schema, message.name).uncovered == []


def test_each_invalid_fixture_breaks_one_rule_at_the_stated_offset(all_schemas):
    for message in (message for schema in all_schemas for message in layout.messages(schema)):
        for each in make_fixtures(message.schema, message.name).fixtures:
            broken = [(error.kind, error.path, error.offset) for error in violations(message, each.data)]
            assert broken == ([] if each.valid else [(each.error, each.path, each.offset)]), each.file


def test_valid_fixtures_are_minimal_full_and_at_the_limits(dump_info):
    valid = {each.file: decode(dump_info, each.data) for each in make_fixtures(dump_info).fixtures if each.valid}
    assert list(valid["valid-minimal.bin"]) == ["model"]
    op_tags = next(run for run in dump_info.runs if run.name == "OpTags").accepted
    assert all(valid["valid-full.bin"]["ops"][0][tag.name] for tag in op_tags)
    assert valid["valid-ops_1.task_id-65535.bin"]["ops"][1]["task_id"] == 65535
    region = valid["valid-ops_1.inputs_1.region-address_fits.bin"]["ops"][1]["inputs"][1]["region"]
    assert region["address"] + region["offset"] == 2**64 - 1


def test_rules_under_each_condition_are_reached(features):
    assert failures(features, "Strict") >= {
        ("missing_tag", "label"), ("empty", "label"), ("refused_tag", "lamp"), ("missing_tag", "notes"),
        ("misplaced_tag", "opening"), ("misplaced_tag", "closing"), ("refused_tag", "legacy"),
    }  # fmt: skip


def test_counts_and_c_strings_are_taken_to_their_limits(features):
    assert failures(features, "Sheet") >= {
        ("out_of_range", "rank"), ("out_of_range", "extents[1]"), ("empty", "labels[1].text"),
    }  # fmt: skip
    assert failures(features, "Caption") >= {("truncated", "text"), ("truncated", "lamps"), ("truncated", "author")}
    files = make_fixtures(features, "Sheet").files()
    highest = decode(features, files["valid-highest.bin"], "Sheet")
    assert (len(highest["extents"]), len(highest["codes"][0])) == (3, 4)
    dirty, clean = files["valid-extents-unused.bin"], files["valid-full.bin"]
    assert dirty[5:7] == b"\xff\xff"
    assert decode(features, dirty, "Sheet") == decode(features, clean, "Sheet")


def test_narrow_rules_are_solved(write):
    text = """
        structs:
          A:
            fields: {a: u32, b: u32, size: u16 in 300..301 = size(text), text: string}
            checks: {exact: a == 123456, sum: b == a + 1}
    """
    schema = load_schema(write("narrow.yaml", text))
    made = make_fixtures(schema)
    first = decode(schema, made.fixtures[0].data)
    assert (first["a"], first["b"], len(first["text"])) == (123456, 123457, 300)
    for check in ("exact", "sum"):
        [error] = violations(schema.structs[0], made.files()[f"check_failed-{check}.bin"])
        assert error.reason == f"check {check} fails"


def test_rules_that_nothing_satisfies_are_a_diagnostic(write):
    with pytest.raises(SchemaError, match="found no valid 'A'"):
        make_fixtures(load_schema(write("never.yaml", "structs: {A: {fields: {a: u8}, checks: {never: a > 300}}}")))


def test_a_rule_that_cannot_be_broken_alone_is_named(gen, png):
    assert (
        "found no message that breaks only this rule: duplicate_tag end" in gen("fixtures", png.path, "-o", "f").stderr
    )


def test_the_output_is_deterministic_and_listed_in_the_manifest(dump_info, root, tmp_path):
    outputs = []
    for seed in ("1", "2"):
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": str(root / "codegen")}
        command = [sys.executable, "-B", "-m", "datadump_gen", "fixtures", dump_info.path, "-o", tmp_path / seed]
        subprocess.run(command, env=environment, check=True)
        outputs.append({path.name: path.read_bytes() for path in (tmp_path / seed).iterdir()})
    assert outputs[0] == outputs[1]
    manifest = json.loads(outputs[0].pop("manifest.json"))
    assert {tuple(row) for row in manifest} == {("file", "name", "valid", "error", "path", "offset", "values")}
    assert sorted(row["file"] for row in manifest) == sorted(outputs[0])


def test_a_second_run_removes_its_own_outdated_files_only(gen, write, tmp_path):
    mine = write("out/mine.bin", b"")
    gen("fixtures", write("s.yaml", "structs: {A: {fields: {a: u8 = 1}}}"), "-o", "out")
    assert (tmp_path / "out/wrong_constant-a.bin").exists()
    gen("fixtures", write("s.yaml", "structs: {A: {fields: {a: u8}}}"), "-o", "out")
    assert not (tmp_path / "out/wrong_constant-a.bin").exists()
    assert mine.exists()


def valid_messages(schema, *args, **options):
    made = make_fixtures(schema, *args, **options).fixtures
    return {each.file: decode(schema, each.data, *args) for each in made if each.valid}


def test_each_optional_tag_is_absent_once_in_a_list_item(dump_info):
    assert "shape" not in valid_messages(dump_info)["valid-ops_1.inputs_1.shape-absent.bin"]["ops"][1]["inputs"][1]


def test_no_two_bit_fields_can_be_swapped_unnoticed(product_schemas):
    schema = load_schema(next(path for path in product_schemas if path.stem == "queue_entries"))
    messages = valid_messages(schema, "Report").values()
    for first, second in itertools.combinations(("phase", "sop", "mop", "eop", "cq_id"), 2):
        assert any(each[first] != each[second] for each in messages)


def test_the_unknown_tag_is_far_from_those_in_use(dump_info):
    [frame] = valid_messages(dump_info)["valid-unknown_tag.bin"]["unknown"]
    assert 1 << 30 < frame["tag"] < 3 << 30


def test_each_alternative_is_taken_and_damaged(all_schemas):
    choices = next(schema for schema in all_schemas if schema.path.stem == "choices")
    assert failures(choices, "Journal") >= {
        ("no_alternative", "reading.value"), ("out_of_range", "reading.other_digit"),
        ("out_of_range", "reading.colour.y"), ("wrong_constant", "reading.version"), ("wrong_copy", "size_again"),
    }  # fmt: skip
    assert "unknown_tag-frame_4-retired.bin" in make_fixtures(choices, "Log").files()


BASE = {
    "model": {"action": "load", "model_id": 7}, "model_name": "net", "dump_path": "dumps",
    "ops": [{"name": "add", "type": "Add", "inputs": [{"address_type": "raw", "region": {"size": 4}, "shape": [1]}]}],
}  # fmt: skip


def is_part_of(part, whole):
    if isinstance(part, dict):
        return all(key == "unknown" or is_part_of(value, whole[key]) for key, value in part.items())
    return len(part) == len(whole) and all(map(is_part_of, part, whole)) if isinstance(part, list) else part == whole


@pytest.mark.parametrize("name", ["base.json", "base.bin"])
def test_valid_variants_of_a_base_change_none_of_its_values(gen, write, dump_info, tmp_path, name):
    blob = encode(dump_info, BASE)
    base = write(name, blob if name.endswith("bin") else json.dumps(BASE))
    outcome = gen("fixtures", dump_info.path, "--base", base, "--random", "20", "-o", "out")
    assert outcome.status == 0 and "any inside Output, which the base lacks" in outcome.stderr
    rows = json.loads((tmp_path / "out/manifest.json").read_text())
    valid = [decode(dump_info, (tmp_path / "out" / row["file"]).read_bytes()) for row in rows if row["valid"]]
    assert len(valid) > 25 and all(is_part_of(each, decode(dump_info, blob)) for each in valid)
    assert ("check_failed", "ops[0].inputs[0].region") in {(row["error"], row["path"]) for row in rows}


def test_an_invalid_base_is_refused(gen, write, dump_info):
    outcome = gen("fixtures", dump_info.path, "--base", write("base", bytes(8)), "-o", "out")
    assert outcome.status == 2 and "magic at byte 4" in outcome.stderr


def test_random_fixtures_are_valid_distinct_and_follow_the_seed(all_schemas):
    for schema in (each for each in all_schemas if each.path.stem in ("dump_info", "op_mapping", "lldp")):
        plain, first, again, other = (
            make_fixtures(schema, random_count=count, seed=seed).files()
            for count, seed in ((0, 1), (9, 1), (9, 1), (9, 2))
        )
        added = {first[name] for name in first.keys() - plain.keys()}
        assert len(added) == 9 and all(decode(schema, data) is not None for data in added)
        assert first == again != other


def test_each_bug_of_a_hand_written_parser_fails_some_fixture(gen, dump_info):
    assert gen("fixtures", dump_info.path, "--as", "c", "-o", ".").status == 0
    subprocess.run(["cc", "-std=c99", "-c", "datadump_info_dump_info_fixtures.c", "-o", "fixtures.o"], check=True)
    parser = Path(__file__).with_name("buggy_parser.cpp")
    subprocess.run(["c++", "-std=c++17", "-I.", parser, "fixtures.o", "-o", "parser"], check=True)
    failed = dict(line.split(": ") for line in subprocess.check_output(["./parser"], text=True).splitlines())
    assert failed.pop("none") == ""
    assert len(failed) > 100 and [bug for bug, fixture in failed.items() if not fixture] == []


def flat(description, path=""):
    if isinstance(description, list):
        return {path: len(description)} | {
            k: v for i, e in enumerate(description) for k, v in flat(e, f"{path}[{i}]").items()
        }
    if isinstance(description, dict) and [*description] not in (["hex"], ["bits"]):
        parts = (flat(each, f"{path}.{key}".lstrip(".")) for key, each in description.items() if key != "frame")
        return {key: value for part in parts for key, value in part.items()}
    return {path: description}


def test_the_values_in_c_are_those_of_the_manifest_and_names_suit_a_test_framework(all_schemas):
    for message in (message for schema in all_schemas for message in layout.all_messages(schema)):
        files = make_fixtures(message.schema, message.name).files()
        rows = json.loads(files["manifest.json"])
        assert all(re.fullmatch("[A-Z][A-Za-z0-9]*", row["name"]) for row in rows)
        assert len({row["name"].lower() for row in rows}) == len(rows)
        assert all((row["values"] is not None) == row["valid"] for row in rows)
        for row in (row for row in rows if row["valid"]):
            in_json, in_c = flat(row["values"]), expected_values(message, files[row["file"]])
            assert [each.path for each in in_c] == [*in_json], row["file"]
            assert all(each.number == in_json[each.path] for each in in_c if isinstance(in_json[each.path], int))


def test_no_two_numbers_of_a_sample_are_the_same_and_wide_ones_use_their_high_bytes(write):
    fields = (
        "a: u8, b: u16, c: u32, d: u32, e: i64, f: u8 in 1..3, w: {bits: u8, lsb_first: {g: 4, h: 4}}, i: f32, j: f32"
    )
    messages = valid_messages(load_schema(write("s.yaml", f"structs: {{A: {{fields: {{{fields}}}}}}}")))
    for values in messages["valid-full.bin"], messages["valid-minimal.bin"]:
        assert len(set(values.values())) == 10
        assert values["b"] >> 8 and values["c"] >> 24 and values["e"] >> 56


@pytest.mark.parametrize(
    ("fields", "length"),
    [
        ("x: sized(u32) string", 4100),
        ("x: cstring", 4099),
        ("x: sized(u8) string", 255),
        ("n: u8 = size(x) / 4, x: string", 1020),
        ("x: counted(u16) sized(u8) string", 300),
        ("x: sized(u8) repeated u32", 63),
        ("n: 'u8 = count(y, x)', y: repeated u8, x: repeated u16", 255),
    ],
)
def test_each_string_and_list_is_long_once_as_far_as_its_length_allows(write, fields, length):
    messages = valid_messages(load_schema(write("s.yaml", f"structs: {{A: {{fields: {{{fields}}}}}}}")))
    assert max(len(each["x"]) for each in messages.values()) == length


def test_a_protobuf_message_has_long_values_too(write):
    text = "protobuf: {A: {fields: {b: repeated B @1}}, B: {fields: {name: string @1}}}"
    messages = valid_messages(load_schema(write("s.yaml", text)))
    assert len(messages["valid-b_long.bin"]["b"]) == 300
    assert len(messages["valid-b_0.name_long.bin"]["b"][0]["name"]) == 4100


def test_unknown_tags_leave_the_first_and_the_last_in_their_places(features):
    files = make_fixtures(features, "Loose").files()
    assert {f"valid-unknown_tag_{each}.bin" for each in ("first", "empty", "repeated", "long")} <= files.keys()
