"""Correcting runs through an edited export."""

from dataclasses import replace

import pytest

from shoalmap import StudyError, load
from shoalmap.study.ledger.corrections import correction_of
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from tests.app.tables.desk import INPUTS, Desk, rows_of, text_of


def simulate(desk, *, scale=1.0, shift=0.0, count=6):
    """Runs as `run` would leave them. The last one crashed."""
    heights = [100 * at / 7 + shift for at in range(1, count + 1)]
    outcomes = [Outcome(Status.OK, "", {"sag": scale * height / 37, "mass": height / 3}) for height in heights[1:]]
    outcomes.append(Outcome(Status.CRASHED, "exit code 3", kind=Kind.EXIT))
    with Ledger.writing(desk.file.results) as ledger:
        ledger.add(
            Record({"height": height, "kind": "alu"}, 1234567891 + 99991 * at, outcome, attempt=1, simulator=0)
            for at, (height, outcome) in enumerate(zip(heights, outcomes, strict=True))
        )
    return rows_of(desk.export())


def as_formatted(rows, spec):
    numbers = ("height", "sag", "mass")
    return [row | {name: row[name] and format(float(row[name]), spec) for name in numbers} for row in rows]


RESAVED = {
    "as it was": lambda rows: rows,
    "sorted": lambda rows: rows[::-1],
    "filtered": lambda rows: rows[1:3],
    "six digits": lambda rows: [row | {"seed": f"{int(row['seed']):.5E}"} for row in as_formatted(rows, ".6g")],
    "two decimals": lambda rows: as_formatted(rows, ".2f"),
    "scientific": lambda rows: as_formatted(rows, ".2E"),
    "columns reversed": lambda rows: [dict(reversed(row.items())) for row in rows],
    "no seeds": lambda rows: [{name: row[name] for name in row if name not in ("seed", "cause")} for row in rows],
    "thousands": lambda rows: [row | {"seed": f"{int(row['seed']):,}"} for row in rows],
    "pasted twice": lambda rows: rows + rows,
}


@pytest.mark.parametrize("resave", RESAVED)
@pytest.mark.parametrize(
    "change", [{"status": "crashed", "sag": "", "mass": ""}, {"sag": "4.5"}, {"height": "3.5"}, {"mass": ""}], ids=str
)
def test_an_edited_export_corrects_its_run_alone_and_can_be_taken_back(desk, resave, change):
    rows = simulate(desk)
    expected = [rows[0], rows[1] | change, *rows[2:]]
    edited = text_of(RESAVED[resave](expected))
    assert "1 row used to correct a run" in desk.add(edited)
    assert rows_of(desk.export()) == expected
    assert "correct" not in desk.add(edited)
    [earlier] = load(desk.path).set_aside
    assert (earlier.id, earlier.point["height"]) == (7, float(rows[1]["height"]))
    desk.add(desk.export(set_aside=True))
    assert rows_of(desk.export()) == rows


@pytest.mark.parametrize("numbered", [True, False])
def test_runs_gain_an_input_and_an_output(tmp_path, numbered):
    rows = simulate(Desk(tmp_path))
    desk = Desk(tmp_path, inputs=INPUTS | {"n": {"low": 4, "high": 12}})
    assert "6 rows already in the study" in desk.add(desk.export())
    more = [row | {"n": "9.0", "ratio": row["sag"] and "0.5"} for row in rows]
    given = [row | {"ratio": row["ratio"] or "#VALUE!", "run": row["run"] * numbered} for row in more]
    desk.add(text_of(given))
    assert rows_of(desk.export()) == more
    assert load(desk.path).set_aside == []


def test_a_column_inserted_among_the_inputs_is_an_output_but_a_former_input_is_not(tmp_path):
    rows = simulate(Desk(tmp_path))
    desk = Desk(tmp_path, inputs={"kind": INPUTS["kind"]})
    desk.add(text_of([{"run": row["run"], "ratio": 2} | row for row in rows]))
    assert rows_of(desk.export()) == [row | {"ratio": "2.0"} for row in rows]


def test_what_the_user_said_outlasts_reading_the_folder_again_but_not_a_new_attempt(desk):
    rows = [row | {"ratio": 2} for row in simulate(desk)]
    rows[0] |= {"status": "crashed", "cause": "wrong branch"}
    desk.add(text_of(rows))
    read = Outcome(Status.OK, "", {"sag": 1.0})
    with Ledger.writing(desk.file.results) as ledger:
        ledger.update(replace(run, outcome=read) for run in ledger.records())
        first, second, *_ = ledger.records()
        assert (first.outcome.status, first.outcome.cause, first.outcome.kind) == (
            "crashed",
            "wrong branch",
            "declared",
        )
        assert (second.outcome.outputs, correction_of(second).status) == ({"sag": 1, "ratio": 2}, None)
        ledger.update([replace(first, attempt=2, outcome=read)])
        assert ledger.records()[0].outcome == read


def test_a_row_marked_lost_is_run_again_but_a_stale_pending_row_changes_nothing(desk):
    rows = simulate(desk)
    said = desk.add(text_of([rows[0] | {"status": "pending", "sag": "", "mass": ""}, rows[5] | {"status": "lost"}]))
    assert "1 row without a result" in said
    assert [run[2] for run in desk.runs()] == [*["ok"] * 5, "lost"]


@pytest.mark.parametrize("other", [{"shift": 0.5}, {"scale": 2}, {"scale": 2, "shift": 0.5}], ids=str)
def test_another_studys_export_never_overwrites(tmp_path, other):
    desk = Desk(tmp_path / "ours")
    ours, theirs = simulate(desk), text_of(simulate(Desk(tmp_path / "theirs"), **other))
    if "shift" not in other:
        with pytest.raises(StudyError, match=r"may be another study's export.*--correct.*--add"):
            desk.add(theirs)
    desk.add(theirs, is_own=None if "shift" in other else False)
    now = rows_of(desk.export())
    assert now[:6] == ours and len(now) == (12 if "shift" in other else 11)


@pytest.mark.parametrize("name", ["sag", "height"])
def test_a_whole_column_is_corrected_only_on_the_users_word(desk, name):
    rows = [row | {name: row[name] and str(float(row[name]) * 10)} for row in simulate(desk)[:5]]
    with pytest.raises(StudyError, match="--correct"):
        desk.add(text_of(rows))
    desk.add(text_of(rows), is_own=True)
    assert rows_of(desk.export())[:5] == rows


def test_a_copied_row_is_a_new_run_unless_it_contradicts_the_first(desk):
    rows = simulate(desk)
    with pytest.raises(StudyError, match="rows 2 and 8 are both run 1"):
        desk.add(text_of([*rows, rows[0] | {"sag": 3}]))
    assert desk.add(text_of([rows[0] | {"height": 5, "sag": 3}, *rows])).startswith("Added 1 run ")
    assert rows_of(desk.export())[:6] == rows
