"""`predict` on a table of points."""

import io

import pytest

from shoalmap import StudyError, load
from shoalmap.tables import predicting
from tests.app.tables.desk import CLEAN, rows_of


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


def test_only_the_outputs_that_are_named_are_fitted(desk):
    desk.add("height,kind,sag,mass,cost\n1,alu,2,3,4\n2,alu,3,5,6\n")
    results = load(desk.path)
    predicting.predict_points(results, desk.save(CLEAN), stream := io.StringIO(), outputs=["mass"])
    assert {"sag", "mass", "cost"} & rows_of(stream.getvalue())[0].keys() == {"mass"}
    assert "cost" not in results.learner.goal.models.fitted
