import csv
import io
import re
import subprocess
import sys
from dataclasses import replace

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from shoalmap import StudyError, load
from shoalmap.study.ledger.corrections import correction_of
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import load_study
from shoalmap.study.tables.cells import guard, unguard
from shoalmap.tables import asking, exporting, importing, predicting

INPUTS = {"height": {"low": 0, "high": 2000, "unit": "m"}, "kind": {"choices": ["steel", "alu"]}}
CLEAN = "height,kind,sag\n0.25,steel,1234.5\n1.125,alu,-0.004\n1500,steel,\n"
RUNS = [(0.25, "steel", "ok", {"sag": 1234.5}), (1.125, "alu", "ok", {"sag": -0.004}), (1500, "steel", "crashed", {})]


class Desk:
    """A study worked by hand."""

    def __init__(self, folder, **keys):
        folder.mkdir(exist_ok=True)
        self.folder, self.path = folder, folder / "study.yaml"
        self.path.write_text(yaml.safe_dump({"inputs": INPUTS, "limits": {"sag": {"max": 5}}} | keys))
        self.file = load_study(self.path)

    def save(self, content, name="runs.csv"):
        path = self.folder / name
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def add(self, content, name="runs.csv", **options):
        return importing.import_runs(self.file, self.save(content, name), **options)

    def runs(self):
        return [(*run.point.values(), run.outcome.status, run.outcome.outputs) for run in load(self.path).runs]

    def export(self, **options):
        exporting.export_runs(load(self.path), stream := io.StringIO(), **options)
        return stream.getvalue()

    def ask(self, count, **options):
        asking.ask_points(self.file, count, stream := io.StringIO(), **options)
        return rows_of(stream.getvalue())


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def text_of(rows):
    writer = csv.DictWriter(stream := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    tab = book.create_sheet("tests")
    for row in rows:
        tab.append(row)
    return book


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        '"Height" tests, 2024\n\n' + CLEAN,
        "sep=;\nheight;kind;sag\n0,25;steel;1.234,5\n1,125;alu;-0,004\n1500;steel;\n",
        "height;kind;sag\n0,25;steel;1\xa0234,5\n1,125;alu;\u22120,004\n1 500;steel;#N/A\n",
        'height,kind,sag\n.25,steel,"1,234.5"\n1.125,alu,-4.0D-03\n1.5e3,steel,NaN\n',
        'SAG [mm], Kind ,"Height\n(m)"\n1234.5,Steel,0.25\n\n-0.004, ALU ,1.125\ndiverged,steel,1500\n',
        "# height,kind,sag\n[m],,[mm]\n0.25,steel,1234.5\n# a pause\n1.125,alu,-0.004\n1500,steel\n",
        CLEAN.replace("1500", "height,kind,sag\n1500"),
        ",case,height,kind,sag,notes,date\n0,7,0.25,steel,1234.5,,1.2.24\n1,8,1.125,alu,-0.004,hm,\n2,9,1500,steel,,,\n",
        "height,kind,sag,Status\n0.25,steel,1234.5,Success\n1.125,alu,-0.004,\n1500,steel,,FAILED\n",
        "height,kind,sag,crashed\n0.25,steel,1234.5,0\n1.125,alu,-0.004,0\n1500,steel,,1\n",
        "height,kind,sag,note\n0.25,steel,1234.5,20 °C\n1.125,alu,-0.004,\n1500,steel,,\n".encode("cp1252"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_runs(desk, content):
    desk.add(content)
    assert desk.runs() == RUNS


def test_the_table_is_found_in_a_workbook(desk):
    rows = [["Title"], [], [None, "Height (m)", "kind", "sag"], [None, 0.25, "steel", 1234.5, None, "aside"], []]
    said = desk.add(workbook(*rows, [None, 1.125, "alu", "-0,004"], [None, 1500, "steel"]), "runs.XLSX")
    assert desk.runs() == RUNS
    assert "sheet 'tests'" in said and "1 row read as crashed" in said and "(row 7)" in said


def test_a_formula_that_was_never_worked_out_is_not_a_crash(desk):
    with pytest.raises(StudyError, match=r"row 2, column 'sag': found '=A2\*2'"):
        desk.add(workbook(["height", "kind", "sag"], [1, "alu", "=A2*2"]), "runs.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "ca. 3,alu,1\n", "row 5, column 'height': found 'ca. 3'"),
        (CLEAN + ",alu,1\n", "row 5, column 'height': it is empty"),
        (CLEAN + "nan,alu,1\n", "row 5, column 'height': found nan"),
        (CLEAN + "1_0,alu,1\n", "row 5, column 'height': found '1_0'"),
        (CLEAN + "3,oak,1\n", "row 5, column 'kind': found 'oak'"),
        (CLEAN + "3,alu,#REF!\n", "row 5, column 'sag': found '#REF!'"),
        (CLEAN + '"1,234",alu,1\n', "row 5, column 'height': '1,234' could be 1234 or 1.234"),
        ("height;kind;sag\n1.234;alu;1\n", "'1.234' could be 1234 or 1.234"),
        ("height;kind;sag\n0,5;alu;1\n1.234;alu;1\n", "row 3, column 'height': '1.234' could be"),
        (CLEAN + "0,5,alu,1\n", "row 5 has 4 cells, and the header has 3"),
        (CLEAN + '3,alu,"1\n4,alu,2\n', "row 5: unexpected end of data"),
        ("height,kind,sag,mass\n1,alu,2,3\n2,alu,2", "row 3, column 'mass': the row ends before"),
        (CLEAN.replace("height", "height (mm)"), "is in mm, and the study has it in m"),
        (CLEAN.replace("sag\n", "sag\n[mm],,\n"), "is in mm, and the study has it in m"),
        (CLEAN.replace("height", "hieght"), "no column is named 'height'; row 1 has 'hieght'"),
        (CLEAN.replace("sag", "sagg"), "no column is named 'sag'.*Did you mean 'sagg'"),
        ("height,kind,sag,Height\n1,alu,2,3\n", "columns 1 .* and 4 .* are both 'height'"),
        ("height,kind,sag,status\n1,alu,2,0\n", "row 2, column 'status': found '0'"),
        ("height,kind,sag,seed\n1,alu,2,0.5\n", "row 2, column 'seed'"),
        ("height,kind,sag\n", "no rows below the header"),
        ("", "found no header"),
        (CLEAN.encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_names_its_fault_and_adds_nothing(desk, content, message):
    with pytest.raises(StudyError, match=message):
        desk.add(content)
    assert desk.runs() == []


@pytest.mark.parametrize(("name", "message"), [("runs.xlsx", "not an Excel workbook"), ("runs.xls", "Save it as")])
def test_a_file_of_another_kind_is_refused(desk, name, message):
    with pytest.raises(StudyError, match=message):
        desk.add(CLEAN, name)


def test_only_outputs_that_the_study_names_make_a_crash(desk):
    desk.add("height,kind,sag,mass,status\n1,alu,2,,\n2,alu,2,NaN,\n3,alu,inf,7,\n4,alu,,7,ok\n5,alu,2,7,crashed\n")
    assert [run[2] for run in desk.runs()] == ["ok", "ok", "crashed", "ok", "crashed"]


def test_a_study_that_names_no_output_takes_the_columns_of_numbers(tmp_path):
    desk = Desk(tmp_path, limits={})
    with pytest.raises(StudyError, match="nothing says whether row 2 ran"):
        desk.add("height,kind,notes\n1,alu,\n")
    with pytest.raises(StudyError, match=r"row 3, column 'y'.*may or may not have crashed"):
        desk.add("height,kind,y,z\n1,alu,2,3\n2,alu,,3\n")
    desk.add("id,height,kind,y,notes\n1,1,alu,2,\n2,2,alu,,odd\n")
    assert desk.runs() == [(1, "alu", "ok", {"y": 2}), (2, "alu", "crashed", {})]


def test_one_column_may_show_what_anothers_commas_mean(desk):
    desk.add('height,kind,sag,mass\n0.5,alu,"1,234.5","1,500"\n')
    assert desk.runs() == [(0.5, "alu", "ok", {"sag": 1234.5, "mass": 1500})]


def test_a_new_file_under_an_old_name_adds_replicates(desk):
    desk.add(CLEAN)
    desk.add("height,kind,sag\n0.25,steel,7\n")
    assert desk.runs() == [*RUNS, (0.25, "steel", "ok", {"sag": 7})]


def test_names_that_differ_only_in_case_keep_their_own_columns(tmp_path):
    desk = Desk(tmp_path, inputs={"T": {"low": 0, "high": 9}, "t": {"low": 0, "high": 9}})
    desk.add("t (s),T,sag\n1,2,3\n")
    assert load(desk.path).runs[0].point == {"t": 1, "T": 2}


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


@pytest.fixture
def varied(tmp_path):
    keys = {
        "inputs": INPUTS | {"kind": {"choices": ["-x", "=1+1", 2.5]}, "g": {"value": -9.81}},
        "simulator": {"command": ["solve"], "plausible": {"sag": {"max": 100}}},
    }
    outcomes = [
        Outcome(Status.OK, "", {"sag": -1 / 3, "height": 1.125, "@seed": 1e-300, "seed": 4.0, "mass (kg)": 2.0}),
        Outcome(Status.OK, "", {"sag": 1e9}),
        Outcome(Status.CRASHED, '=HYPERLINK("x");-2\r+3\n"é", \'=4'),
        Outcome(Status.CRASHED, "a\rb"),
        Outcome(Status.LOST, "-9"),
        Outcome(Status.ERROR, "'quoted'"),
        Outcome(Status.PENDING),
    ]
    desk = Desk(tmp_path / "first", **keys)
    with Ledger.writing(desk.file.results) as ledger:
        ledger.add(
            Record({"g": -9.81, "height": (at + 1) / 7, "kind": ["-x", "=1+1", 2.5][at % 3]}, 2**31 - at, outcome)
            for at, outcome in enumerate(outcomes)
        )
    return desk, Desk(tmp_path / "second", **keys)


def test_export_then_import_loses_nothing(varied):
    first, second = varied
    second.add(first.export())
    assert second.export() == first.export()
    assert load(second.path).rows() == load(first.path).rows()


def test_an_export_adds_nothing_to_its_own_study_even_when_rounded(varied):
    desk, _ = varied
    rounded = re.sub(r"\d\.\d{10,}", lambda found: f"{float(found[0]):.6g}", desk.export())
    assert rounded != desk.export()
    assert [desk.add(text)[:7] for text in (desk.export(), rounded)] == ["Added 0"] * 2


def test_a_later_export_finishes_the_runs_that_were_pending(varied):
    first, second = varied
    second.add(first.export())
    second.add(first.export().replace("pending,,", "ok,,2.5"))
    assert [run[-2] for run in second.runs()] == ["ok", *["crashed"] * 3, "lost", "error", "ok"]


def test_a_lost_row_is_not_added_again_once_its_run_has_been_made(desk):
    lost = "height,kind,status\n1,alu,lost\n"
    desk.add(lost)
    with Ledger.writing(desk.file.results) as ledger:
        ledger.update([Record({"height": 1.0, "kind": "alu"}, 7, Outcome(Status.CRASHED), id=1, attempt=1)])
    assert desk.add(lost).startswith("Added 0 runs")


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


def test_two_tables_that_number_their_own_rows_are_replicates(desk):
    for day, sag in enumerate((2, 3)):
        desk.add(f"run,height,kind,status,sag\n1,1,alu,ok,{sag}\n", f"day {day}.csv")
    assert [run[3] for run in desk.runs()] == [{"sag": 2}, {"sag": 3}]


@pytest.mark.parametrize(
    "content",
    [
        ",number,value,duration,params_height,params_kind,state\n0,0,2,0 days 00:00:01,1,alu,COMPLETE\n"
        "1,1,,0 days 00:00:01,2,alu,FAIL\n2,2,9,0 days 00:00:01,3,alu,PRUNED\n3,3,,,,,WAITING\n",
        "number,values_sag,params_height,params_kind,state\n0,2,1,alu,COMPLETE\n1,,2,alu,FAIL\n2,,,,RUNNING\n",
        "trial_index,arm_name,trial_status,generation_node,sag,height,kind\n0,0_0,COMPLETED,Sobol,2,1,alu\n"
        "1,1_0,FAILED,Sobol,,2,alu\n2,2_0,EARLY_STOPPED,MBM,9,3,alu\n3,3_0,ABANDONED,MBM,,4,alu\n"
        "4,4_0,RUNNING,MBM,1,5,alu\n",
        "%eval_id,interface,height,kind,sag\n1,0,1,alu,2\n2,0,2,alu,nan\n",
        "height,kind,sag,exit code\n1,alu,2,0\n2,alu,,139\n",
        "height,kind,sag,is_converged,timed out\n1,alu,2,1.0,no\n2,alu,,1.0,yes\n",
    ],
    ids=["Optuna", "Optuna with names", "Ax", "Dakota", "exit codes", "two flags"],
)
def test_other_tools_tables(tmp_path, content):
    desk = Desk(tmp_path, limits={}, minimize="sag")
    desk.add(content)
    assert desk.runs() == [(1, "alu", "ok", {"sag": 2}), (2, "alu", "crashed", {})]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("outcome", "10"),
        ("outcome", "11"),
        ("run status", "02"),
        ("valid", ["TRUE", "FALSE"]),
        ("flag", "01"),
        ("verdict", ["pass", "fail"]),
        ("state", ["COMPLETE", "ODD"]),
        ("trial_status", ["good", "bad"]),
    ],
)
def test_a_column_that_may_be_a_status_is_refused(desk, name, cells):
    with pytest.raises(StudyError, match=f"column '{name}'"):
        desk.add(f"height,kind,sag,{name}\n1,alu,2,{cells[0]}\n2,alu,3,{cells[1]}\n")


def test_no_text_in_an_export_starts_a_formula(varied):
    text = varied[0].export()
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
        starts = {cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))}
        assert starts <= {"-9.81", str(-1 / 3)}


@given(st.text("'\"=+-@;\t\r\n a1"))
def test_the_guard_can_be_undone(text):
    assert unguard(guard(text)) == text


def test_export_loads_neither_pandas_nor_the_models(desk):
    desk.add(CLEAN)
    script = (
        "import sys, shoalmap.tables.exporting as e, shoalmap.study.spec.loading as s;"
        f"e.export_runs(e.Results(s.load_study({str(desk.path)!r})), sys.stdout);"
        "assert not {'pandas', 'scipy', 'numpy'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).returncode == 0


def test_predict_gives_the_learners_answers_across_blocks(desk, monkeypatch):
    monkeypatch.setattr(predicting, "_BLOCK", 2)
    desk.add(CLEAN)
    results, stream = load(desk.path), io.StringIO()
    points = desk.save("Kind;Height;note\nalu;0,5;x\nsteel;1,5\nALU;1,125\nalu;7\nalu;1,250\n", "points.csv")
    predicting.predict_points(results, points, stream, confidence=0.9)
    rows = rows_of(stream.getvalue())
    assert [float(row["height"]) for row in rows] == [0.5, 1.5, 1.125, 7, 1.25]
    expected = results.predict([{"height": float(row["height"]), "kind": row["kind"]} for row in rows], 0.9)
    assert list(rows[0]) == ["height", "kind", *expected]
    assert [float(row["p_runs"]) for row in rows] == pytest.approx(expected["p_runs"].tolist())


def test_predict_writes_nothing_if_a_late_row_is_bad(desk, monkeypatch):
    monkeypatch.setattr(predicting, "_BLOCK", 2)
    desk.add(CLEAN)
    with pytest.raises(StudyError, match="row 5, column 'height': found inf"):
        predicting.predict_points(load(desk.path), desk.save(CLEAN + "inf,alu,\n"), stream := io.StringIO())
    assert stream.getvalue() == ""


def test_points_asked_for_stay_pending_until_imported(desk):
    first, second = desk.ask(3), desk.ask(2)
    assert len({row["height"] for row in first + second}) == 5
    assert desk.add(text_of(first)).startswith("Added 0 runs")
    first[0] |= {"height": round(float(first[0]["height"]), -1), "sag": 1}
    first[1] |= {"status": "crashed"}
    assert "1 row still pending" in desk.add(text_of(first))
    assert [run[2] for run in desk.runs()] == ["ok", "crashed"]
    assert [str(point["height"]) for point in load(desk.path).asked] == [row["height"] for row in [first[2], *second]]


def test_afresh_forgets_what_was_asked(desk):
    assert desk.ask(3) == desk.ask(3, afresh=True)
    assert len(load(desk.path).asked) == 3


def test_unfinished_runs_are_not_asked_for_again(tmp_path):
    desk = Desk(tmp_path, inputs={"kind": {"choices": ["a", "b", "c"]}})
    desk.add("kind,status\na,lost\nb,error\n")
    assert [row["kind"] for row in desk.ask(3)] == ["c"]


def test_replicates_get_a_row_and_a_seed_each(tmp_path):
    desk = Desk(tmp_path, replicates=3)
    rows = desk.ask(2) + desk.ask(1)
    assert len({row["seed"] for row in rows}) == 9 and len({row["height"] for row in rows}) == 3
    assert desk.add(text_of([row | {"sag": 1} for row in rows])).startswith("Added 9 runs")
    assert load(desk.path).asked == []


def test_safe_points_are_safe_and_not_recorded(desk):
    with pytest.raises(StudyError, match="no finished runs"):
        desk.ask(3, safe=0.9)
    desk.add(
        "height,kind,sag\n" + "".join(f"{h},{k},{h / 200}\n" for h in range(0, 2001, 200) for k in ("alu", "steel"))
    )
    heights = [float(row["height"]) for row in desk.ask(5, safe=0.9)]
    assert len(heights) == 5 and max(heights) <= 1000
    assert load(desk.path).asked == []
