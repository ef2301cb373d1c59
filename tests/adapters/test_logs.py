"""What the words in a log decide, and what they only suggest."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalmap.adapters.supervision import log_search
from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.adapters.supervision.hints import hints_in
from shoalmap.adapters.supervision.log_search import LogSearch

LAST_WORDS = "trap 'echo process killed \\(SIGTERM\\); echo licence server lost; exit 1' TERM"


def gist(outcome):
    return outcome.status, outcome.kind, outcome.cause, outcome.outputs, outcome.hints


@pytest.mark.parametrize(
    ("line", "suggestion"),
    [
        ("License checkout failed.", "no licence"),
        ("Licensed number of users already reached", "no licence"),
        ("Cannot connect to license server system.", "no licence"),
        ("*** Error 70022 (LIC+22): program license has expired", "no licence"),
        ("write: No space left on device", "the disk is full"),
        ("cat: mesh: Stale file handle", "the file system failed"),
        ("connect: Connection refused", "the network failed"),
        ("srun: error: Node failure on n04", "the queue ended the job"),
        ("srun: error: Unable to create step for job 7", "the launcher failed"),
        ("srun: error: Application launch failed: Socket error", "the launcher failed"),
        ("slurmstepd: error: *** STEP 7.0 ON n01 CANCELLED AT 2027-01-04T10:00:00 ***", "ended from outside"),
        ("License: GPL", None),
        ("FATAL: negative volume in element 7", None),
        ('  File "license.py", line 3, in fail\n    raise Error("no license")', None),
    ],
)
def test_what_a_line_suggests(line, suggestion):
    assert list(hints_in(f"step 1\n{line}\n").values()) == ([suggestion] if suggestion else [])


def test_words_make_a_hint_and_no_loss_and_a_success_shows_the_same_hint(job):
    script = "echo No   license for $$; seq 20000; exit {}"
    failure, success = (attempt(job(command=["sh", "-c", script.format(code)])) for code in (1, 0))
    assert (failure.status, failure.kind, success.status) == ("crashed", "exit", "ok")
    assert failure.hints == success.hints == {"No license for #": "no licence"}


def test_an_exception_gives_a_hint_unless_it_is_the_users_word(function):
    assert attempt(function("raise RuntimeError('no license')")).hints == {"RuntimeError: no license": "no licence"}
    declared = attempt(function("raise shoalmap.Crash('no license')"))
    assert (declared.kind, declared.hints) == ("declared", {})


@pytest.mark.parametrize(
    ("script", "status", "kind", "hinted"),
    [
        ("echo calling MPI_Abort; echo STEP 7.0 CANCELLED AT 2027; exit 1", "crashed", "exit", False),
        ("echo srun: error: n1: task 1: Exited with exit code 3; exit 137", "crashed", "exit", False),
        ("echo srun: error: n1: task 1: Segmentation fault; exit 143", "crashed", "exit", False),
        ("echo srun: error: n1: tasks 0-3: Terminated; exit 143", "crashed", "exit", True),
        ("echo srun: error: n1: task 1: Killed; exit 137", "lost", "killed", False),
        ("echo 'srun: error: execve(): solvr: No such file or directory'; exit 2", "error", "", False),
    ],
)
def test_a_launcher_that_ends_its_ranks(job, script, status, kind, hinted):
    outcome = attempt(job(command=["sh", "-c", script]))
    assert (outcome.status, outcome.kind, bool(outcome.hints)) == (status, kind, hinted)


def test_the_answer_to_our_own_kill_counts_for_nothing(job, reread):
    made = job(command=["sh", "-c", f"{LAST_WORDS}; sleep 60 & wait"], timeout=1, retry_if="killed")
    outcome = attempt(made)
    assert (outcome.status, outcome.kind, outcome.hints, outcome.log_tail) == ("crashed", "timeout", {}, "")
    assert gist(reread(made)) == gist(outcome)


@pytest.mark.parametrize(("key", "status"), [("crash_if", "crashed"), ("retry_if", "lost")])
def test_a_doomed_run_is_ended_and_reads_the_same_again(job, reread, key, status):
    keys = {"retry_if": "killed"} | {key: "res.* nan"}
    made = job(command=["sh", "-c", f"{LAST_WORDS}; echo residual nan; sleep 600 & wait"], **keys)
    outcome = attempt(made)
    assert gist(outcome) == (status, "declared", "its log says: residual nan", {}, {})
    assert "killed" in Path(made.folder, "run.log").read_text()
    assert gist(reread(made)) == gist(outcome)
    assert reread(made, **{key: None}).kind == "interrupted"


@pytest.mark.parametrize(
    ("body", "keys", "status", "without"),
    [
        ("print('DIVERGED'); return {'y': 1}", {"crash_if": "DIV"}, "crashed", "ok"),
        ("print('DIVERGED'); time.sleep(600)", {"crash_if": "DIV"}, "crashed", "lost"),
        ("raise RuntimeError('server busy')", {"retry_if": "server busy"}, "lost", "crashed"),
        ("busy = 1 / 0  # server busy", {"retry_if": "server busy"}, "crashed", "crashed"),
        ("return {'y': 1}", {"crash_unless": "THE END"}, "crashed", "ok"),
        ("print('THE END'); return {'y': 1}", {"crash_unless": "THE END"}, "ok", "ok"),
    ],
)
def test_rules_apply_to_a_function(function, reread, body, keys, status, without):
    made = function(body, **keys)
    outcome = attempt(made)
    assert outcome.status == status
    assert gist(reread(made)) == gist(outcome)
    freed = reread(made, **dict.fromkeys(keys))
    assert (freed.status, freed.outputs) == (without, {"y": 1} if without == "ok" else {})


def test_a_failure_in_the_log_outranks_a_rule_that_cannot_read(job):
    keys = {"command": ["sh", "-c", "echo DIVERGED; echo [1] > outputs.json"]}
    assert attempt(job(**keys, crash_if="DIV")).status == "crashed"
    assert attempt(job(**keys, crash_unless="THE END")).kind == "bad_output"


@given(
    st.lists(st.sampled_from(["a", "b", "é", "ab", "", "b a"]), max_size=60),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([r"^ab$", r"a\nb", r"\Aa", r"b\s*\Z", r"é\n(?!a\n)", r"^b a\né$", "é$"]),
    st.integers(1, 50),
)
def test_a_growing_log_searched_in_pieces_is_searched_as_a_whole(tmp_path_factory, lines, ending, pattern, step):
    path, content = tmp_path_factory.getbasetemp() / "growing", ending.join(lines).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_search, "_PIECE_BYTES", 7)
        patch.setattr(log_search, "_OVERLAP", 40)
        search = LogSearch(pattern, path)
        for size in range(0, len(content) + step, step):
            path.write_bytes(content[:size])
            search.advance()
        assert bool(search.finish()) == bool(re.search(pattern, path.read_text(), re.MULTILINE))
