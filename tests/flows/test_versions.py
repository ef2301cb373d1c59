"""A changed simulator never mixes silently with old results, and a mended read rule simulates nothing."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import shoalmap
from shoalmap import StudyError


def test_old_runs_are_kept_or_set_aside_only_when_the_user_says(tally_study):
    study = tally_study(budget=4)
    first = study.run().runs
    script = study.folder / "solver.sh"
    original = script.read_text()

    script.write_text(original + "# finer mesh\n")
    study.edit(simulator={"env": {"MESH": "fine"}})
    with pytest.raises(StudyError, match=r"changed \(solver.sh, simulator.env\), and 4 runs.*--old-runs keep"):
        study.run()
    assert study.load().runs == first

    results = study.run(old_runs="set-aside")
    assert [run.id for run in results.set_aside] == [1, 2, 3, 4]
    assert [run.id for run in results.sync.told] == [5, 6, 7, 8]

    script.write_text(original)
    study.edit(simulator={"env": {}})
    assert study.run(old_runs="set-aside").runs == first

    script.write_text(original + "# a comment\n")
    assert study.run(old_runs="keep").runs == study.run().runs == first
    assert study.seeds("started").total() == 8


def test_reading_rules_are_mended_without_simulating(tally_study, tmp_path):
    study = tally_study(simulator={"read": {"y": {"after": "why ="}}})
    with pytest.raises(StudyError, match=r"none of the first 6 runs succeeded.*missing output y"):
        study.run()

    study.edit(simulator={"read": {"y": {"after": "y ="}}})
    study.run()
    study.assert_exact(6)

    study.edit(simulator={"read": {"y": {"after": "typo"}}})
    with pytest.raises(StudyError, match="fails on every run that had succeeded"):
        study.run()
    study.assert_exact(6)

    study.folder.rename(tmp_path / "moved")
    study.path, study.results = tmp_path / "moved/study.yaml", tmp_path / "moved/study.results"
    study.edit(simulator={"read": {"y": {"after": "y ="}, "again": {"regex": "= (.*)"}}}, limits={"again": {"max": 1}})
    good = [run for run in study.run().runs if run.outcome.status == "ok"]
    assert good
    assert all(run.outcome.outputs["again"] == run.point["x"] for run in good)

    shutil.rmtree(good[0].folder(study.results))
    study.edit(simulator={"crash_if": "never"})
    with pytest.raises(StudyError, match="1 runs cannot be read again"):
        study.run()
    assert study.seeds("started").total() == 6


def test_a_set_up_that_was_mended_elsewhere_can_start_afresh(tally_study):
    study = tally_study(budget=4)
    (study.tally / "fault").write_text("exit 5")
    with pytest.raises(StudyError, match="--old-runs set-aside"):
        study.run()
    (study.tally / "fault").unlink()
    for _ in range(2):
        assert study.run(old_runs="set-aside").summary().set_aside == 4
        study.assert_exact(4)


def test_a_longer_timeout_runs_again_only_what_timed_out(tally_study):
    study = tally_study(simulator={"timeout": 2}, budget=4)
    (study.tally / "fault").write_text('mkdir "$2/once" && sleep 60')
    assert study.run().summary().crashes_by_cause["timeout after 2 s"] == 1
    study.edit(simulator={"timeout": 60})
    study.run()
    study.assert_exact(4)


def test_a_study_of_the_first_release_resumes_and_its_runs_are_read_again(tmp_path, cli, monkeypatch):
    """That release read 2 for 350, called a whole table cut off, and called an MPI abort lost."""
    files = json.loads(Path(__file__).with_name("study_of_release_0_1.json").read_text())
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    sqlite3.connect(tmp_path / "study.results/ledger.sqlite").executescript(files["ledger.sql"]).connection.close()
    monkeypatch.setenv("TALLY", str(tmp_path / "tally"))

    said = cli("run", "study.yaml", "--untracked").stderr
    assert "Read 5 finished runs again, since an earlier shoalmap read them: 3 changed." in said
    runs = shoalmap.load(tmp_path / "study.yaml").runs
    assert {run.point["x"]: run.outcome.outputs.get("heat", run.outcome.status) for run in runs} == {
        1: 350,
        2: 360,
        3: "crashed",
        4: 370,
        5: "crashed",
    }
    assert "again" not in cli("run", "study.yaml", "--untracked").stderr
    assert not (tmp_path / "tally").exists()


def test_hidden_files_count_but_not_those_of_tools_and_not_against_a_study_that_never_knew_them(tally_study, cli):
    study = tally_study(budget=4)
    case = study.folder / "case"
    (case / ".git").mkdir(parents=True)
    (case / ".spiceinit").write_text("set ngbehavior=hs")
    study.edit(simulator={"files": ["case"]})
    study.run()
    with closing(sqlite3.connect(study.results / "ledger.sqlite")) as ledger, ledger:
        # As the first release stored it.
        ledger.execute("UPDATE notes SET value = json_remove(value, '$[0].hidden') WHERE name = 'simulators'")
    study.run()

    for name in (".git/index", ".gitignore", ".deck.cir.swp", ".DS_Store"):
        (case / name).write_text("new")
    study.run()
    (case / ".spiceinit").write_text("set ngbehavior=ps")
    assert "case/.spiceinit" in cli("status", str(study.path)).stdout
    with pytest.raises(StudyError, match=r"changed \(case/.spiceinit\)"):
        study.run()
    study.assert_exact(4)
