"""The runs so far, as the arrays that every strategy reads."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shoalmap.study.space.space import Array


@dataclass(frozen=True)
class History:
    """One row for each run, in the order told. Replicates are repeated rows."""

    rows: Array
    """On the unit cube. Runs made under wider bounds lie outside it."""
    ran: NDArray[np.bool_]
    outputs: Mapping[str, Array]
    """NaN where the run crashed or did not give that output."""

    def __len__(self) -> int:
        return len(self.rows)
