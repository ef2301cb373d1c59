import numpy as np
import pytest

from shoalmap.adapters.openfast.fatigue import closed, equivalent_load, miner_damage

# The worked example of ASTM E1049, and the cycles that the standard finds in it by range.
ASTM = np.array([-2.0, 1, -3, 5, -1, 3, -4, 4, -2])
HALVED = {3: 0.5, 4: 1.5, 6: 0.5, 8: 1, 9: 0.5}
REPEATING = {3: 1, 4: 1, 7: 1, 9: 1}


@pytest.mark.parametrize("slope", [1, 3, 4, 10])
def test_the_standards_example(slope):
    for load, cycles in ((ASTM, HALVED), (closed(ASTM), REPEATING)):
        expected = sum(count * size**slope for size, count in cycles.items()) / 1e6
        assert miner_damage(load, slope, 1e6) == pytest.approx(expected)


@pytest.mark.parametrize("slope", [3, 4, 10])
def test_a_sine_wave(slope):
    load = 50 + 7 * np.cos(2 * np.pi * 0.5 * np.linspace(0, 60, 2401))  # 30 cycles with a range of 14
    assert miner_damage(load, slope, 1e15) == pytest.approx(30 * 14**slope / 1e15)
    assert equivalent_load(load, slope, 30) == pytest.approx(14)
    assert equivalent_load(load, slope, 60) == pytest.approx(14 * 0.5 ** (1 / slope))


def test_closing_counts_what_one_more_repeat_would_add():
    load = np.random.default_rng(0).normal(size=300).cumsum()
    added = miner_damage(np.tile(load, 4), 4, 1) - miner_damage(np.tile(load, 3), 4, 1)
    assert miner_damage(closed(load), 4, 1) == pytest.approx(added)


def test_a_steady_load_does_no_damage():
    assert equivalent_load(np.full(10, 3.0), 4, 10) == 0
