"""The benchmark's own counting, with scripts that give a fixed answer in place of datadump."""

import json
import shlex

import numpy as np
import pytest

from accuracy import cache
from accuracy.cases import Case, relative_error
from accuracy.commands import Answer, CommandError
from accuracy.main import NOT_EXPORTED, main
from accuracy.precisions import FP16
from accuracy.scoring import Plan, Result, judge, score, write_answers
from accuracy.table import report
from helpers.small_models import make_trial


@pytest.fixture
def ask(tmp_path):
    """Scores one bug of the CNN, with a program that always gives this status and culprit."""
    trial = make_trial("cnn", tmp_path / "golden")

    def run(bug, status, culprit=None):
        blamed = {"culprit": {"op_name": culprit}, "cause": "fault", "suspects": [{"score": 12.34567}]}
        answer = json.dumps(blamed if culprit else {"culprit": None, "cause": None})
        program = tmp_path / "program"
        program.write_text(f"#!/bin/sh\necho {shlex.quote(answer)}\nexit {status}\n")
        program.chmod(0o755)
        return list(score(trial, Plan(program, ["fp16"], [bug], ["all"]), tmp_path / "run"))

    return run


def test_a_bug_is_missed_named_wrongly_or_named_rightly(ask):
    [missed] = ask("padding", 0)
    [unnamed] = ask("padding", 1)
    [wrong] = ask("padding", 1, "another")
    [right] = ask("padding", 1, missed.planted)
    outcomes = [(each.outcome, each.went_wrong) for each in (missed, unnamed, wrong, right)]
    assert outcomes == [("missed", True), ("missed", True), ("wrong", True), ("right", False)]
    flags = "--commands compare --models cnn --inputs 0 --precisions fp16 --bugs padding --views all"
    assert str(wrong) == f"wrong: named another, planted in {missed.planted}; {flags}"


def test_the_answers_are_written_a_line_each(ask, tmp_path):
    write_answers(ask("padding", 0) + ask("padding", 1, "another"), tmp_path / "answers")
    flags = "--commands compare --models cnn --inputs 0 --precisions fp16 --bugs padding --views all"
    assert (tmp_path / "answers").read_text().splitlines() == [
        f"{flags}: missed, status 0, cause none, no culprit",
        f"{flags}: wrong, status 1, cause fault, another scores 12.35",
    ]


def test_a_bug_that_is_not_material_may_be_missed(ask):
    [result] = ask("truncation", 0)
    assert (result.outcome, result.material, result.went_wrong) == ("missed", False, False)


@pytest.mark.parametrize(("status", "culprit", "outcome"), [(0, None, "quiet"), (1, None, "alarm"), (1, "a", "alarm")])
def test_any_finding_in_a_sound_run_is_an_alarm(ask, status, culprit, outcome):
    assert [result.outcome for result in ask("sound", status, culprit)] == [outcome] * 2  # exact and lax


def test_a_sound_run_near_the_tolerance_may_be_reported_but_not_blamed():
    case = Case("sound", run=None, error=0.015, sound_error=0.015)
    assert judge(Answer(found=True, culprit=None), None, case, FP16) == "quiet"
    assert judge(Answer(found=True, culprit="a"), None, case, FP16) == "alarm"


def test_a_command_that_fails_is_not_scored(ask):
    with pytest.raises(CommandError, match=r"status 2.*--bugs padding"):
        ask("padding", 2)


def test_the_error_of_an_output_leaves_out_what_both_runs_mask():
    golden = np.array([3, 4, -3e38, np.inf], np.float32)
    assert relative_error(np.array([3, 5, -np.inf, np.inf], np.float32), golden) == pytest.approx(0.2)
    assert relative_error(np.array([3, np.nan, -np.inf, np.inf], np.float32), golden) == np.inf


def results(count, outcome, precision="fp16", material=False, view="all"):
    planted = None if outcome in ("quiet", "alarm") else "a"
    fields = {"outcome": outcome, "precision": precision, "view": view, "material": material, "planted": planted}
    return [Result(**fields, answer=Answer(found=False, culprit=None), flags="")] * count


def just_on_target():
    material = results(95, "right", material=True) + results(5, "missed", material=True)
    small = results(25, "right", "bf16") + results(72, "missed") + results(3, "wrong")
    float32 = results(97, "right", "fp32", material=True) + results(3, "wrong", "fp32")
    return material + small + float32 + results(98, "quiet") + results(2, "alarm")


def test_the_table_counts_each_outcome(capsys):
    assert report(just_on_target(), Plan("datadump", views=["all"]), "a model") == 0
    printed = capsys.readouterr().out
    assert "simulated device" in printed
    row = "| Inputs and outputs | 95.0% (95 of 100) | 60.0% (120 of 200) | 97.0% (97 of 100) | 6 of 300 | 2 of 100 |"
    assert printed.splitlines()[-1] == row


@pytest.mark.parametrize(
    ("more", "missed"),
    [
        (results(1, "missed", material=True) + results(2, "right"), "material 16-bit bugs"),
        (results(1, "missed"), "all 16-bit bugs"),
        (results(1, "missed", "fp32"), "float32 bugs"),
        (results(1, "wrong") + results(2, "right"), "wrong names"),
        (results(1, "alarm"), "false alarms"),
    ],
)
def test_a_missed_target_gives_status_1(capsys, more, missed):
    assert report(just_on_target() + more, Plan("datadump", views=["all"]), "a model") == 1
    [line] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("- ")]
    assert line.startswith(f"- Inputs and outputs, {missed}: ")


@pytest.mark.parametrize(("view", "status"), [("all", 1), ("outputs", 1), ("fused", 0)])
def test_the_fused_view_has_lower_targets(view, status):
    nine_of_ten = results(9, "right", material=True, view=view) + results(1, "missed", material=True, view=view)
    assert report(nine_of_ten, Plan("datadump", views=[view]), "a model") == status


@pytest.mark.parametrize("outcome", ["alarm", "wrong"])
def test_a_small_run_is_allowed_one_mistake(outcome):
    plan = Plan("datadump", views=["all"])
    assert [report(results(9, "right") + results(count, outcome), plan, "a model") for count in (1, 2)] == [0, 1]


def test_a_model_that_is_not_in_the_cache_asks_for_an_export(cli, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path))
    assert main(["--models", "gpt2", "--datadump", str(cli.program)]) == NOT_EXPORTED
    assert capsys.readouterr().err == f"Not yet exported to {tmp_path}: gpt2\n"
