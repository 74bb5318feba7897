"""What `datadump capture` does without PyTorch."""

import pytest


def test_any_program_keeps_its_arguments_and_its_status(cli, tmp_path):
    done = cli(
        "capture", "-o", tmp_path / "run", "--", "sh", "-c", 'echo "$@"; exit 5', "-", "[a,b]", "", "--help", status=5
    )
    assert done.stdout == "[a,b]  --help\n" and "nothing was captured" in done.stderr


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--steps", "first"], "--steps"),
        (["--max-size", "much"], "not a size"),
        (["--no-weights", "--store", "files"], "--store pack"),
        (["--", "no such program"], "cannot start no such program"),
    ],
)
def test_what_is_wrong_is_said_before_the_program_starts(cli, tmp_path, flags, reason):
    done = cli("capture", "-o", tmp_path / "run", *flags, "--", "echo", "started", status=2)
    assert reason in done.stderr and not done.stdout


def test_an_earlier_run_is_not_added_to(cli, tmp_path):
    (tmp_path / "earlier").touch()
    assert "new or empty" in cli("capture", "-o", tmp_path, "--", "true", status=2).stderr
