"""What the tests of tables share."""

import csv
import io

import openpyxl
import yaml

from shoalmap import load
from shoalmap.study.spec.loading import load_study
from shoalmap.tables import asking, exporting, importing

INPUTS = {"height": {"low": 0, "high": 2000, "unit": "m"}, "kind": {"choices": ["steel", "alu"]}}
CLEAN = "height,kind,sag\n0.25,steel,1234.5\n1.125,alu,-0.004\n1500,steel,\n"
RUNS = [(0.25, "steel", "ok", {"sag": 1234.5}), (1.125, "alu", "ok", {"sag": -0.004}), (1500, "steel", "crashed", {})]


class Desk:
    """A study worked by hand."""

    def __init__(self, folder, **keys):
        folder.mkdir(exist_ok=True)
        self.folder, self.path = folder, folder / "study.yaml"
        self.path.write_text(yaml.safe_dump({"inputs": INPUTS, "limits": {"sag": {"max": 5}}} | keys))
        self.file = load_study(self.path)

    def save(self, content, name="runs.csv"):
        path = self.folder / name
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def add(self, content, name="runs.csv", **options):
        return importing.import_runs(self.file, self.save(content, name), **options)

    def runs(self):
        return [(*run.point.values(), run.outcome.status, run.outcome.outputs) for run in load(self.path).runs]

    def export(self, **options):
        exporting.export_runs(load(self.path), stream := io.StringIO(), **options)
        return stream.getvalue()

    def ask(self, count, **options):
        asking.ask_points(self.file, count, stream := io.StringIO(), **options)
        return rows_of(stream.getvalue())


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def text_of(rows):
    writer = csv.DictWriter(stream := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()
