"""The geometry of fronts, against counting the cells of a grid."""

from itertools import product

import numpy as np
import pytest

from shoalmap.acquisitions.criteria.hypervolume import expected_hypervolume_gain
from shoalmap.acquisitions.pareto import OpenBoxes, extent, hypervolume, non_dominated

SIDE = 6
tied_costs = pytest.mark.parametrize(
    "costs",
    [
        costs[costs.sum(axis=1) >= 2 * objectives].astype(float)
        for objectives, seed in product((2, 3, 4), range(4))
        for costs in [np.random.default_rng(seed).integers(SIDE + 2, size=(10 * objectives, objectives))]
    ],
)


def cells_dominated(costs):
    cells = np.array(list(product(range(SIDE), repeat=costs.shape[1])))
    return (cells[:, None] >= costs).all(axis=2).any(axis=1).sum()


@tied_costs
def test_the_front_is_what_nothing_beats(costs):
    beaten = ((costs[:, None] >= costs).all(axis=2) & (costs[:, None] > costs).any(axis=2)).any(axis=1)
    front = non_dominated(costs)
    assert sorted(front) == list(np.flatnonzero(~beaten))
    assert (np.diff(costs[front, 0]) >= 0).all()


@tied_costs
def test_the_hypervolume_is_the_number_of_cells_dominated(costs):
    assert hypervolume(costs, np.full(costs.shape[1], SIDE)) == cells_dominated(costs)


@tied_costs
def test_the_expected_gain_is_the_mean_over_every_joint_outcome(costs):
    objectives, chances = costs.shape[1], np.array([0.3, 0.7])
    outcomes = np.random.default_rng(1).integers(SIDE + 2, size=(objectives, 2, 3)).astype(float)
    expected = np.zeros(3)
    for candidate, picks in product(range(3), product(range(2), repeat=objectives)):
        more = np.vstack([costs, outcomes[range(objectives), picks, candidate]])
        expected[candidate] += chances[list(picks)].prod() * (cells_dominated(more) - cells_dominated(costs))
    boxes = OpenBoxes(costs, np.full(objectives, SIDE))
    assert expected_hypervolume_gain(boxes, [(one, chances) for one in outcomes]) == pytest.approx(expected)


def test_a_design_that_gives_up_much_for_nothing_sets_no_scale():
    least, span = extent(np.array([[1, 3], [2, 2], [3, 1], [1 - 1e-9, 500], [9, 9]]))
    assert least == pytest.approx([1, 1]) and span == pytest.approx([2, 2])


def test_a_front_of_one_design_has_a_scale():
    assert list(extent(np.array([[1.0, 5, 0], [3, 5, 0]]))[1]) == [2, 5, 1]
