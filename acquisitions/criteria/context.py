"""What a criterion sees: each condition at the candidates, and how it bears on the rest of the space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import ndtr

from shoalmap.study.space.space import Array
from shoalmap.surrogates.conditions import Belief
from shoalmap.surrogates.normal import Floats, event_covariance, event_variance


@dataclass(frozen=True)
class Link:
    """One condition at the candidates and at the integration nodes. Matrices are candidates by nodes."""

    candidates: Belief
    nodes: Belief
    correlate: Callable[[], Floats]
    replicates: int

    @cached_property
    def correlation(self) -> Floats:
        return self.correlate()

    @cached_property
    def p_nodes(self) -> Floats:
        return self.nodes.probability.astype(np.float32)

    def value_gain(self) -> Floats:
        """The variance of each node's probability, over the values that a surviving candidate may show."""
        assert self.candidates.value_noise is not None
        explained = self.correlation**2 / (1 + self.candidates.value_noise[:, None]).astype(np.float32)
        gain = reduce(np.add, (event_variance(bound, explained) for _, bound in self.nodes.bounds))
        if self.nodes.lower is not None and self.nodes.upper is not None:
            gain -= 2 * event_covariance(self.nodes.lower, self.nodes.upper, explained)
        return np.maximum(gain, 0)

    def label_covariance(self) -> tuple[Floats, Floats]:
        """Each candidate's chance to survive, and the covariance of that event with the condition at each node."""
        label, lower = self.candidates.label, self.nodes.lower
        assert label and lower is not None
        share = 1 / (1 + label.noise[:, None])
        threshold = label.threshold[:, None] * np.sqrt(share)
        p_border = np.clip(ndtr(-threshold), 1e-7, 1 - 1e-6)
        if self.replicates > 1:
            # The count of successes explains as much of the latent as one label with this share would.
            alike = event_variance(threshold, share) / (p_border * (1 - p_border))
            share = np.minimum(share * self.replicates / (1 + (self.replicates - 1) * alike), 1.0)
        covariance = event_covariance(lower, threshold, self.correlation * np.sqrt(share, dtype=np.float32))
        return ((1 - label.flake) * p_border).astype(np.float32), (1 - label.flake) * covariance

    def holds_at_both(self) -> Array:
        """The probability that the condition holds at both the candidate and the node."""
        covariance = sum(
            sign * other_sign * event_covariance(bound, other[:, None], self.correlation)
            for sign, bound in self.nodes.bounds
            for other_sign, other in self.candidates.bounds
        )
        return np.outer(self.candidates.probability, self.p_nodes) + covariance


@dataclass(frozen=True)
class CriterionContext:
    """Candidates for the next point, in one imagined history of the runs that are still out."""

    rows: Array
    links: Sequence[Link]
    weights: Array
    """The volume that each node stands for."""
    taken: Array
    """Every point told, pending or chosen so far."""
    error: float
    """The estimated error of the map."""

    @property
    def p_feasible(self) -> Array:
        return np.prod([link.candidates.probability for link in self.links], axis=0)

    @property
    def p_nodes(self) -> Array:
        return np.prod([link.p_nodes for link in self.links], axis=0, dtype=float)

    @property
    def spread(self) -> Array:
        """The posterior deviation as a share of the prior's, averaged over the conditions."""
        return np.mean([link.candidates.spread for link in self.links], axis=0)

    def after_label(self) -> list[tuple[Array, Array]]:
        """For both labels, the chance of it at each candidate, and each node's probability after it.

        The label is survival where only crashes are mapped, and feasibility where there are limits.
        """
        p_nodes = self.p_nodes
        chance, both = np.ones((len(self.rows), 1)), np.ones((len(self.rows), len(p_nodes)))
        for link in self.links:
            if link.candidates.label:
                survives, covariance = link.label_covariance()
                chance, both = chance * survives, both * (survives * link.p_nodes + covariance)
            else:
                chance, both = chance * link.candidates.probability[:, None], both * link.holds_at_both()
        chance = np.clip(chance, 1e-6, 1 - 1e-6)
        return [
            (chance[:, 0], np.clip(both / chance, 0.0, 1.0)),
            (1 - chance[:, 0], np.clip((p_nodes - both) / (1 - chance), 0.0, 1.0)),
        ]


Criterion = Callable[[CriterionContext], Array]
"""Scores each candidate. The largest is run."""
