"""The dataset, what goals make of it, and strategies of the user's own."""

import numpy as np
import pytest

import shoalmap
from shoalmap import Learner, StudyError
from shoalmap.acquisitions.settings import LookAheadSettings, Settings
from shoalmap.surrogates.settings import RegressorSettings

UNIT = {"low": 0, "high": 1}
SQUARE = {"x": UNIT, "y": UNIT}
OWN = """
from shoalmap import Strategy

class Fixed(Strategy):
    def propose(self, request):
        return {rows}

class Idle(Strategy):
    pass
"""


def told(runs, **keys):
    learner = Learner(inputs={"x": UNIT}, **keys)
    for x, outputs in runs:
        learner.tell({"x": x}, outputs, seconds=10 * x)
    return learner


def test_a_point_is_feasible_by_its_share_of_successes_its_mean_and_its_place():
    loads = {0.1: (1, 4, None), 0.2: (1, None, None), 0.3: (1, 6), 0.9: (0,), 1.5: (0,), 0.4: (3, None)}
    runs = [(x, None if load is None else {"load": load}) for x, some in loads.items() for load in some]
    data = told(runs, limits={"load": {"max": 3}}, require="x <= 0.8").history
    assert data.count(data.met).tolist() == [1, 1, 1, 1, 1, 1]
    assert data.pooled.outputs["load"].tolist() == [2.5, 1, 3.5, 0, 0, 3]
    assert data.pooled.met.tolist() == [True, False, False, True, True, True]
    assert data.pooled.feasible.tolist() == [True, False, False, False, False, True]
    assert data.pooled.seconds.tolist() == [1, 2, 3, 9, 15, 4]


def test_equal_replicates_on_a_limit_meet_it():
    assert (
        told([(0.5, {"load": 0.1})] * 3, limits={"load": {"max": 0.1}}, minimize="load").best().outputs["load"] == 0.1
    )


def test_the_way_to_the_best_design_ends_at_it_after_the_bounds_are_narrowed():
    learner = told([(0.2, {"f": 8}), (3, {"f": 1}), (0.7, {"f": 6.5}), (0.9, {"f": 7})], minimize="f")
    assert learner.goal.best_so_far().tolist() == [8, 8, 6.5, 6.5]
    result = learner.result([11, 12, 14, 15])
    assert result.values["best"] == {"run": 14, "point": {"x": 0.7}, "outputs": {"f": 6.5}, "runs": 1, "successes": 1}
    assert result.brief == "best: run 14, f = 6.5"


def test_the_objective_is_a_warning_sign_only_if_it_is_named():
    runs = [(x, {"f": 1 - x} if x < 0.7 else None) for x in np.linspace(0, 1, 15)]
    assert told(runs, minimize="f").history.sign_names == []
    assert told(runs, minimize="f").warning_sign() is None
    assert told(runs, minimize="f", warning_sign="f").warning_sign().output == "f"


@pytest.mark.parametrize(
    ("keys", "initial", "first_round"),
    [
        ({"give_up_after": 5}, 12, 12),
        ({"limits": {"f": {"max": 1}}}, 8, 8),
        ({"budget": 30, "replicates": 2}, 5, 5),
        ({"minimize": "f"}, 6, 0),
        ({"minimize": "f", "start": {"x": 0, "y": 0}}, 1, 0),
        ({"minimize": "f", "start": {"x": 0, "y": 0}, "strategy": "EGO"}, 6, 0),
    ],
)
def test_the_size_of_the_first_design(keys, initial, first_round):
    learner = Learner(inputs=SQUARE, **keys)
    assert (learner.initial, learner.first_round) == (initial, first_round)


def test_settings_reach_the_models_the_goal_and_the_strategy():
    runs, keys = [(x, {"f": np.exp(9 * x)}) for x in np.linspace(0, 1, 8)], {"limits": {"f": {"max": 50}}}
    usual = told(runs, **keys)
    plain = told(runs, **keys, settings=Settings(nodes=50, regressor=RegressorSettings(warp=False)))
    assert [one.goal.models.regressor("f").leading.warp.kind for one in (usual, plain)] == ["log", "none"]
    assert len(plain.goal.nodes.weights) == 50
    labels = [(x, {} if x < 0.5 else None) for x, _ in runs]
    unrefined = told(labels, settings=Settings(look_ahead=LookAheadSettings(refinements=())))
    assert told(labels).ask(3) != unrefined.ask(3)


def test_a_map_that_the_latest_runs_overturned_does_not_stop():
    def stop_reason(places):
        runs = [(x, {"f": x - 40 * max(x - 0.6, 0) ** 3}) for x in places]
        learner = told(runs, limits={"f": {"max": 0.4}}, stop_at_error=0.05)
        assert learner.estimated_error() < 0.05
        return learner.stop_reason()

    # A second feasible stretch begins at about 0.82, and nothing below 0.6 hints at it.
    places = np.append(np.linspace(0, 0.6, 48), np.linspace(0.65, 1, 12))
    assert stop_reason(places) is None
    assert stop_reason(np.random.default_rng(0).permutation(places))


def test_a_map_that_is_sure_early_sends_every_third_point_far_outside():
    runs = [(x, {"f": x + 0.002 * (-1) ** at}) for at, x in enumerate(np.linspace(0, 1, 14))]
    audit, *others = (point["x"] for point in told(runs, limits={"f": {"max": 0.2}}).ask(3))
    assert audit > 0.28 and others == pytest.approx([0.2, 0.2], abs=0.06)


def test_a_pending_run_draws_the_next_to_another_border():
    runs = [(x, {} if 0.3 < x < 0.7 else None) for x in (0, 0.1, 0.2, 0.4, 0.5, 0.6, 0.8, 0.9, 1)]
    for pending, other in (((0.27, 0.3, 0.33), 0.7), ((0.67, 0.7, 0.73), 0.3)):
        learner = told(runs)
        learner.set_pending([{"x": x} for x in pending])
        assert learner.ask(1)[0]["x"] == pytest.approx(other, abs=0.1)


def test_a_batch_of_ego_does_not_pile_up_on_one_gap():
    runs = [(x, {"f": f}) for x, f in ((0, 0.2), (0.05, 1), (0.1, 0), (0.5, 0.1), (0.55, 0.9), (0.6, 0.3), (1, 0.1))]
    batch = sorted(point["x"] for point in told(runs, minimize="f", strategy="ego").ask(3))
    assert np.diff(batch).min() > 0.02


def with_own(folder, rows, name="own:Fixed"):
    folder.mkdir(exist_ok=True)
    (folder / "own.py").write_text(OWN.format(rows=rows))
    study = f"inputs: {{x: {{low: 0, high: 10}}}}\nrequire: abs(x - 5) >= 1\ninitial: 1\nstrategy: {name}"
    (folder / "study.yaml").write_text(study)
    learner = shoalmap.load(folder / "study.yaml").learner
    learner.tell({"x": 1}, {})
    return learner


def test_a_strategy_beside_each_study_is_its_own_and_cannot_break_the_promises(tmp_path):
    # Already run, against the rule, outside the bounds, and given twice.
    first = with_own(tmp_path / "first", [[0.1], [0.5], [7.0], [0.25], [0.25]])
    assert with_own(tmp_path / "second", [[0.75], [0.0]]).ask(1) == [{"x": 7.5}]
    *own, filled = first.ask(3)
    assert own == [{"x": 10}, {"x": 2.5}] and 6 <= filled["x"] < 8


@pytest.mark.parametrize(
    ("rows", "name", "message"),
    [
        ([[0.1, 0.2]], "own:Fixed", r"shape \(1, 2\). Return one row of 1 finite"),
        (None, "own:Fixed", "Return one row of 1 finite"),
        ([{"x": 2}], "own:Fixed", "Return one row of 1 finite"),
        ([], "own:Fixd", "Did you mean 'Fixed'"),
        ([], "own:Idle", "give it `propose`"),
        ([], "absent:Fixed", "Put it beside the study file"),
    ],
)
def test_a_faulty_strategy_is_named(tmp_path, rows, name, message):
    with pytest.raises(StudyError, match=f"^strategy: .*{message}"):
        with_own(tmp_path, rows, name).ask(1)
