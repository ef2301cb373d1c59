"""The private Prefect server keeps to a database of its own."""

import sqlite3
from contextlib import closing

import httpx

from shoalmap.flows.prefect.server import own_server


def flows_after_adding(name, results):
    with own_server(results / "log", scheduling=False) as server:
        options = {"auth": tuple(server.password.split(":")), "timeout": 200, "trust_env": False}
        httpx.post(f"{server.api_url}/flows/", json={"name": name}, **options).raise_for_status()
    with closing(sqlite3.connect(results / "prefect/prefect.db")) as database:
        return {name for (name,) in database.execute("SELECT name FROM flow")}


def test_the_users_database_is_untouched_and_ours_outlasts_a_newer_prefect(tmp_path, monkeypatch):
    theirs, results = tmp_path / "theirs", tmp_path / "odd? name"
    for folder in (theirs, results):
        folder.mkdir()
    (theirs / "prefect.db").write_text("from another version")
    monkeypatch.setenv("PREFECT_HOME", str(theirs))
    monkeypatch.setenv("PREFECT_API_DATABASE_CONNECTION_URL", f"sqlite+aiosqlite:///{theirs}/prefect.db")
    assert flows_after_adding("first", results) == {"first"}
    assert {path.name: path.read_text() for path in theirs.iterdir()} == {"prefect.db": "from another version"}

    with closing(sqlite3.connect(results / "prefect/prefect.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'of-the-future'")
    assert flows_after_adding("second", results) == {"second"}
    assert len(list(results.glob("prefect/earlier-*/prefect.db"))) == 1
