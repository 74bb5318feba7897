import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from datadump_gen import cli, load_schema, load_schemas

HERE = Path(__file__).resolve().parent


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def gen(capsys, tmp_path, monkeypatch):
    """Runs datadump-gen in the test's own directory."""
    monkeypatch.chdir(tmp_path)
    return lambda *args: Outcome(cli.main([str(arg) for arg in args]), *capsys.readouterr())


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    return write_file


@pytest.fixture(scope="session")
def product_schemas(root):
    return sorted((root / "schema").glob("*.yaml"))


@pytest.fixture(scope="session")
def test_schemas():
    return sorted(HERE.glob("*/*.yaml"))


@pytest.fixture(scope="session")
def all_schemas(product_schemas, test_schemas):
    return load_schemas([*product_schemas, *test_schemas])


@pytest.fixture(scope="session")
def dump_info(root):
    return load_schema(root / "schema" / "dump_info.yaml")


@pytest.fixture(scope="session")
def features():
    return load_schema(HERE / "schemas" / "features.yaml")


@pytest.fixture(scope="session")
def png():
    return load_schema(HERE / "png" / "png.yaml")
