import json
import shutil

import pytest

import shoalmap
from shoalmap import StudyError
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.repair import repair
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import load_study
from shoalmap.tables.importing import import_runs

STUDY = """
inputs: {x: {low: 0, high: 1}}
simulator: {command: [sh, sim.sh, "{{ x }}"], read: {z: {after: "z ="}}}
budget: 3
initial: 3
"""


def run(file, **options):
    return shoalmap.run(file.path, untracked=True, **options)


def stored(file):
    with Ledger.reading(file.results) as ledger:
        return ledger.records(), ledger.records(set_aside=True)


def essentials(file):
    return [(run.id, run.point, run.seed, run.attempt, run.outcome.outputs) for run in stored(file)[0]]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "sim.sh").write_text('echo "z = $1"\n')
    (folder / "s.yaml").write_text(STUDY)
    run(load_study(folder / "s.yaml"), runs=1)
    shutil.copy(folder / "s.results/ledger.sqlite", folder / "older.sqlite")
    run(load_study(folder / "s.yaml"))
    return folder


@pytest.fixture
def file(original, tmp_path):
    return load_study(shutil.copytree(original, tmp_path / "copy") / "s.yaml")


def overwrite(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "not a database": lambda path: path.write_bytes(b"text" * 2000),
    "a page of zeros": lambda path: path.write_bytes(path.read_bytes()[:4096] + bytes(4096) + path.read_bytes()[8192:]),
    "a garbled row": lambda path: overwrite(path, b'{"z": ', b'{"z"; '),
    "a garbled schema": lambda path: overwrite(path, b"DEFAULT", b"D\x85FAULT"),
    "an older copy": lambda path: shutil.copy(path.parent.parent / "older.sqlite", path),
}


@pytest.mark.parametrize("backup", [True, False], ids=["backup", "no backup"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_stops_readers_and_writers_until_it_is_repaired(file, damage, backup):
    before, path = essentials(file), file.results / "ledger.sqlite"
    DAMAGE[damage](path)
    if not backup:
        (file.results / "backup.sqlite").unlink()
    damaged = path.read_bytes() if path.exists() else None
    with pytest.raises(StudyError, match="shoalmap repair"):
        shoalmap.load(file.path)
    with pytest.raises(StudyError, match="shoalmap repair"), Ledger.writing(file.results):
        pass
    assert ("Import their files again" in repair(file)) != backup
    assert essentials(file) == before
    kept = file.results / "ledger-damaged-1.sqlite"
    assert (kept.read_bytes() if kept.exists() else None) == damaged
    assert "Nothing was changed" in repair(file)


def test_after_a_repair_from_folders_alone_nothing_is_simulated_twice(file, cli):
    before = essentials(file)
    for path in file.results.glob("*.sqlite"):
        path.unlink()
    assert "shoalmap repair" in cli("run", file.path, "--untracked", expect=2).stderr
    assert "Read 3 runs" in cli("repair", file.path).stdout
    run(file)
    assert essentials(file) == before
    assert len(list(file.results.glob("runs/*"))) == 3


def test_imports_corrections_and_what_was_set_aside_come_back(file):
    first = stored(file)[0][0]
    table = file.folder / "edited.csv"
    table.write_text(
        f"run,x,seed,status,cause,z\n1,{first.point['x']},{first.seed},crashed,wrong branch,\n,0.5,,ok,,7\n"
    )
    shutil.copy(file.results / "ledger.sqlite", file.folder / "older.sqlite")
    import_runs(file, table)
    before = stored(file)
    assert [len(runs) for runs in before] == [4, 1]
    for damage in ("an older copy", "missing"):
        DAMAGE[damage](file.results / "ledger.sqlite")
        repair(file)
        assert stored(file) == before


def test_runs_of_a_simulator_that_has_changed_since_are_not_taken_on_trust(file):
    for path in file.results.glob("*.sqlite"):
        path.unlink()
    (file.folder / "sim.sh").write_text('echo "z = 1$1"\n')
    assert "3 runs may be from another version" in repair(file)
    with pytest.raises(StudyError, match="--old-runs"):
        run(file)


def test_the_latest_attempt_counts_and_what_cannot_be_read_is_named(file):
    runs = file.results / "runs"
    RunFolder(shutil.copytree(runs / "00001", runs / "00001-2")).set_outcome(Outcome(Status.OK, outputs={"z": 9}))
    shutil.copytree(runs / "00002", file.results / "controls/00007")
    RunFolder(runs / "00003").job.write_text("")
    # As format 1 wrote it.
    (runs / "00002/.shoalmap/outcome.json").write_text(json.dumps({"status": "crashed", "cause": "exit code 3"}))
    for path in file.results.glob("*.sqlite"):
        path.unlink()
    assert "Not recovered: 1 folder with no readable record of the point (runs/00003)" in repair(file)
    found = [(run.id, run.attempt, run.outcome.outputs, run.outcome.kind) for run in stored(file)[0]]
    assert found == [(1, 2, {"z": 9}, ""), (2, 1, {}, "exit")]


def test_rows_on_either_side_of_a_bad_page_are_salvaged(tmp_path):
    (tmp_path / "s.yaml").write_text("inputs: {x: {low: 0, high: 1}}")
    file = load_study(tmp_path / "s.yaml")
    with Ledger.writing(file.results) as ledger:
        runs = ledger.add(Record({"x": at}, at, Outcome(Status.OK, f"run {at};" * 40)) for at in range(100))
    (file.results / "backup.sqlite").unlink()
    content = bytearray((file.results / "ledger.sqlite").read_bytes())
    page = content.index(b"run 50;") // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    (file.results / "ledger.sqlite").write_bytes(content[:-4096])
    repair(file)
    intact = [run for run in runs if run.outcome.cause.encode() in content[:-4096]]
    assert stored(file)[0] == intact and intact[-1].id > 60
