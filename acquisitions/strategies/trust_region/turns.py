"""Shares the runs between the trust region and the global models, by what each has lately gained."""

from collections import deque

import numpy as np

from shoalmap.acquisitions.settings import TrustRegionSettings
from shoalmap.surrogates.arrays import Mask


class Turns:
    """Whose turn each run is. It follows from the runs before, so nothing need record who chose a run.

    A run's merit is its gain over the largest recent gain. Each side keeps a running mean of its runs' merits.
    """

    def __init__(self, settings: TrustRegionSettings, dimension: int) -> None:
        self._settings = settings
        self._gains: deque[float] = deque(maxlen=dimension + 2)
        self._local_merit = self._global_merit = settings.first_merit
        self._owed = 0.5
        """The part of a run that the global models are owed."""

    def are_global(self, count: int) -> Mask:
        """For each of the next `count` runs, whether the global models choose it."""
        return np.diff(np.floor(self._owed + self._share * np.arange(count + 1))) > 0

    def take(self, gain: float) -> None:
        """Credit the next run, which lowered the best cost by `gain`."""
        was_global, self._owed = divmod(self._owed + self._share, 1)
        self._gains.append(gain)
        merit = gain and gain / max(self._gains)
        if was_global:
            self._global_merit += self._settings.merit_rate * (merit - self._global_merit)
        else:
            self._local_merit += self._settings.merit_rate * (merit - self._local_merit)

    @property
    def _share(self) -> float:
        share = self._global_merit / (self._global_merit + self._local_merit + self._settings.local_favour)
        return share if share >= self._settings.least_share else 0.0
