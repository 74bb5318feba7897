"""Several recordings in one directory: the newest counts, and the processes of one job stay apart."""

import numpy as np
import pytest

from helpers.craft import TIME, classic, nano

ONES, NAN = np.ones(4, np.float32), np.full(4, np.nan, np.float32)
SECOND = 1_000_000


def record(tree, start, values, device=0, steps=(0,), lasts=1, prefix="", model="net"):
    """Two operators in each step, from `start` seconds after noon on."""
    for step in steps:
        for name, moment in ("first", start + step / 100), ("last", start + lasts + step / 100):
            under = f"{prefix}2026010112{start // 60:02}{start % 60:02}/{device}/{model}/1/{step}"
            tree.add(name, [], [values], under=under, time=int(moment * SECOND) + device)


def listed(cli, tree, *members):
    return sorted({tuple(each[member] for member in members) for each in cli.json("ls", tree)})


def test_a_fixed_bug_is_no_longer_blamed(cli, tree):
    record(tree, 0, NAN, steps=[0, 1, 2])
    tree.put("20260101120000/0/net/1/0/Op.damaged.9.1.1700000000000000", b"?")
    record(tree, 60, ONES)
    assert "only the newest is read, not 20260101120000" in cli("scan", tree).stderr
    assert cli.json("scan", tree.root / "20260101120000", status=2)["first"]


def test_a_stale_golden_run_does_not_pass_a_faulty_one(cli, tree, golden):
    record(golden, 0, 2 * ONES), record(golden, 60, ONES), record(tree, 120, 2 * ONES)
    assert cli.json("compare", tree, golden, "--allow-unpaired", status=1)["first_mismatch"]


@pytest.mark.parametrize("has_ranks", [False, True])
def test_the_ranks_of_a_job_start_in_different_seconds(cli, tree, has_ranks):
    for job, ranks in (0, 4), (60, 2):
        for rank in range(ranks):
            record(tree, job + rank, NAN if job == 0 else ONES, rank, lasts=20, prefix=f"rank{rank}/" * has_ranks)
    assert listed(cli, tree, "device") == [(0,), (1,)]
    cli("scan", tree)


def test_what_nothing_replaces_stays(cli, tree):
    record(tree, 0, ONES, device=1)  # it did not run beside the others
    record(tree, 5, ONES, device=2, lasts=100)  # it is still running
    record(tree, 10, ONES, model="encoder", lasts=5)
    record(tree, 11, NAN), record(tree, 60, ONES)
    assert listed(cli, tree, "device", "model") == [(0, "encoder"), (0, "net"), (1, "net"), (2, "net")]
    cli("scan", tree)


def test_dumping_that_is_switched_off_and_on_is_one_run(cli, tree):
    record(tree, 0, NAN, steps=[0, 1]), record(tree, 60, ONES, steps=[5])
    assert (listed(cli, tree, "step"), cli("scan", tree, status=1).stderr) == ([(0,), (1,), (5,)], "")


def test_processes_that_ran_at_once_on_one_device_number(cli, tree, golden):
    for run, second in (tree, 2 * ONES), (golden, ONES):
        record(run, 0, ONES, lasts=10), record(run, 1, second, lasts=10)
    assert "process 2" in cli.json("compare", tree, golden, status=1)["headline"]
    assert (
        "from 2 processes" in cli("compare", tree.root / "20260101120000", golden, "--allow-unpaired", status=2).stderr
    )


def test_a_recording_that_could_not_even_make_its_directory(cli, tree):
    record(tree, 0, ONES)
    tree.put(f".datadump-incomplete-{TIME + 60 * SECOND}-1-0@20260101120100@0@net@1", "")
    assert "incomplete" in cli("scan", tree, status=2).stderr
    record(tree, 120, ONES)
    cli("scan", tree)


def put_nano(tree, time, step, task, values, content=nano):
    tree.put(f"7/net/{step}/Op.op{task}.{task}.1.{TIME + time}", content(outputs=[values]))


def run_nano(tree, start, steps, tasks, values):
    for step in steps:
        for task in range(tasks):
            put_nano(tree, start + 100 * step + task, step, task, values)


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [(([0], 3), ([0], 3)), (([0, 1, 2], 5), ([0], 3)), (([1, 2], 2), ([0, 1], 3)), (([0, 1], 2), ([1], 2))],
)
def test_a_second_run_into_the_steps_of_the_first(cli, tree, tmp_path, old, new, is_packed):
    run_nano(tree, 0, *old, NAN), run_nano(tree, SECOND, *old, NAN), run_nano(tree, 2 * SECOND, *new, ONES)
    if is_packed:
        cli("pack", tree, "-o", tree := tmp_path / "packed")
    assert cli.json("scan", tree)["operators"] == len(new[0]) * new[1]


def test_files_of_processes_that_took_turns_are_all_kept(cli, tree):
    for task in range(3):
        put_nano(tree, 10 * task, 0, task, NAN), put_nano(tree, 10 * task + 1, 0, task, ONES)
    assert "at the same time" in cli("scan", tree, status=1).stderr


def test_files_of_a_process_that_is_a_step_behind_are_all_kept(cli, tree):
    run_nano(tree, 0, [0, 1, 2], 2, NAN), run_nano(tree, 150, [0, 1, 2], 2, ONES)
    assert cli.json("scan", tree, status=1)["operators"] == 12


def test_packs_of_processes_that_took_turns_are_kept_apart(cli, tree, golden, tmp_path):
    for task in range(3):
        put_nano(golden, 10 * task, 0, task, ONES), put_nano(tree, 10 * task + 1, 0, task, NAN)
    cli("pack", golden, "-o", tmp_path / "both"), cli("pack", tree, "-o", tmp_path / "second")
    [pack] = (tmp_path / "second").rglob("*.ddpack")
    pack.rename(tmp_path / "both/7/net" / pack.name)
    result = cli.json("scan", tmp_path / "both", status=1)
    assert result["operators"] == 6 and "process 2" in result["headline"]


def test_a_classic_model_may_run_twice_in_one_directory(cli, tree):
    put_nano(tree, 0, 0, 0, NAN, classic), put_nano(tree, SECOND, 0, 0, ONES, classic)
    assert cli.json("scan", tree, status=1)["operators"] == 2
