"""ARCHISSUR (Menz, Munoz Zuniga and Sinoquet): stepwise uncertainty reduction on the Vorob'ev deviation."""

import numpy as np

from shoalmap.acquisitions.prospect import Prospect
from shoalmap.study.space.space import Array
from shoalmap.surrogates.feasibility import vorobev_deviation


def archissur(prospect: Prospect) -> Array:
    """Minus the Vorob'ev deviation to be expected once the candidate's label is seen."""
    return -np.sum([chance * vorobev_deviation(p, prospect.weights) for chance, p in prospect.after_label()], axis=0)
