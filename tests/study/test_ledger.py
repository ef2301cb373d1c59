import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from shoalmap import StudyError
from shoalmap.study.ledger.corrections import Correction, correction_of
from shoalmap.study.ledger.labels import crashes_by_cause, labelled
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.lock import StudyBusy, holder
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Control, Loss, Record, Stint
from shoalmap.study.spec.study import Study

GOOD = Record(
    {"x": 0.1 + 0.2, "metal": "'; DROP TABLE runs"}, 7, Outcome(Status.OK, "", {"y": 1e-300}, "log", "node", 1, 2)
)


def test_what_is_written_is_read_while_the_writer_still_holds_it(tmp_path):
    with Ledger.writing(tmp_path) as writer:
        added = writer.add([GOOD, GOOD])
        with Ledger.reading(tmp_path) as reader:
            assert reader.records() == added
    assert [record.id for record in added] == [1, 2]


def test_reading_creates_nothing(tmp_path):
    with Ledger.reading(tmp_path / "none") as ledger:
        assert ledger.records() == []
    assert not list(tmp_path.iterdir())


def test_a_failed_transaction_leaves_nothing(tmp_path):
    with Ledger.writing(tmp_path) as ledger:
        with pytest.raises(ZeroDivisionError), ledger.transaction():
            ledger.add([GOOD])
            raise ZeroDivisionError
        assert ledger.records() == []


def test_there_is_one_writer(tmp_path):
    with Ledger.writing(tmp_path), pytest.raises(StudyBusy, match=r"held by process \d+"), Ledger.writing(tmp_path):
        pass
    assert holder(tmp_path) is None


def test_a_newer_format_and_a_damaged_file_are_refused_untouched(tmp_path):
    path = tmp_path / "ledger.sqlite"
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    for content, why in ((path.read_bytes(), "format 99"), (b"not a ledger" * 100, "not a database")):
        path.write_bytes(content)
        with pytest.raises(StudyError, match=why), Ledger.writing(tmp_path):
            pass
        assert path.read_bytes() == content


def sample(folder, version):
    dump = Path(__file__).with_name(f"ledger_format_{version}.sql").read_text()
    sqlite3.connect(folder / "ledger.sqlite").executescript(dump).connection.close()
    return folder / "ledger.sqlite"


@pytest.mark.parametrize("opening", [Ledger.reading, Ledger.writing])
def test_format_1_opens_whole(tmp_path, opening):
    sample(tmp_path, 1)
    with opening(tmp_path) as ledger:
        ok = Outcome(Status.OK, "", {"y": 0.5}, "y = 0.5", "node1", 10.0, 12.5)
        assert ledger.records() == [Record({"x": 0.25, "metal": "tin"}, 77, ok, 1, 1, 2, 0)]
        assert [record.outcome.cause for record in ledger.records(set_aside=True)] == ["exit code 3"]
        assert ledger.losses() == [Loss(1, 1, "no licence", "node1", 9.0, Kind.DOUBTED)]
        assert ledger.stints() == [Stint(8.0, 13.0, 2, 10.0, 0.5, "interrupted")]
        assert ledger.asked() == [{"x": 0.5, "metal": "tin"}]


def test_a_reader_leaves_format_1_as_it_is(tmp_path):
    path = sample(tmp_path, 1)
    content = path.read_bytes()
    with Ledger.reading(tmp_path) as ledger:
        assert ledger.controls() == []
    assert path.read_bytes() == content and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("status", "cause", "kind"),
    [
        ("crashed", "timeout after 10 min", Kind.TIMEOUT),
        ("crashed", "exit code 3", Kind.EXIT),
        ("crashed", "ValueError: negative depth", Kind.EXIT),
        ("crashed", "out of memory (killed by SIGKILL twice)", Kind.OUT_OF_MEMORY),
        ("crashed", "missing output y: out.dat was not written", Kind.MISSING_FILE),
        ("crashed", "output y is NaN", Kind.BAD_OUTPUT),
        ("crashed", "no licence", Kind.DECLARED),
        ("lost", "no licence", Kind.DOUBTED),
        ("lost", "interrupted", Kind.INTERRUPTED),
        ("lost", "its worker died", Kind.MACHINE),
        ("error", "ValueError: no such input", Kind.OTHER),
    ],
)
def test_causes_of_format_1_get_their_kinds(tmp_path, status, cause, kind):
    with closing(sqlite3.connect(sample(tmp_path, 1))) as old, old:
        old.execute("UPDATE runs SET status = ?, cause = ?", [status, cause])
    with Ledger.writing(tmp_path) as ledger:
        assert ledger.records()[0].outcome.kind is kind


def test_format_2_opens_whole(tmp_path):
    sample(tmp_path, 2)
    with Ledger.writing(tmp_path) as ledger:
        first, second = ledger.records()
        hints, missing = {"licence ok": "no licence"}, {"z": "not found"}
        ok = Outcome(Status.OK, "", {"y": 0.5}, "y = 0.5", "node1", 10.0, 12.5, hints=hints, missing=missing)
        assert first == Record({"x": 0.25}, 77, ok, 1, 1, 2, 0)
        assert (second.outcome.status, second.outcome.kind) == (Status.CRASHED, Kind.DECLARED)
        assert correction_of(second) == Correction(1, Status.CRASHED, "wrong branch", {"y": None}, (3,))
        assert [record.outcome.outputs for record in ledger.records(set_aside=True)] == [{"y": 9.0}]
        assert ledger.losses() == [Loss(1, 1, "exit code 1", "node1", 9.0, Kind.DOUBTED, "no seat")]
        assert ledger.controls() == [Control(1, 1, 14.0, Outcome(Status.OK, outputs={"y": 0.5}))]
        assert ledger.stints() == [Stint(8.0, 13.0, 2, 10.0, 0.5, "interrupted")]
        assert (ledger.asked(), ledger.revision) == ([{"x": 0.5}], 4)


def test_labels_follow_the_studys_keys():
    keys = {"inputs": {"x": {"low": 0, "high": 1}}, "limits": {"y": {"max": 1}}}
    study = Study.parse(keys | {"simulator": {"command": ["a"], "plausible": {"z": {"min": 0}}}}, "test")
    given = [
        (0, {"y": 5, "z": 1}),
        (0, {"z": 1}),
        (0, {}),
        (0, {"y": 1, "z": -1.5}),
        (0, {"y": 1, "z": -2}),
        (1, {"z": 1}),
    ]
    records = [
        Record({"x": 0}, 1, Outcome(Status.OK, outputs=outputs), simulator=version) for version, outputs in given
    ]
    outcomes = [record.outcome for record in labelled(study, records)]
    assert [outcome.status for outcome in outcomes] == ["ok", "crashed", "crashed", "crashed", "crashed", "ok"]
    assert crashes_by_cause(outcomes) == {
        "implausible z: #": 2,
        "missing output y": 1,
        "missing output: it gave none": 1,
    }
