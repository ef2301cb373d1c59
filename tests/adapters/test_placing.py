"""Copied cases that hold old results, and linked ones that get written to."""

import shutil
from pathlib import Path

import pytest

from shoalmap.adapters.supervision.attempt import attempt

READ = {"y": {"file": "case/out", "after": "y ="}}


@pytest.fixture(autouse=True)
def case(tmp_path):
    (tmp_path / "case").mkdir()
    (tmp_path / "case/out").write_text("y = 1\n")
    (tmp_path / "case/log").write_text("DIVERGED\nTHE END\n")


@pytest.mark.parametrize(
    ("script", "keys", "status"),
    [
        ("true", {"read": READ}, "crashed"),
        ("echo y = 1 > case/out", {"read": READ}, "ok"),
        ("true", {"crash_unless": {"file": "case/log", "pattern": "THE END"}}, "crashed"),
        ("echo more >> case/log", {"crash_unless": {"file": "case/log", "pattern": "THE END"}}, "crashed"),
        ("echo more >> case/log", {"crash_if": {"file": "case/log", "pattern": "DIVERGED"}}, "ok"),
    ],
)
def test_results_of_a_run_by_hand_are_never_read_as_new(job, tmp_path, script, keys, status):
    assert attempt(job(command=["sh", "-c", script], files="case", **keys)).status == status
    assert (tmp_path / "case/out").exists()


def test_a_wildcard_passes_over_them(job):
    read = {"y": {"file": "case/out*", "after": "y =", "reduce": "max"}}
    assert attempt(job(command=["sh", "-c", "echo y = 0.5 > case/out2"], files="case", read=read)).outputs == {"y": 0.5}
    assert attempt(job(command=["true"], files="case", read=read)).status == "crashed"


def test_nor_are_they_when_a_new_rule_reads_the_folder_again(job, reread, tmp_path):
    made = job(command=["true"], files="case")
    assert attempt(made).status == "ok"
    assert Path(made.folder, "case/out").exists()
    assert reread(made, read=READ).kind == "missing_file"
    assert reread(made, crash_unless={"file": "case/log", "pattern": "THE END"}).status == "crashed"
    shutil.rmtree(tmp_path / "case")
    assert reread(made, crash_if={"file": "case/log", "pattern": "DIVERGED"}).status == "ok"


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("cat case/out", "ok"),
        ("echo 2 > case/scratch", "error"),
        ("echo 2 > case/scratch; rm case/scratch", "error"),
        ("echo y = 2 > case/out; exit 1", "error"),
    ],
)
def test_a_write_through_a_link_is_an_error(job, script, status):
    assert attempt(job(command=["sh", "-c", f"sleep 0.02; {script}"], links="case")).status == status


def test_an_output_in_a_link_is_an_error(job):
    assert attempt(job(command=["true"], links="case", read=READ)).status == "error"
