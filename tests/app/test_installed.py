"""The package as users get it: built, installed elsewhere, and run away from the checkout."""

import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SOURCES = ("src", "app", "flows", "acquisitions", "adapters", "surrogates", "study", "examples")


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    for name in SOURCES:
        shutil.copytree(CHECKOUT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, copy)
    return copy


def install(what, home):
    """Into a new environment, which borrows this one's libraries but not its shoalmap."""
    venv.create(home)
    python = home / "bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", what)
    (next(home.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(home) in call(python, "-P", "-c", "import shoalmap.flows as flows; print(flows.__file__)")
    return home / "bin/shoalmap"


def test_from_a_wheel_in_a_folder_with_flows_of_its_own(source, tmp_path, monkeypatch):
    call(sys.executable, "-m", "build", source)
    shoalmap = install(next((source / "dist").glob("*.whl")), tmp_path / "env")
    work = tmp_path / "work"
    for name in ("flows", "adapters"):
        (work / name).mkdir(parents=True)
        (work / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.chdir(work)

    assert "30 of 30 runs" in call(shoalmap, "demo")
    states = sqlite3.connect(work / "shoalmap-demo/study.results/prefect/prefect.db").execute(
        "SELECT state_type, count(*) FROM task_run WHERE name LIKE 'run %' GROUP BY 1 "
        "UNION ALL SELECT state_type, count(*) FROM flow_run GROUP BY 1"
    )
    assert states.fetchall() == [("COMPLETED", 30), ("COMPLETED", 1)]

    (work / "runs.csv").write_text(call(shoalmap, "export", "shoalmap-demo/study.yaml"))
    call(shoalmap, "init", "again")
    call(shoalmap, "import", "again/study.yaml", "runs.csv")
    assert "beam" in Path(call(shoalmap, "report", "again/study.yaml").strip()).read_text()
    for example in (CHECKOUT / "examples").glob("*/study.yaml"):
        call(shoalmap, "init", example.parent.name, "--example", example.parent.name)
        assert {path.name for path in example.parent.glob("*.*") if path.is_file()} <= {
            path.name for path in (work / example.parent.name).iterdir()
        }


@pytest.mark.long
def test_from_a_git_url(source, tmp_path, needs):
    needs("git")
    for words in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "t"]):
        call("git", *words, cwd=source)
    shoalmap = install(f"git+{source.as_uri()}", tmp_path / "env")
    assert "30 of 30 runs" in call(shoalmap, "demo", cwd=tmp_path)
