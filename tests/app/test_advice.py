"""`check` points out the mistakes that people make when they first wrap a solver."""

from contextlib import suppress

import pytest

from shoalmap.checking import check
from shoalmap.study.errors import StudyError
from shoalmap.study.spec.loading import load_study

STUDY = """
budget: 4
inputs: {x: {low: 0, high: 1}, y: {low: 0, high: 1}, fixed: {value: 1}}
simulator:
  command: [sh, solver.sh]
  templates: {case.in: case.in.j2}
  read: {heat: {file: case.out, after: "HEAT ="}}
limits: {heat: {max: 5}}
"""


@pytest.mark.parametrize(
    ("right", "wrong", "note"),
    [
        ("", "", None),
        ("fixed: {value: 1}", "z: {choices: [a, b]}", "No template uses z."),
        ("{case.in: case.in.j2}", "{case.in.j2: case.in}", "No template uses x, y."),
        ("templates: {case.in: case.in.j2}", "files: [case.in]", "No template uses x, y."),
        ("templates: {case.in: case.in.j2}", "", None),
        ("solver.sh]", "solver.sh, '>', out]", "'>' is just an argument"),
        ("solver.sh]", "solver.sh, diverged]", "case.out says 'diverged'"),
        ("solver.sh]", "solver.sh, diverged]\n  crash_if: FATAL", None),
        ("read: {", "options: {", "the outputs must be in outputs.json"),
        ("file: case.out, ", "", "Add file: case.out to its rule"),
        ("case.out", "case.log", "Add file: case.out to its rule"),
        ("limits", "  crash_if: SCF GAVE UP\nlimits", "Write {pattern: ..., file: case.out}"),
        ("limits", "  crash_unless: {pattern: HEAT, file: case.out}\nlimits", None),
    ],
)
def test_notes(tmp_path, right, wrong, note):
    (tmp_path / "solver.sh").write_text("printf '%s\\n' 'HEAT = 3' 'SCF GAVE UP' $1 > case.out")
    (tmp_path / "case.in").write_text("0.5 0.5")
    (tmp_path / "case.in.j2").write_text("{{ x }} {% if inputs['y'] > 0 %}on{% endif %}")
    (tmp_path / "study.yaml").write_text(STUDY.replace(right, wrong))
    said = []
    with suppress(StudyError):
        said.extend(check(load_study(tmp_path / "study.yaml"), []))
    assert any(text.startswith("Status:") for text in said)
    assert [note in text for text in said if text.startswith("Note:")] == ([True] if note else [])
