"""An export holds every run, as text, and can be imported again."""

import csv
import io
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalmap import load
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.tables.cells import guard, unguard
from tests.app.tables.desk import CLEAN, INPUTS, Desk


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
