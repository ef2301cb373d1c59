"""Fatigue from a load history, by rainflow counting (ASTM E1049). What is left over counts as half cycles."""

import numpy as np
import rainflow


def closed(load: np.ndarray) -> np.ndarray:
    """One period of `load` repeated end to end, from peak to peak, so that every cycle in it closes."""
    peak = int(load.argmax())
    return np.concatenate([load[peak:], load[: peak + 1]])


def miner_damage(load: np.ndarray, slope: float, constant: float) -> float:
    """The sum of n / N over the cycles, where a range S is survived N = constant / S^slope times."""
    return sum(count * size**slope for size, _, count, _, _ in rainflow.extract_cycles(load.tolist())) / constant


def equivalent_load(load: np.ndarray, slope: float, cycles: float) -> float:
    """The range that does the same damage as `load` when it is repeated `cycles` times."""
    return miner_damage(load, slope, cycles) ** (1 / slope)
