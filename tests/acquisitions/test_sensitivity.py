import numpy as np
import pytest
from scipy.stats import qmc

from shoalmap import Learner, StudyError

UNIT = {"low": 0, "high": 1}


def taught(function, runs=32, **keys):
    learner = Learner(**{"inputs": dict.fromkeys("abc", UNIT)} | keys)
    space = learner.problem.space
    for point in space.decode(qmc.Sobol(space.dimension, rng=0).random(runs)):
        learner.tell(point, None if (value := function(**point)) is None else {"y": value})
    return learner


def test_ishigami():
    inputs = dict.fromkeys("abc", {"low": -np.pi, "high": np.pi})  # noqa: RUF024
    learner = taught(lambda a, b, c: np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2, 128, inputs=inputs)
    found = learner.sensitivity("y")
    assert (list(found.index), list(found.columns)) == (["a", "b", "c"], ["first", "total"])
    assert found.to_numpy() == pytest.approx(np.array([[0.3139, 0.5576], [0.4424, 0.4424], [0, 0.2437]]), abs=0.03)


def test_only_the_region_that_runs_counts():
    learner = taught(lambda a, b, c: None if a > 0.5 else 2 * a + b, 64)
    assert list(learner.sensitivity("y")["total"]) == pytest.approx([0.5, 0.5, 0], abs=0.04)
    assert list(learner.sensitivity()["first"]) == pytest.approx([1, 0, 0], abs=0.07)


def test_choices_and_distributions_have_their_own_measure():
    inputs = {"a": {"distribution": "normal", "mean": 0, "sd": 1}, "b": {"choices": [-1, 0, 1]}, "c": {"value": 2}}
    learner = taught(lambda a, b, c: a + 1.5**0.5 * b, inputs=inputs, limits={"y": {"max": 3}}, max_failure=0.1)
    assert learner.sensitivity("y")["first"].to_dict() == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.02)


def test_they_are_withheld_where_the_model_only_guesses():
    random = np.random.default_rng(1)
    noise = taught(lambda a, b, c: random.normal(), limits={"y": {"max": 0}})
    for table in (noise.sensitivity("y"), noise.sensitivity()):
        assert table.isna().all(axis=None) and "guessing" in table.attrs["withheld"]
    assert "the same in every run" in taught(lambda a, b, c: 1.0, 8).sensitivity("y").attrs["withheld"]
    assert "only 0 points" in Learner(inputs={"a": UNIT}, minimize="y").sensitivity("y").attrs["withheld"]
    with pytest.raises(StudyError, match="Did you mean 'y'"):
        noise.sensitivity("Y")
