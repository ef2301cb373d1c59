"""Importing into a study that has runs already."""

import pytest

from shoalmap import StudyError
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.tables import importing
from tests.app.tables.desk import CLEAN, RUNS, rows_of


def test_a_new_file_under_an_old_name_adds_replicates(desk):
    desk.add(CLEAN)
    desk.add("height,kind,sag\n0.25,steel,7\n")
    assert desk.runs() == [*RUNS, (0.25, "steel", "ok", {"sag": 7})]


def test_a_grown_file_adds_only_what_is_new_and_replicates_stay(desk):
    twice = CLEAN + "1500,steel,\n"
    assert desk.add(twice).startswith("Added 4 runs")
    assert desk.add(twice, "copy.csv").startswith("Added 0 runs")
    assert desk.add(twice + "1500,steel,\n0.25,steel,7\n").startswith("Added 2 runs")
    seeded = "height,kind,seed,sag\n9,alu,{},1\n"
    assert [desk.add(seeded.format(seed))[:7] for seed in (1, 2, 1)] == ["Added 1", "Added 1", "Added 0"]


def test_a_corrected_row_replaces_its_earlier_version(desk):
    desk.add(CLEAN)
    assert "set aside (row 4)" in desk.add(CLEAN.replace("1500,steel,", "1500,steel,3"))
    assert desk.runs() == [*RUNS[:2], (1500, "steel", "ok", {"sag": 3})]
    assert [row["status"] for row in rows_of(desk.export(set_aside=True))] == ["crashed"]


def test_a_new_column_completes_the_runs_that_it_belongs_to(desk):
    desk.add("height,kind,sag\n1,alu,2\n")
    desk.add("height,kind,sag,mass\n1,alu,2,3\n")
    assert desk.runs() == [(1, "alu", "ok", {"sag": 2, "mass": 3})]


def test_the_limit_on_runs_counts_those_already_there(desk, monkeypatch):
    monkeypatch.setattr(importing, "MAX_RUNS", 4)
    desk.add(CLEAN)
    with pytest.raises(StudyError, match="would make 5 runs"):
        desk.add(CLEAN + "7,alu,1\n8,alu,1\n")
    assert desk.runs() == RUNS


def test_a_lost_row_is_not_added_again_once_its_run_has_been_made(desk):
    lost = "height,kind,status\n1,alu,lost\n"
    desk.add(lost)
    with Ledger.writing(desk.file.results) as ledger:
        ledger.update([Record({"height": 1.0, "kind": "alu"}, 7, Outcome(Status.CRASHED), id=1, attempt=1)])
    assert desk.add(lost).startswith("Added 0 runs")


def test_two_tables_that_number_their_own_rows_are_replicates(desk):
    for day, sag in enumerate((2, 3)):
        desk.add(f"run,height,kind,status,sag\n1,1,alu,ok,{sag}\n", f"day {day}.csv")
    assert [run[3] for run in desk.runs()] == [{"sag": 2}, {"sag": 3}]
