"""The generated .fbs files, as flatc reads them."""

import json
import subprocess

import pytest


@pytest.fixture
def atlas(root):
    return root / "tests/codegen/schemas/atlas.yaml"


def flatc(*args):
    result = subprocess.run(["flatc", *args], capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_flatc_reads_back_each_kind_of_field_and_default(gen, write, atlas, tmp_path):
    gen("generate", atlas, "-o", ".")
    spot = {"x": 0.5, "y": -1.25}
    given = {"name": "b", "height": 0.0, "centre": spot, "borders": [{"ends": [spot, spot], "shade": "light"}],
             "aliases": ["é"], "seen": ["sea"]}  # fmt: skip
    write("map.json", json.dumps({"places": [given, {"name": "a"}], "picture": [255]}))
    assert flatc("--binary", "atlas.fbs", "map.json") == (0, "")
    assert (tmp_path / "map.bin").read_bytes()[4:8] == b"ATLS"
    assert flatc("--json", "--strict-json", "--defaults-json", "atlas.fbs", "--", "map.bin") == (0, "")
    defaults = {"terrain": "land", "inhabited": True, "scale": -2.0}
    read = json.loads((tmp_path / "map.json").read_text())
    assert (read["version"], read["picture"]) == (2**64 - 1, [255])
    assert [each["name"] for each in read["places"]] == ["a", "b"], "sorted by the key"
    assert read["places"][1] == given | defaults

    write("map.json", "{}")
    assert "required field is missing: places" in flatc("--binary", "atlas.fbs", "map.json")[1]


def test_docs_reach_the_code_that_flatc_makes(gen, atlas, tmp_path):
    gen("generate", atlas, "-o", ".")
    assert flatc("--cpp", "--scoped-enums", "atlas.fbs") == (0, "")
    code = (tmp_path / "atlas_generated.h").read_text()
    assert "/// In degrees." in code and "/// Also lakes." in code
    assert "population()" not in code


def test_decode_points_to_flatc(gen, atlas):
    outcome = gen("decode", atlas, atlas)
    assert outcome.status == 2 and "flatc --json" in outcome.stderr
