import csv
import io

import pytest
import yaml

import shoalmap
from shoalmap.study.spec.loading import load_study
from shoalmap.tables.exporting import export_runs
from shoalmap.tables.importing import import_runs

WING = """
from pathlib import Path

HERE = Path(__file__).parent

def wing(alpha, camber, roughness=1.0):
    with (HERE / ".calls").open("a") as calls:
        print(alpha, camber, roughness, file=calls)
    if alpha + 100 * camber > 16:
        raise RuntimeError("stalled")
    lift = 0.11 * alpha + 10 * camber + (HERE / ".drift").exists()
    return {"CL": lift, "CD": 0.008 * roughness + 0.02 * lift**2}
"""


class Wing:
    """A study whose file can be edited between steps, and whose simulator counts its calls."""

    INPUTS = {"alpha": {"low": 0, "high": 14}, "camber": {"low": 0.01, "high": 0.06}}  # noqa: RUF012

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.path = folder, folder / "study.yaml"
        (folder / "wing.py").write_text(WING)
        self.keys = {}
        self.edit(inputs=self.INPUTS, simulator={"python": "wing:wing"}, budget=4, initial=4, cluster={"workers": 1})

    def edit(self, **keys):
        self.keys |= keys
        self.path.write_text(yaml.safe_dump(self.keys, sort_keys=False))

    @property
    def file(self):
        return load_study(self.path)

    def load(self):
        return shoalmap.load(self.path)

    def run(self, **options):
        return shoalmap.run(self.path, untracked=True, **options)

    def save(self, text):
        (self.folder / "table.csv").write_text(text)
        return self.folder / "table.csv"

    def add(self, text):
        return import_runs(self.file, self.save(text))

    def export(self, **options):
        export_runs(self.load(), stream := io.StringIO(), **options)
        return stream.getvalue()

    def column(self, name, **options):
        return [row[name] for row in csv.DictReader(io.StringIO(self.export(**options)))]

    def calls(self):
        return [tuple(map(float, line.split())) for line in (self.folder / ".calls").read_text().splitlines()]


@pytest.fixture
def wing(tmp_path, monkeypatch):
    # The report is tested elsewhere, and would take most of the time here.
    monkeypatch.setattr("shoalmap.results.Results.report", lambda self: "")
    return Wing(tmp_path / "wing")
