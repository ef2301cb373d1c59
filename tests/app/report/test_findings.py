"""What the report says, against problems whose answers are known."""

import math
from itertools import count, cycle

import numpy as np
import pytest
from matplotlib.colors import to_hex

import shoalmap
from shoalmap.report.crash_rule import crash_rule
from shoalmap.report.cuts import Cut
from shoalmap.report.drawing import SHADES, Scale
from shoalmap.report.findings import Findings
from shoalmap.report.limits import limit_rows
from shoalmap.report.maps import strips
from shoalmap.report.spelling import about, alike, chance
from shoalmap.report.timing import Timing
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record, Stint
from shoalmap.study.space.inputs import Input
from shoalmap.study.words import number, percent


def test_numbers_are_short_and_a_share_is_never_rounded_to_certainty():
    values = [0.0, 1e-4, -1.2e-10, 0.0025, 12.0, 123456.0, 2.4e8, 1e100]
    assert list(map(number, values)) == ["0", "1e-4", "-1.2e-10", "0.0025", "12", "123500", "2.4e8", "1e100"]
    assert list(map(percent, [0, 1e-5, 0.5, 0.996, 0.99999, 1])) == ["0%", "<0.1%", "50%", "99.6%", ">99.9%", "100%"]


def test_numbers_side_by_side_share_one_style():
    assert alike([0.0, 5e5, 1e6, 1.5e6]) == ["0", "5e5", "1e6", "1.5e6"]
    assert alike([1e-4, 0.001, 0.01]) == ["1e-4", "1e-3", "1e-2"]
    assert alike([-0.5, 0.30000000000000004, 20000.0, 7]) == ["-0.5", "0.3", "20000", "7"]
    assert alike(["euler", 4, True]) == ["euler", "4", "True"]


def test_a_probability_is_easy_to_picture_and_a_requirement_is_not_rounded():
    assert list(map(about, [0.0042, 0.3, 0])) == ["about 1 in 240", "about 30%", "less than 1 in a trillion"]
    assert list(map(chance, [0.001, 0.05, 0.00135, 0.2])) == ["1 in 1,000", "1 in 20", "0.135%", "20%"]


def test_the_guilty_inputs_are_named_in_the_users_units(study):
    inputs = {
        "idle": {"low": 0, "high": 1},
        "dt": {"low": 1e-4, "high": 1, "log": True, "unit": "s"},
        "cells": {"low": 1, "high": 4, "integer": True},
        "scheme": {"choices": ["euler", "rk4", "implicit"]},
    }

    def simulate(idle, dt, cells, scheme):
        return "unstable" if (dt > 0.01 and scheme != "implicit") or cells == 4 else {}

    found = Findings(study(simulate, 150, inputs))
    rule = crash_rule(found)
    cells, (step, scheme) = sorted(clause.conditions for clause in rule.clauses)
    assert (cells, scheme) == (["cells is at least 4"], "scheme is not implicit")
    assert step.startswith("dt is above ") and step.endswith(" s")
    assert float(step.split()[3]) == pytest.approx(0.01, rel=0.3)
    assert not rule.from_model and all(clause.crashed == clause.runs for clause in rule.clauses)
    assert (rule.caught, rule.missed, rule.false_alarms) == ((~found.history.ran).sum(), 0, 0)
    influence = found.influence["feasible"]
    assert influence["idle"] < 0.03 and influence.drop("idle").min() > 0.15


def test_replicates_do_not_flatter_the_rule(study):
    # Neighbours mostly differ, so only a tree that has seen a replicate of the point can be right.
    ordered = sorted(np.random.default_rng(0).random(10))
    crashing = {ordered[at] for at in (0, 1, 2, 4, 6)}
    rule = crash_rule(Findings(study(lambda x: "crash" if x in crashing else {}, 10, 1, replicates=5)))
    assert rule is None


def test_a_rule_sums_up_the_model_when_the_runs_crowd_the_border(study):
    results = study(lambda x, y: "crash" if x > 0.5 else {}, 20)
    seeds = cycle([Outcome(Status.OK), Outcome(Status.CRASHED)])
    with Ledger.writing(results.file.results) as ledger:
        ledger.add(Record({"x0": 0.5, "x1": y}, 1, next(seeds)) for y in np.linspace(0, 1, 20) for _ in range(6))
    rule = crash_rule(Findings(shoalmap.load(results.file.path)))
    (condition,) = rule.clauses[0].conditions
    assert rule.from_model and rule.caught > rule.missed
    assert float(condition.removeprefix("x0 is above ")) == pytest.approx(0.5, abs=0.05)


def test_a_rule_needs_several_crashes_and_must_catch_most(study):
    scattered = set(np.random.default_rng(0).random((90, 2))[::8, 0])
    found = Findings(study(lambda x, y: "crash" if x in scattered or x > 0.985 else {}, 90))
    assert (~found.history.ran).sum() >= 12 and crash_rule(found) is None


def test_a_rule_counts_the_crashes_that_it_misses(study):
    strays = {x for x in np.random.default_rng(0).random((80, 2))[:8, 0] if x < 0.6}
    rule = crash_rule(Findings(study(lambda x, y: "crash" if x in strays or x > 0.7 else {}, 80)))
    assert rule.missed == len(strays) > 0 and rule.caught == rule.clauses[0].crashed


def test_crashes_at_random_get_no_rule(study):
    random = np.random.default_rng(2)
    assert crash_rule(Findings(study(lambda x, y: "crash" if random.random() < 0.2 else {}, 80))) is None


def test_the_curve_ends_at_the_best_design_after_the_bounds_are_narrowed(study):
    path = study(lambda x: {"f": 1 - x}, 12, 1, minimize="f").file.path
    path.write_text(path.read_text().replace("high: 1", "high: 0.5"))
    results = shoalmap.load(path)
    (curve,) = (line for line in results.figures()["progress"].axes[0].lines if line.get_label() == "best so far")
    assert curve.get_ydata()[-1] == results.summary().best["outputs"]["f"] > 0.5


def test_each_limit_is_charged_with_its_own_share(study):
    limits = {"a": {"max": 0.5}, "b": {"min": 0.2}, "slack": {"max": 9}}
    found = Findings(study(lambda x, y, z: {"a": x, "b": y, "slack": z}, 30, 3, limits=limits))
    shares = np.array([(row.rules_out, row.alone) for row in limit_rows(found)])
    assert shares == pytest.approx(np.array([(0.5, 0.4), (0.2, 0.1), (0, 0)]), abs=0.02)
    blue = [np.mean([colour == to_hex(SHADES(1.0)) for colour in row.colours]) for row in strips(found)]
    assert blue == pytest.approx([0.5, 0.8, 1], abs=0.03)
    assert found.learner.verdict().tone == "good"


def test_an_output_that_is_noise_scores_badly(study):
    random, limits = np.random.default_rng(1), {"smooth": {"max": 1}, "noise": {"max": 0}}
    found = Findings(study(lambda x, y: {"smooth": x + y, "noise": random.normal()}, 40, limits=limits))
    validation = found.goal.validation
    scores = {check.name: check.r2 for check in validation.outputs}
    assert scores["smooth"] > 0.99 and scores["noise"] < 0.4
    assert found.learner.verdict().tone != "good"


def test_the_best_so_far_skips_crashes_and_broken_limits(study):
    results = iter(["crash", {"f": 1, "c": 0}, {"f": 9, "c": 2}, {"f": 3, "c": 0}, {"f": 2, "c": 0}])
    found = Findings(study(lambda x: next(results), 5, 1, maximize="f", limits={"c": {"max": 1}}))
    np.testing.assert_array_equal(found.goal.best_so_far(), [math.nan, 1, 1, 3, 3])


def test_a_refined_plane_matches_one_asked_everywhere():
    def model(points):
        return (points["x"] ** 2 + np.log10(points["y"]) < 1).to_frame()

    cut = Cut((Scale("x", Input(low=-2, high=1)), Scale("y", Input(low=0.1, high=100, log=True))), {}, 20)
    everywhere = model(cut.points()).to_numpy().reshape(cut.shape)
    assert ((cut.probabilities(model)[0] > 0.5) != everywhere).mean() < 1e-3


def test_time_adds_up_over_calls_and_hosts(study):
    starts = count(0, 10)

    def simulate(x):
        start = next(starts)
        return Outcome(
            Status.OK if start else Status.CRASHED, host=f"node{start // 30}", started=start, ended=start + 5
        )

    timing = Timing(study(simulate, 4, 1, stints=[Stint(0, 15, 2, 30, 1), Stint(20, 45, 2, 50, 2), Stint(90, 91)]))
    assert (timing.elapsed, timing.simulating, timing.crashing, timing.choosing, timing.busy) == (40, 20, 5, 3, 0.25)
    assert [(host.name, host.runs, host.crashed) for host in timing.hosts] == [("node0", 3, 1), ("node1", 1, 0)]
