"""What holds for every goal with every one of its strategies."""

import json
from dataclasses import asdict
from functools import cache

import numpy as np
import pytest

from shoalmap import Learner
from shoalmap.acquisitions.goals import all_goals

UNIFORM = {"distribution": "uniform", "low": 0, "high": 1}
STUDIES = {
    "region": {},
    "front": {"minimize": ["cost", "mass"]},
    "optimum": {"minimize": "cost", "start": {"x": 0.2, "y": 0.3}},
    "failure_probability": {"inputs": {"x": UNIFORM, "y": UNIFORM | {"low": 0.25}}, "require": ()},
    "robust_region": {"inputs": {"z": UNIFORM}, "max_failure": 0.1},
    "robust_optimum": {"inputs": {"z": UNIFORM}, "max_failure": 0.1, "minimize": "cost"},
}
"""For each goal, the keys that ask for it. Its `inputs` add to x and y, and the simulator ignores them."""

GOALS = {goal.name: goal for goal in all_goals()}
ROUNDS, BATCH = 4, 3
every_strategy = pytest.mark.parametrize(
    ("goal", "strategy"), [(name, strategy) for name in STUDIES for strategy in GOALS[name].strategies]
)


def new_learner(goal, strategy, scale=1):
    """With x in units that are `scale` times smaller."""
    keys = {"limits": {"load": {"max": 1.1}}, "initial": 6, "seed": 1, "strategy": strategy, **STUDIES[goal]}
    keys["inputs"] = {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}, **keys.get("inputs", {})}
    keys["inputs"]["x"] = keys["inputs"]["x"] | {"high": scale}
    if "start" in keys:
        keys["start"] = scaled(keys["start"], scale)
    return Learner(**{"require": f"y >= x / {4 * scale}", **keys})


def scaled(point, scale):
    return point | {"x": point["x"] * scale}


def simulate(point):
    x, y = point["x"], point["y"]
    return None if y > 0.8 - 0.2 * x else {"load": x + y * y, "cost": (x - 1) ** 2 + (y - 0.7) ** 2, "mass": x + y}


def told(learner, points):
    for point in points:
        learner.tell(point, simulate(point))
    return learner


def are_distinct(points):
    return len({tuple(np.round(list(point.values()), 10)) for point in points}) == len(points)


@cache
def lived(goal, strategy):
    """A study that is asked for its answer between rounds: its runs, its next points, and its result."""
    learner, points = new_learner(goal, strategy), []
    for _ in range(ROUNDS):
        points += learner.ask(BATCH)
        told(learner, points[-BATCH:]).result(), learner.stop_reason()
    return points, learner.ask(BATCH), learner.result()


def test_every_goal_is_held_to_these():
    assert STUDIES.keys() == GOALS.keys()
    assert all(new_learner(goal, "auto").goal.name == goal for goal in STUDIES)


@every_strategy
def test_batches_are_full_of_new_and_allowed_points(goal, strategy):
    points, following, _ = lived(goal, strategy)
    assert len(points + following) == (ROUNDS + 1) * BATCH and are_distinct(points + following)
    assert all(0 <= point["x"] <= 1 and point["x"] / 4 <= point["y"] <= 1 for point in points + following)


@every_strategy
def test_a_resumed_study_gives_the_same_points_and_result(goal, strategy):
    points, following, result = lived(goal, strategy)
    resumed = told(new_learner(goal, strategy), points)
    assert resumed.ask(BATCH) == following
    assert resumed.result() == result and result.lines
    assert json.loads(json.dumps(asdict(result), allow_nan=False))["values"] == result.values
    assert resumed.verdict().tone in ("good", "fair", "poor")


@every_strategy
def test_the_order_of_telling_changes_neither_the_best_design_nor_the_map(goal, strategy):
    points, _, _ = lived(goal, strategy)
    forward, backward = (told(new_learner(goal, strategy), order) for order in (points, points[::-1]))
    # A robust optimum is a prediction, which moves with the models.
    if not forward.problem.uncertain:
        assert (forward.best() and forward.best().point) == (backward.best() and backward.best().point)
    chances = [learner.predict(points, outputs=()).p_feasible for learner in (forward, backward)]
    assert np.abs(chances[0] - chances[1]).mean() < 0.1
    assert are_distinct(points + backward.ask(BATCH))


@every_strategy
def test_pending_points_are_not_proposed_until_they_are_withdrawn(goal, strategy):
    points, following, _ = lived(goal, strategy)
    learner = told(new_learner(goal, strategy), points)
    learner.set_pending(following)
    assert are_distinct(points + following + learner.ask(2))
    learner.set_pending([])
    assert learner.ask(BATCH) == following


@every_strategy
def test_points_may_be_told_again_even_with_another_outcome(goal, strategy):
    points, _, _ = lived(goal, strategy)
    learner = told(new_learner(goal, strategy), points + points[:4])
    learner.tell(next(filter(simulate, points)), None)
    assert len(learner.history.pooled) == len(points)
    assert len(more := learner.ask(BATCH)) == BATCH and are_distinct(points + more)
    assert learner.predict(points, outputs=()).p_feasible.between(0, 1).all()


@every_strategy
def test_the_units_of_an_input_do_not_matter(goal, strategy):
    # A power of two, so that the rows on the unit cube are the same to the last bit.
    points, following, _ = lived(goal, strategy)
    learner = new_learner(goal, strategy, 2**20)
    for point in points:
        learner.tell(scaled(point, 2**20), simulate(point))
    assert [scaled(point, 2**-20) for point in learner.ask(BATCH)] == [
        pytest.approx(one, abs=1e-5) for one in following
    ]
