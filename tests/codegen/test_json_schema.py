"""An editor that follows the JSON Schema accepts what the generator does, and marks a wrong key."""

import json

import pytest
import yaml

from datadump_gen import SchemaError, load_schema
from helpers.pages import code_blocks

jsonschema = pytest.importorskip("jsonschema", reason="tools/dev extras installs it")


class Yaml12(yaml.SafeLoader):
    """As an editor reads it: `on` is a word, and a key is text."""

    def construct_mapping(self, node, deep=False):
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}


Yaml12.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value, node.value)
)


@pytest.fixture
def mistakes(gen):
    schema = json.loads(gen("json-schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return lambda text: [
        each.message for each in jsonschema.Draft7Validator(schema).iter_errors(yaml.load(text, Yaml12))
    ]


def test_every_schema_of_ours_and_of_the_manual_is_accepted(mistakes, product_schemas, test_schemas, root):
    examples = [text for language, text in code_blocks(root / "docs/schema-language.md") if language == "yaml"]
    for text in [*(path.read_text() for path in [*product_schemas, *test_schemas]), *examples]:
        assert mistakes(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "strucs: {}",
        "endian: middle",
        "structs: {lower: {fields: {a: u8}}}",
        "structs: {A: {size: 1}}",
        "structs: {A: {fields: {Upper: u8}}}",
        "structs: {A: {fields: {a: [u8]}}}",
        "structs: {A: {fields: {a: {bits: u8, lsb_first: {b: {widht: 8}}}}}}",
        "enums: {E: {type: u8, open: perhaps, values: [a]}}",
        "abi: {A: {size: {lp32: 4}, fields: {a: u32}}}",
    ],
)
def test_a_mistake_is_one_for_both(mistakes, write, text):
    assert mistakes(text)
    with pytest.raises(SchemaError):
        load_schema(write("s.yaml", text))
