"""The table of rules, and how a verdict explains itself."""

import re
from pathlib import Path

import pytest

from helpers.device import f16, f32, normal

datadump = pytest.importorskip("datadump", reason="this build has no Python module")

X = normal(4096)


def test_each_rule_has_a_case(cli):
    tested = {
        name
        for file in Path(__file__).parent.glob("test_rules_of_*.py")
        for name in re.findall(r"^def test_(\w+)", file.read_text(), re.M)
    }
    assert sorted(tested) == sorted(each["rule"] for each in cli.json("rules"))


def test_the_manual_lists_the_rules_of_the_table(cli, root):
    assert (root / "docs/rules.md").read_text() == cli("rules").stdout, "tools/dev rules writes it"


@pytest.fixture
def runs(device):
    """`square` is sound, and `scale` is 5% off."""
    for name, store, gain in ("golden", f32, 1), ("run", f16, 1.05):
        d = device(name)
        x = d.ran("x", [], store(X))
        y = d.ran("square", [x], store(f32(x) ** 2))
        d.ran("scale", [y], store(f32(y) * 2 * gain))
    return d.tree.root, d.tree.root.with_name("golden")


def test_a_trace_leads_from_the_first_score_to_the_last(runs):
    result = datadump.compare(*runs)
    scored = [each for each in result.trace if each.score_after is not None]
    assert result.trace == result.culprit.trace
    assert [each.rule for each in scored] == ["rounded_constant", "gain_by_chance", "over_the_limit"]
    assert [each.score_before for each in scored[1:]] == pytest.approx(
        [each.score_after for each in scored[:-1]], rel=0.02
    )
    assert scored[0].score_before > scored[-1].score_after == result.suspects[0].score


def test_explain_shows_the_culprit_or_the_operators_that_are_asked_for(cli, runs):
    def explained(*words):
        return re.findall(r"^Rules for (\S+ of \S+)", cli("compare", *words, status=1).stdout, re.M)

    assert explained(*runs) == []
    assert explained(*runs, "--explain") == explained("--explain", *runs) == ["output.0 of scale"]
    assert explained(*runs, "--explain", "s*") == ["output.0 of square", "output.0 of scale"]
    assert re.search(
        r"^  over_the_limit +(\d+) +\1  A score above 1", cli("compare", *runs, "--explain", status=1).stdout, re.M
    )
    assert "matches nobody" in cli("compare", *runs, "--explain", "nobody", status=1).stdout


def test_a_scan_explains_a_finding_and_a_mask(cli, device):
    d, mask = device("run"), f32([0, -float("inf")])
    masked = d.ran("add", [f32([1, 2]), mask], mask + 1)
    d.ran("softmax", [masked], masked * 0)
    assert [each.rule for each in datadump.scan(d).non_finite[0].tensors[0].trace] == ["given_mask"]
    assert (
        "output.0 of softmax (Op), which is harmful:\n  No rule applied."
        in cli("scan", d, "--explain", status=1).stdout
    )
    assert re.findall(r"^  (\w+_mask) ", cli("scan", d, "--explain", "add", status=1).stdout, re.M) == [
        "given_mask",
        "added_mask",
    ]


@pytest.mark.parametrize("command", ["scan", "compare"])
def test_a_result_says_which_rules_are_off_and_a_wrong_name_is_an_error(cli, runs, monkeypatch, command):
    words = [command, runs[0], runs[0]][: 2 + (command == "compare")]
    monkeypatch.setenv("DATADUMP_RULES_OFF", "tie, shrinking")
    assert "switches off tie, shrinking" in cli(*words).stderr
    monkeypatch.setenv("DATADUMP_RULES_OFF", "tide")
    assert "there is no rule 'tide'" in cli(*words, status=2).stderr


def test_the_example_for_contributors_is_a_real_rule(root):
    guide = (root / "CONTRIBUTING.md").read_text().split("## Add a rule of blame")[1]
    files = [root / "runtime/analysis/rules" / name for name in ("allowance.hpp", "table.cpp")]
    files.append(Path(__file__).with_name("test_rules_of_allowance.py"))
    for block, file in zip(re.findall(r"```\w+\n(.*?)```", guide, re.S), files, strict=True):
        assert " ".join(block.split()) in " ".join(file.read_text().split())
