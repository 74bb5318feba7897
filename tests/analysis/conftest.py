import numpy as np
import pytest

from helpers.device import Device
from helpers.rules import RuleTest


@pytest.fixture(autouse=True)
def _overflow_is_meant():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def device(tmp_path):
    return lambda name, **options: Device(tmp_path / name, **options)


@pytest.fixture
def compare(cli, tmp_path):
    """The JSON for two directories of the test, with the culprit's name as `name`."""

    def of(run, golden, *flags, status=1):
        result = cli.json("compare", tmp_path / run, tmp_path / golden, *flags, status=status)
        return result | {"name": result["culprit"] and result["culprit"]["op_name"]}

    return of


@pytest.fixture
def scan(cli):
    """The JSON, with the operator and the cause of the first finding as `found`."""

    def of(run, *flags, status=1):
        result = cli.json("scan", run, *flags, status=status)
        return result | {"found": result["first"] and (result["first"]["op_name"], result["first"]["cause"])}

    return of


@pytest.fixture
def rule(request, cli, tmp_path, monkeypatch):
    """For the rule that the test is named after."""
    return RuleTest(request.node.originalname.removeprefix("test_"), cli, tmp_path, monkeypatch)
