"""The goals with uncertain inputs, from a study file to its report."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shoalmap
from shoalmap.cli.starting import copy_example
from shoalmap.examples.beam.beam import LENGTH
from shoalmap.tables.predicting import predict_points

STUDY = """
inputs:
  size: {size}
  load: {load}
simulator: {{python: "bar:bar"}}
limits:
  stress: {{max: 1}}
budget: {budget}
"""
LOAD = "{distribution: normal, mean: 1, sd: 0.2}"


def test_runs_are_kept_as_inputs_become_uncertain(tmp_path):
    (tmp_path / "bar.py").write_text("def bar(size, load):\n    return {'stress': load / size}\n")
    study, designs = tmp_path / "study.yaml", tmp_path / "designs.csv"
    study.write_text(STUDY.format(size="{low: 0.5, high: 3}", load="{low: 0.2, high: 2}", budget=12))
    first = shoalmap.run(study, untracked=True).table()

    study.write_text(STUDY.format(size="{low: 0.5, high: 3}", load=LOAD, budget=20) + "max_failure: 0.05")
    results, written = shoalmap.run(study, untracked=True), io.StringIO()
    assert len(results.learner.history) == 20 and results.table()[:12].equals(first)
    designs.write_text("size\n1.2\n1.4\n")
    predict_points(results, designs, written)
    predicted = pd.read_csv(io.StringIO(written.getvalue()))
    assert list(predicted.feasible) == [False, True] and "load" not in predicted
    assert "Which designs are feasible?" in results.report().read_text()

    study.write_text(STUDY.format(size="{distribution: normal, mean: 1.5, sd: 0.1}", load=LOAD, budget=20))
    results = shoalmap.load(study)
    found = results.summary().as_json()["failure_probability"]
    assert found["estimate"] == pytest.approx(stats.norm.sf(0.5 / np.hypot(0.1, 0.2)), rel=0.05)
    assert "The chance of failure is about" in results.report().read_text()


def test_validation_measures_single_runs_whatever_the_replicates(tmp_path):
    (tmp_path / "bar.py").write_text(
        "from random import Random\ndef bar(size, load, seed): return {'stress': Random(seed).gauss(load / size, 0.5)}"
    )
    study = tmp_path / "study.yaml"
    study.write_text(STUDY.format(size="{value: 2}", load=LOAD, budget=18) + "replicates: 3")
    shoalmap.run(study, untracked=True)
    tested = shoalmap.validate(study, 30, untracked=True)
    assert tested.table()["load"][18:].nunique() == 30
    mean = tested.summary().as_json()["validation"]["means"]["stress"]
    assert mean["low"] < 0.5 < mean["high"] < 1


@pytest.mark.long
def test_the_reliable_beam(tmp_path):
    results = shoalmap.run(copy_example("reliable-beam", tmp_path), untracked=True)
    best, scale = results.summary().best["point"], 750 * 6**0.5 / np.pi
    breadth, height = (np.array([*best.values()]) + np.random.default_rng(0).normal(0, [2e-4, 5e-4], (10**5, 2))).T
    # The bending stress binds, at the least breadth.
    failing = stats.gumbel_r(5000 - np.euler_gamma * scale, scale).sf(240e6 * breadth * height**2 / (6 * LENGTH)).mean()
    assert 0.0008 < failing <= 0.001 and best["breadth"] == pytest.approx(0.01, rel=1e-3)
    assert "It is a prediction, not a run." in results.report().read_text()
