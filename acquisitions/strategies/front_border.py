"""The crash border beside one design of a front, as the facets that the local search for an optimum uses."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from shoalmap.acquisitions.models import Models
from shoalmap.acquisitions.strategies.trust_region import evaluations
from shoalmap.surrogates.arrays import SAME, Array
from shoalmap.surrogates.local.border import Border
from shoalmap.surrogates.local.neighbourhood import Neighbourhood


class LocalBorder:
    """Facets keep the corners where several causes of crashes meet, which the classifier rounds off."""

    def __init__(self, models: Models, centre: Array) -> None:
        problem, runs, settings = models.problem, models.data.pooled, models.settings
        self._models, self._centre, self._free = models, centre, ~problem.space.discrete
        place = int(np.square(runs.rows - centre).sum(axis=1).argmin())
        view = Neighbourhood(replace(evaluations(runs), ran=runs.ran), place, self._free, penalise=False)
        border = Border(view.dimension, problem.seed, problem.warning_sign != "auto", settings.trust_region.border)
        for attempt in range(settings.front.facet_rivals):
            border.learn(view, attempt)
        chances = models.classifier.held_out()[np.unique(models.data.point_index, return_index=True)[1]]
        lead = border.score - np.log(np.where(runs.ran, chances, 1 - chances) + 1e-9)[border.fitted].sum()
        self._facets = border.facets
        self.share = min(float(expit(lead)), settings.front.facet_share) if border.facets else 0.0
        """The facets' weight against the classifier, by how well each predicts the near runs when they are left out."""

    def reliable(self, rows: Array) -> Array:
        """The probability of running. The facets know nothing of other integers and choices."""
        steps = rows - self._centre
        share = self.share * (np.abs(steps[:, ~self._free]) <= SAME).all(axis=1)
        return (1 - share) * self._models.success(rows)[1] + share * self._facets.p_runs(steps[:, self._free])
