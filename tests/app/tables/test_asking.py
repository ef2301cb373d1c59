"""`ask`, and the points that wait to be imported."""

import pytest

from shoalmap import StudyError, load
from tests.app.tables.desk import Desk, text_of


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
