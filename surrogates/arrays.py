"""Array types, and the bookkeeping of rows that every model shares."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

CHUNK_ROWS = 2048
SAME = 1e-11  # Rows this close are one point: decoding and encoding move the last bits.


def distinct(rows: Array) -> tuple[Array, Indices]:
    """The distinct rows in order of first appearance, and each given row's place among them."""
    places: dict[bytes, int] = {}
    # Adding zero turns -0.0 into 0.0.
    place = np.array([places.setdefault(row.tobytes(), len(places)) for row in rows + 0.0], np.intp)
    return rows[np.unique(place, return_index=True)[1]], place


def totals(places: Indices, values: NDArray[np.float64 | np.bool_]) -> Array:
    """The sum of the values at each place."""
    return np.asarray(np.bincount(places, values), float)


def means(places: Indices, values: Array) -> Array:
    """The mean of the finite values at each place, or NaN where there are none. Columns are pooled apart."""
    seen = np.isfinite(values)
    sums, counts = np.zeros((2, places.max(initial=-1) + 1, *values.shape[1:]))
    np.add.at(sums, places, np.where(seen, values, 0.0))
    np.add.at(counts, places, seen)
    least, most = np.full((2, *sums.shape), np.nan)
    np.fmin.at(least, places, values)
    np.fmax.at(most, places, values)
    # Rounding must not move the mean of equal values, which may rest exactly on a limit.
    return np.clip(sums / np.where(counts > 0, counts, np.nan), least, most)


def is_among(row: Array, rows: Array) -> bool:
    return bool((np.abs(rows - row).max(axis=1) <= SAME).any())


def spread(count: int, most: int) -> Indices:
    """At most `most` of `count` indices, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def chunks(rows: Array) -> Iterator[Array]:
    """The rows in pieces that bound the memory of a prediction. There is always one piece, if only an empty one."""
    for start in range(0, max(len(rows), 1), CHUNK_ROWS):
        yield rows[start : start + CHUNK_ROWS]
