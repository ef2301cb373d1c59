"""A solver behind a launcher is checked and watched like any other."""

import os

import pytest

from shoalmap.adapters.launchers import program_places
from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.flows.versions.fingerprint import Fingerprint, Setup
from shoalmap.study.spec.loading import load_study

FILES = {
    "bin/solver": "#!/bin/sh\necho y = 1\n",
    "post.py": "import units\n",
    "units.py": "",
    "deck.j2": "{# a note #}{{ x }}\r\n",
    "case/mesh": "cells",
    "study.yaml": """
inputs: {x: {low: 0, high: 1}}
simulator:
  command: [[nice, -n, 5, solver], [env, A=1, "{{ study_dir }}/bin/solver"], [timeout, 9, python, post.py]]
  templates: {deck: deck.j2}
  files: case
  env: {B: "2"}
  options: {gain: 2}
  crash_if: DIVERGED
budget: 4
""",
}
# What the first release stored for these files.
RELEASED = {
    "simulator.command": "6a81571b36c70a1a",
    "simulator.templates": "4a42413b1585fa98",
    "simulator.files": "df8e79815b0e820a",
    "simulator.env": "883065987a773a9b",
    "simulator.options.gain": "d4735e3a265e16ee",
    "case/mesh": "57104c57fbe0d1c9",
    "deck.j2": "265a4c3395884326",
    "post.py": "20fefcf761fb23f2",
    "units.py": "e3b0c44298fc1c14",
}


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("solver test", "solver"),
        ("mpirun -np {{cores}} solver test", "mpirun solver"),
        ("mpirun -np 2 solvr test", "mpirun solvr"),
        ("/opt/mpiexec.hydra -genv A test --oversubscribe solver", "/opt/mpiexec.hydra solver"),
        ("srun -J test --mpi=pmix --mem 4G solver", "srun solver"),
        ("env A=1 nice -n 5 taskset -c 0-3 time -p solver", "env nice taskset time solver"),
        ("timeout 1h solvr", "timeout solvr"),
        ("mpirun --unknown solvr deck.inp", "mpirun"),
        ("mpirun {{program}} deck.inp", "mpirun"),
        ("env PATH=/opt/bin solvr", "env"),
        ("srun --container-image=a solvr", "srun"),
    ],
)
def test_the_programs_of_a_command(command, programs):
    words = command.split()
    places = program_places(words, {"solver", "test", "nice", "time", "taskset"}.__contains__)
    assert [words[at] for at in places] == programs.split()


def test_a_solver_behind_a_launcher_is_found_beside_the_study_or_is_an_error(job, tmp_path):
    (tmp_path / "solver").write_text("#!/bin/sh\n")
    (tmp_path / "solver").chmod(0o755)
    assert attempt(job(command=["nice", "solver"])).status == "ok"
    assert "'solvr' was not found" in attempt(job(command=["nice", "solvr"])).cause


def test_a_released_study_is_unchanged_and_its_solver_is_now_watched(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    (tmp_path / "bin/solver").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    before = Setup(load_study(tmp_path / "study.yaml")).fingerprint
    assert before.changes_from(Fingerprint(RELEASED, {}, "")) == []
    (tmp_path / "bin/solver").write_text("#!/bin/sh\necho y = 1000\n")
    assert Setup(load_study(tmp_path / "study.yaml")).fingerprint.changes_from(before) == ["the program solver"]
