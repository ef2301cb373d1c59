import io
import math

import pytest

from shoalmap import Learner, StudyError
from shoalmap.tables.asking import ask_points

INPUTS = {"x": {"low": 0, "high": 4}, "metal": {"choices": ["steel", "alu"]}}
RUNS = "alpha,camber,CL,CD,status\n2,0.02,0.5,0.01,ok\n4,0.02,0.9,0.03,ok\n6,0.02,1,0,ok\n14,0.05,,,crashed\n"


def outputs_told(outputs, **keys):
    learner = Learner(inputs=INPUTS, **keys)
    learner.tell({"x": 2, "metal": "alu"}, outputs)
    return {name: values[0] for name, values in learner.history.outputs.items()} if learner.history.ran[0] else None


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("a / b + x", 3.5),
        ("max(a, b) ** 2 * pi", 36 * math.pi),
        ("`max stress` - later", 4),
        ("a + 10 * (x > 1 and b < 5)", 16),
        ("a * (2 if metal == 'steel' else 7)", 42),
        ("min * 2", 2),
    ],
)
def test_formulas(formula, value):
    given = {"a": 6, "b": 4, "max stress": 9, "min": 1}
    assert outputs_told(given, derive={"y": formula, "later": "a - 1"})["y"] == pytest.approx(value)


def test_an_output_that_is_named_like_a_formula_is_used_as_it_is():
    assert outputs_told({"L": 6, "D": 3}, maximize="L/D")["L/D"] == 2
    assert outputs_told({"L": 6, "D": 3, "L/D": 40}, maximize="L/D")["L/D"] == 40
    assert outputs_told({"Power (kW)": 3}, limits={"Power (kW)": {"min": 1}}) == {"Power (kW)": 3}


def test_an_undefined_value_is_a_crash_only_if_it_is_needed():
    assert outputs_told({"a": -1}, derive={"y": "sqrt(a)"}) == {"a": -1}
    assert outputs_told({"a": -1}, derive={"y": "sqrt(a)"}, minimize="y") is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"derive": {"y": "CL ^ 2"}}, r"derive.y: .* write \*\*"),
        ({"derive": {"y": "sqr(CL)"}}, "Did you mean 'sqrt'"),
        ({"derive": {"y": "CL.real"}}, "cannot be worked out"),
        ({"derive": {"y": "__import__('os')"}}, "not a function"),
        ({"derive": {"y": "z", "z": "y + 1"}}, "'y' needs 'z' needs 'y'"),
        ({"derive": {"alpha": "CL"}}, "derive.alpha: an input"),
        ({"derive": {"y": 3}}, "names no input or output"),
        ({"derive": {"CL": "CD * 2"}}, "derive.CL: the simulator gives an output of this name"),
        ({"derive": {"y": "CL / Cd"}}, "derive.y: the simulator gives no output 'Cd'. Did you mean 'CD'"),
        ({"maximize": "CL/Cd"}, "maximize: the simulator gives no output 'Cd'"),
        ({"maximize": "CL^1.5/CD"}, r"Nor is it a formula: .* write \*\*"),
        ({"maximize": "von-mises"}, "gives no output 'von-mises'"),
    ],
)
def test_mistakes_are_named(wing, keys, message):
    wing.edit(**keys)
    with pytest.raises(StudyError, match=message):
        wing.file.study.check_outputs(["CL", "CD"], "the simulator")


def test_formulas_apply_to_runs_already_made_and_can_be_taken_back(wing):
    wing.add(RUNS)
    before = wing.export()
    wing.edit(maximize="CL / CD", derive={"double": "2 * CL"})
    assert wing.load().summary().best["outputs"] == {"CL": 0.5, "CD": 0.01, "CL / CD": 50, "double": 1}
    assert wing.column("cause")[2] == "derived output CL / CD is not a finite number"
    assert wing.column("CL / CD") == ["50.0", str(0.9 / 0.03), "", ""]
    assert "4 rows already in the study" in wing.add(wing.export(durations=True))
    wing.edit(maximize=None, derive=None)
    assert wing.export() == before


def test_a_corrected_output_changes_what_is_derived_from_it(wing):
    wing.edit(maximize="CL / CD", derive={"double": "2 * CL"})
    wing.add(RUNS)
    wing.add(wing.export().replace(",0.5,", ",0.25,"))
    assert (wing.column("CL / CD")[0], wing.column("double")[0]) == ("25.0", "0.5")


def test_tables_hold_what_the_formulas_need(wing):
    wing.edit(maximize="CL / CD")
    ask_points(wing.file, 1, form := io.StringIO())
    assert form.getvalue().splitlines()[0] == "alpha,camber,status,CL,CD"
    with pytest.raises(StudyError, match="no column is named 'CD', which maximize needs"):
        wing.add("alpha,camber,CL\n1,0.02,0.3\n")
    wing.add("alpha,camber,cl,cd,note\n1,0.02,0.3,,1\n2,0.02,0.5,0.01,\n")
    assert wing.column("status") == ["crashed", "ok"]


def test_a_study_optimises_a_formula_and_exports_durations(wing):
    wing.edit(maximize="CL / CD")
    best = wing.run().summary().best["outputs"]
    assert best["CL / CD"] == best["CL"] / best["CD"]
    before, timed = wing.export(), wing.export(durations=True)
    assert [line.rpartition(",")[0] for line in timed.splitlines()] == before.splitlines()
    assert all(0 < float(seconds) < 300 for seconds in wing.column("run_seconds", durations=True))
    wing.add(timed)
    assert wing.export() == before
