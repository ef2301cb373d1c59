"""Own points, new inputs, repeating a run, and keeping fewer files."""

import subprocess

import pytest

from shoalmap import StudyError
from shoalmap.checking import check

SOLVER = """
. ./deck
mkdir -p fields/0 plots; echo big > fields/0/U; echo "drag = 2" > extra.txt; echo plot > plots/a.png; echo hi > log.mesh
[ "$alpha" = 13.0 ] && exit 3
echo "CL = $alpha seed = $SHOALMAP_SEED $1 $TITLE" > "$out"
"""


@pytest.fixture
def solver(wing):
    (wing.folder / "solver.sh").write_text(SOLVER)
    (wing.folder / "deck.j2").write_text("alpha={{ alpha }}\nout='{{ run_dir }}/out.txt'\n")
    keys = {
        "command": ["sh", "solver.sh", "$(touch hacked); 'two words'"],
        "templates": {"deck": "deck.j2"},
        "env": {"TITLE": "a `b` $c"},
        "read": {"CL": {"file": "out.txt", "after": "CL ="}},
    }
    wing.edit(simulator=keys)
    return wing


def files_in(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(path): (folder / path).read_bytes() for path in found if ".shoalmap" not in path.parts}


def test_own_points_run_once_whatever_the_budget(wing, capsys):
    wing.edit(budget=1, initial=None)
    wing.add("alpha,camber,CL\n1.23456789,0.02,0.3\n")
    table = wing.save("Name;Alpha;Camber\na;1,23457;0,02\nb;3;0,03\nc;14;0,05\nd;3;0,03\n")
    wing.run(points=table, runs=1)
    assert "2 points to run, 1 already run, 1 repeated in the table" in capsys.readouterr().err
    assert wing.column("status") == ["ok", "ok", "pending"]
    for _ in range(2):
        wing.run(points=table)
        assert wing.calls() == [(3, 0.03, 1), (14, 0.05, 1)]
    assert wing.column("status") == ["ok", "ok", "crashed"]


@pytest.mark.parametrize(
    ("row", "message"),
    [("15,0.02", "row 3: alpha is 15, outside 0 to 14"), ("13,0.02", "row 3: it breaks a"), ("3,", "row 3, column")],
)
def test_a_bad_point_stops_them_all(wing, row, message):
    wing.edit(require="alpha < 12")
    with pytest.raises(StudyError, match=message):
        wing.run(points=wing.save(f"alpha,camber\n1,0.02\n{row}\n"))
    assert wing.load().runs == []


@pytest.mark.parametrize(("before", "key"), [({}, {"was": 1.5}), ({"roughness": {"value": 1.5}}, {})])
def test_a_new_or_widened_input_keeps_the_runs(wing, before, key):
    wing.edit(inputs=wing.INPUTS | before, budget=3)
    wing.add("alpha,camber,CL,status\n2,0.02,0.5,ok\n14,0.05,,crashed\n4,0.02,,lost\n")
    wing.edit(inputs=wing.INPUTS | {"roughness": {"low": 1, "high": 2, **key}})
    assert wing.column("roughness") == ["1.5"] * 3
    assert [point["roughness"] for point in wing.load().learner.history.points] == [1.5] * 2
    assert wing.run().summary().passed_over == 0
    assert wing.calls() == [(4, 0.02, 1.5)]
    assert "Added 1 run" in wing.add("alpha,camber,roughness,status\n14,0.05,2,crashed\n")


def test_a_run_is_repeated_by_check_and_by_its_script(solver, tmp_path):
    [run] = solver.run(points=solver.save("alpha,camber\n2,0.02\n")).runs
    folder, before = run.folder(solver.file.results), solver.export()
    files = files_in(folder)
    assert f"seed = {run.seed} $(touch hacked); 'two words' a `b` $c".encode() in files["out.txt"]
    assert "This agrees with the record of run 1." in list(check(solver.file, [], 1))
    subprocess.run([folder / "repeat.sh", "by hand"], cwd=tmp_path, check=True)
    for repeat in (solver.file.results / "check", tmp_path / "by hand"):
        assert (repeat / "out.txt").read_bytes() == files["out.txt"]
    (solver.folder / "solver.sh").write_text(SOLVER.replace("CL = ", "CL = 1"))
    subprocess.run([folder / "repeat.sh", "edited"], cwd=tmp_path, check=True)
    assert "The record differs: run 1 has CL = 2." in list(check(solver.file, [], 1))
    assert (files_in(folder), solver.export()) == (files, before)
    with pytest.raises(StudyError, match="there is no run 2"):
        list(check(solver.file, [], 2))


def test_the_script_of_a_function_prints_its_outputs(wing, tmp_path):
    list(check(wing.file, ["alpha=0", "camber=0.05"]))
    script = wing.file.results / "check" / "repeat.sh"
    assert "CL = 0.5\n" in subprocess.check_output(["sh", script, "again"], cwd=tmp_path, text=True)


def test_only_good_runs_lose_files_and_that_is_never_a_crash(solver, capsys):
    runs = solver.file.results / "runs"
    solver.edit(keep_files="*.pgn")
    solver.run(points=solver.save("alpha,camber\n2,0.02\n13,0.02\n"))
    assert "'*.pgn' matches no file" in capsys.readouterr().err
    whole = files_in(runs / "00001").keys()
    solver.edit(keep_files="*.png")
    solver.run(points=solver.save("alpha,camber\n3,0.02\n"))
    assert files_in(runs / "00001").keys() == files_in(runs / "00003").keys() == whole - {"fields/0/U", "extra.txt"}
    assert not (runs / "00001" / "fields").exists()
    assert files_in(runs / "00002").keys() == whole - {"out.txt"}

    solver.edit(simulator=solver.keys["simulator"] | {"crash_unless": {"pattern": "drag", "file": "extra.txt"}})
    with pytest.raises(StudyError, match="2 runs cannot be read again"):
        solver.run()
    del solver.keys["simulator"]["crash_unless"]
    solver.keys["simulator"]["read"]["drag"] = {"file": "extra.txt", "after": "drag ="}
    solver.edit(limits={"drag": {"max": 5}})
    with pytest.raises(StudyError, match="2 runs cannot be read again"):
        solver.run()
    summary = solver.run(points=solver.save("alpha,camber\n4,0.02\n"), old_runs="keep").summary()
    assert (summary.ok, summary.crashed, summary.passed_over) == (3, 1, 2)
