"""The examples, from end to end, against their formulas."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc
from sklearn.metrics import f1_score

import shoalmap
from benchmarks.tally import SHOALMAP, wait_until
from shoalmap.cli.starting import copy_example
from shoalmap.examples.beam.beam import beam
from shoalmap.examples.branin.branin import branin
from shoalmap.testing import check_adapter


def run_example(name, folder):
    return shoalmap.run(copy_example(name, folder), untracked=True)


def sobol_points(study):
    return pd.DataFrame(study.space.decode(qmc.Sobol(2, seed=0).random(16384)))


def meets_limits(study, outputs):
    return all(limit.holds(outputs[name]) for name, limit in study.limits.items())


@pytest.mark.long
def test_the_beam(tmp_path):
    results = run_example("beam", tmp_path)
    points = sobol_points(results.study)
    truth = [meets_limits(results.study, beam(*point)) for point in points.to_numpy()]
    assert len(results.runs) == 30
    assert f1_score(truth, results.predict(points)["feasible"]) >= 0.99


@pytest.mark.long
def test_the_crashing_branin(tmp_path):
    results = run_example("crashing-branin", tmp_path)
    points = sobol_points(results.study)
    truth = np.array([branin(*point)["y"] <= 14 for point in points.to_numpy()])
    assert len(results.runs) == 92
    assert (truth != results.predict(points)["feasible"]).sum() / truth.sum() <= 0.06


@pytest.mark.parametrize(("name", "point", "y"), [("branin", (np.pi, 2.275), 0.397887), ("hosaki", (4, 2), -2.345811)])
def test_published_minima(tmp_path, name, point, y):
    (outcome,) = check_adapter(copy_example(name, tmp_path), runs=[{"x1": point[0], "x2": point[1]}])
    assert outcome.outputs["y"] == pytest.approx(y, abs=1e-5)


def test_calculix_agrees_with_beam_theory(tmp_path, needs):
    needs("ccx")
    table = run_example("calculix-beam", tmp_path).table()
    assert list(table["status"]) == ["ok"] * 20
    bending = 4 * table.load * table.length**3 / (216.62e9 * table.breadth * table.height**3)
    shear = 1.2 * table.load * table.length / (216.62e9 / 2.54 * table.breadth * table.height)
    np.testing.assert_allclose(table.deflection, bending + shear, rtol=0.03)


@pytest.mark.long
def test_the_lightest_beam_is_found_and_a_killed_search_ends_at_the_same_design(tmp_path):
    alone = run_example("lightest-beam", tmp_path / "alone")
    study = copy_example("lightest-beam", tmp_path / "killed")
    driver = subprocess.Popen([*SHOALMAP, "run", study, "--untracked"], stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: len(shoalmap.load(study).runs) > len(alone.runs) // 2)
    finally:
        driver.kill()
    assert driver.wait() == -9
    resumed = shoalmap.run(study, untracked=True)
    assert resumed.table().equals(alone.table())
    best = resumed.summary().best
    assert best == alone.summary().best
    assert meets_limits(alone.study, best["outputs"])
    # At the least breadth, the bending stress sets the height.
    assert best["outputs"]["area"] == pytest.approx(0.01 * (6 * 5e3 * 0.5 / (0.01 * 240e6)) ** 0.5, rel=1e-3)
