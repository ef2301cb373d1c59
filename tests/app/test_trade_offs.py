"""A trade-off through the commands and the gest generator."""

import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from gest_api.vocs import VOCS

import shoalmap
from benchmarks.tally import SHOALMAP, wait_until
from shoalmap.cli.starting import copy_example
from shoalmap.gest import ShoalmapGenerator


@pytest.fixture(scope="module")
def beam(tmp_path_factory):
    return shoalmap.run(copy_example("beam-front", tmp_path_factory.mktemp("beam")), untracked=True)


def test_the_beam_front_is_that_of_its_formulas(beam):
    area, stress = np.array([[one.outputs["area"], one.outputs["bending_stress"]] for one in beam.learner.front()]).T
    # The tallest section that the rule and the bounds allow is the least stressed.
    least = 6 * 5e3 * 0.5 / (area * np.minimum((10 * area) ** 0.5, 0.25))
    assert len(area) >= 20 and np.median(stress / least) < 1.02
    assert 220e6 < stress.max() <= 240e6 and area.max() > 0.008


def test_status_and_export_give_the_same_front(beam, cli):
    front = json.loads(cli("status", beam.file.path, "--json").stdout)["front"]
    table = pd.read_csv(io.StringIO(cli("export", beam.file.path, "--front").stdout))
    assert list(table)[:5] == ["run", "breadth", "height", "area", "bending_stress"]
    rows = [{"run": one["run"], **one["point"], **one["outputs"]} for one in front]
    assert table.to_dict("records") == [pytest.approx(row) for row in rows]
    assert list(beam.table().set_index("run").area[table.run]) == pytest.approx(list(table.area))
    assert f"Front: {len(front)} designs" in str(beam.summary())


def test_a_map_has_no_front_to_export(tmp_path, cli):
    assert "Add minimize or maximize" in cli("export", copy_example("beam", tmp_path), "--front", expect=2).stderr


def test_a_killed_study_resumes_to_the_same_front(beam, tmp_path):
    study = copy_example("beam-front", tmp_path)
    driver = subprocess.Popen([*SHOALMAP, "run", study, "--untracked"], stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: len(shoalmap.load(study).runs) > 10)
    finally:
        driver.kill()
    assert driver.wait() == -9
    resumed = shoalmap.run(study, untracked=True)
    assert resumed.table().equals(beam.table())
    assert resumed.learner.front() == beam.learner.front()


def test_the_generator_takes_several_objectives():
    aims = {"cost": "MINIMIZE", "gain": "MAXIMIZE", "other": "EXPLORE"}
    generator = ShoalmapGenerator(VOCS(variables={"x": [0, 1], "y": [0, 1]}, objectives=aims))
    for _ in range(4):
        points = generator.suggest(4)
        generator.ingest([one | {"cost": one["x"], "gain": one["x"] * (2 - one["y"]), "other": 0} for one in points])
    assert generator.learner.problem.objectives == {"cost": 1, "gain": -1}
    assert sum(design.point["y"] < 0.02 for design in generator.learner.front()) >= 6
