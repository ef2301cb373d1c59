"""One writer for each results folder, among machines whose locks do not see each other."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from benchmarks.nodes import node_with_local_locks
from shoalmap.study.ledger import lock
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.lock import StudyBusy, hold, holder

WRITER = """
import sys
from pathlib import Path
from shoalmap.study.ledger.lock import hold
with hold(Path(sys.argv[1])) as confirm:
    print("held", flush=True)
    input()
    confirm()
"""
# The second note is too large for SQLite's cache, so it reaches the file before its transaction ends.
LEDGER_WRITER = """
import sys
from pathlib import Path
from shoalmap.study.ledger.ledger import Ledger
with Ledger.writing(Path(sys.argv[1])) as ledger:
    ledger.set_note("first", 1)
    with ledger.transaction():
        ledger.set_note("second", "x" * 10**7)
        print("writing", flush=True)
        input()
"""


@pytest.fixture
def elsewhere(tmp_path, needs):
    """Start a script on another node, and wait for its first line. Also gives the shared folder."""
    needs("bindfs", "unshare", root=True)
    shared = tmp_path / "shared"
    shared.mkdir()
    with ExitStack() as resources:
        node = resources.enter_context(node_with_local_locks("node9", tmp_path, shared))

        def start(script):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = resources.enter_context(subprocess.Popen([*node, sys.executable, "-c", script, shared], **pipes))
            resources.callback(process.kill)
            assert process.stdout.readline(), process.stderr.read()
            return process

        yield start, shared


def test_a_writer_on_another_node_is_seen_and_its_copy_is_not_busy_for_ever(elsewhere, tmp_path, monkeypatch):
    start, shared = elsewhere
    writer = start(WRITER)
    assert "on node9" in holder(shared)
    with pytest.raises(StudyBusy, match=r"held by process \d+ of \w+ on node9"), hold(shared):
        pass
    monkeypatch.setattr(lock, "SILENT_SECONDS", 0.5)
    with hold(shutil.copytree(shared, tmp_path / "copy")):
        pass
    assert writer.communicate(b"\n")[1] == b""
    assert holder(shared) is None


def test_a_silent_writer_is_taken_over_and_learns_of_it_when_it_wakes(elsewhere, monkeypatch):
    start, shared = elsewhere
    writer = start(f"import shoalmap.study.heartbeat as h; h.BEAT_SECONDS = 1000{WRITER}")
    monkeypatch.setattr(lock, "SILENT_SECONDS", 0.5)
    with hold(shared) as confirm:
        assert b"was taken over" in writer.communicate(b"\n")[1]
        confirm()


def test_a_killed_writer_on_this_machine_costs_no_wait(tmp_path, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        writer.kill()
    assert holder(tmp_path) is None
    monkeypatch.setattr(lock, "changes_within", lambda *_: pytest.fail("it waited"))
    with hold(tmp_path):
        assert len(list((tmp_path / "holders").iterdir())) == 1


def test_a_reader_does_not_undo_a_write_on_another_node(elsewhere):
    start, shared = elsewhere
    writer = start(LEDGER_WRITER)
    assert (shared / "ledger.sqlite-journal").exists()
    with Ledger.reading(shared) as ledger:
        assert (ledger.note("first"), ledger.note("second")) == (1, None)
    assert writer.communicate(b"\n")[1] == b""
    with Ledger.reading(shared) as ledger:
        assert len(ledger.note("second")) == 10**7


def test_a_user_with_no_name_can_hold_a_study(tmp_path, monkeypatch):
    """As in a container that is started with --user."""
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    with hold(tmp_path):
        assert f"of {os.getuid()} on" in holder(tmp_path)
