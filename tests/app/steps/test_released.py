"""Each later step, through the command line, on a study that the first release ran."""

import csv
import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

import shoalmap
from shoalmap.cli import app


@pytest.fixture
def command(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "study.results").mkdir()
    with closing(sqlite3.connect(tmp_path / "study.results/ledger.sqlite")) as ledger:
        ledger.executescript((tmp_path / "ledger.sql").read_text())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    # The report is tested elsewhere, and would take most of the time here.
    monkeypatch.setattr("shoalmap.results.Results.report", lambda self: "")

    def call(line):
        name, *options = line.split()
        done = CliRunner().invoke(app, [name, "study.yaml", *options], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return call


def edit(old, new):
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace(old, new))


def test_questions_that_need_no_new_run(command):
    assert "16 of 16 runs, 12 ok, 4 crashed" in command("status --watch")
    assert "This agrees with the record of run 2." in command("check --run 2")
    indices = json.loads(command("sensitivity CL --json"))["CL"]["indices"]
    assert indices["alpha"]["total"] > 3 * indices["camber"]["total"]
    box = json.loads(command("box --json --confidence 0.8"))
    (least_alpha, most_alpha), (least_camber, most_camber) = box.values()
    # The true borders are at 0.5 and 16, and sixteen runs place the second only roughly.
    assert 0.49 < 0.11 * least_alpha + 10 * least_camber < 0.6 and 12 < most_alpha + 100 * most_camber < 17

    edit("budget", "maximize: CL / CD\nbudget")
    first, *_ = csv.DictReader(io.StringIO(command("export --durations")))
    assert float(first["CL / CD"]) == float(first["CL"]) / float(first["CD"]) and float(first["run_seconds"]) > 0
    assert "Best design: run 2" in command("status")
    command("amend 2 --set-aside")
    assert "Best design: run 7" in command("status")
    command("amend 2 --restore")
    assert "Best design: run 2" in command("status")


def test_new_runs_leave_the_old_ones_as_they_were(command):
    before = shoalmap.load("study.yaml").runs
    edit("simulator:", "  roughness: {low: 1, high: 2, was: 1}\nkeep_files: []\nsimulator:")
    old = ",".join(map(str, before[0].point.values()))
    Path("designs.csv").write_text(f"alpha,camber,roughness\n{old},1\n{old},2\n")
    assert "17 runs, 13 ok, 4 crashed" in command("run --points designs.csv --untracked")
    after = shoalmap.load("study.yaml")
    assert [run.outcome for run in after.runs[:16]] == [run.outcome for run in before]
    assert len(after.learner.history) == 17
    assert after.runs[16].outcome.outputs["CD"] == pytest.approx(before[0].outcome.outputs["CD"] + 0.008)
    assert [path.name for path in Path("study.results/runs").iterdir()] == ["00017"]
    assert Path("study.results/runs/00017/repeat.sh").exists()
